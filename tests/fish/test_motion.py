import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from lifeclef import fish
from lifeclef.common.evaluation import evaluate
from lifeclef.fish.background import RecentLevels
from made_videos import counting, encode

FRAMES, HEIGHT, WIDTH = 50, 96, 160


def scene(sway=0.0, flicker=0.0, clarity=1.0):
    """Give frames in which a disc crosses a rough background, and its true masks."""
    random = np.random.default_rng(0)
    rock = cv2.resize(random.uniform(40, 140, (24, 40, 3)), (WIDTH, HEIGHT))
    down, across = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
    frames, masks = [], []
    for time in range(FRAMES):
        shifted = (across + sway * np.sin(down / 9 + time) * (down > 30)).astype(np.float32)
        pixels = cv2.remap(rock, shifted, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        masks.append(np.hypot(across - 15 - 2.6 * time, down - 40) < 14)
        pixels[masks[-1]] = (215, 190, 20)
        pixels = (clarity * pixels + (1 - clarity) * 110) * (1 + flicker * random.uniform(-1, 1))
        frames.append((pixels + random.normal(0, 1.5, pixels.shape)).clip(0, 255).astype(np.uint8))
    return frames, np.array(masks)


def masks_of(frames, folder, **options):
    fish.motion(encode(folder / "a.mp4", frames, crf="12"), folder / "out", **options)
    return np.array([Image.open(path) for path in sorted((folder / "out").iterdir())])


def f_measure(found, true):
    return 2 * (found & true).sum() / (found.sum() + true.sum())


@given(arrays(np.uint8, (12, 5), elements=st.sampled_from([0, 1, 7, 255])), st.integers(1, 7))
def test_running_quantiles_are_those_of_the_last_samples(levels, kept):
    recent = RecentLevels(list(levels[:kept]))
    for end in range(kept, len(levels)):
        recent.replace_oldest(levels[end])
        for share in (0, 0.25, 0.5, 1):
            expected = np.quantile(levels[end + 1 - kept : end + 1], share, 0, method="nearest")
            assert (recent.quantile(share) == expected).all()


@pytest.mark.parametrize("water", [{}, {"sway": 3}, {"flicker": 0.18}, {"clarity": 0.25}], ids=str)
def test_one_setting_finds_the_object_from_the_first_frame(tmp_path, water):
    frames, truth = scene(**water)
    masks = masks_of(frames, tmp_path)
    assert set(np.unique(masks)) == {0, 255}
    assert f_measure(masks > 0, truth) > 0.85
    assert f_measure(masks[0] > 0, truth[0]) > 0.8


def test_graded_scores_order_the_pixels_and_hold_the_mask(tmp_path):
    frames, truth = scene(sway=3)
    scores = masks_of(frames, tmp_path, graded=True)
    assert len(np.unique(scores)) > 50
    assert np.quantile(scores[truth], 0.05) > np.quantile(scores[~truth], 0.95)
    assert ((scores >= 128) == masks_of(frames, tmp_path, overwrite=True) // 255).all()


@pytest.mark.parametrize("method", ["mog2", "knn"])
def test_the_baselines_find_it_once_they_have_settled(tmp_path, method):
    frames, truth = scene()
    masks = masks_of(frames[:1] * 200 + frames[25:], tmp_path, method=method)
    assert f_measure(masks[-15:] > 0, truth[-15:]) > 0.5  # they soon absorb a plain disc


def test_masks_have_the_videos_size_and_numbers_and_replace_older_ones(cli, tmp_path):
    encode(tmp_path / "large.mp4", [np.zeros((540, 960, 3), np.uint8)] * 8)
    assert cli("fish", "motion", "large.mp4", "--out", "masks").status == 0
    assert Image.open("masks/000007.png").size == (960, 540)
    again = ("fish", "motion", counting(tmp_path / "a.mp4", 8), "--out", "masks", "--fps", 5)
    assert "already exists" in cli(*again).err
    assert cli(*again, "--overwrite").status == 0
    assert sorted(p.name for p in (tmp_path / "masks").iterdir()) == ["000000.png", "000005.png"]


def test_masks_never_replace_the_frames_that_they_are_made_from(cli, tmp_path):
    (tmp_path / "frames").mkdir()
    Image.new("RGB", (16, 16), "red").save("frames/000000.png")
    assert "also the input" in cli("fish", "motion", "frames", "--out", "frames", "--overwrite").err


@pytest.mark.parametrize(
    ("clip", "video", "least"),
    [("f4k_gt_120", "gt_120.flv", 0.75), ("cdnet_highway", "input", 0.92)],
)
def test_real_masks(real_data, tmp_path, clip, video, least):
    fish.motion(real_data / "fish/masks" / clip / video, tmp_path / "out")
    assert evaluate(tmp_path / "out", real_data / "fish/masks" / clip)["f1"] >= least

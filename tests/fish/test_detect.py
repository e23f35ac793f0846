import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from lifeclef import fish
from lifeclef.app.exports import export
from lifeclef.common.boxes.reading import read_boxes
from lifeclef.common.errors import LifeclefError
from lifeclef.common.evaluation import evaluate
from lifeclef.fish import synthetic, task
from lifeclef.fish.annotated import find_annotated, recordings
from lifeclef.fish.detector.network import detection_loss
from lifeclef.fish.frames import Reading
from lifeclef.fish.lessons import read_lessons
from lifeclef.fish.surveys import survey
from lifeclef.fish.videos import find_video
from lifeclef.learn.prior import Prior
from made_videos import counting, encode

FIXED = ["video", "frame", "track", "x", "y", "width", "height", "score", "species", "probability"]


@pytest.fixture(scope="module")
def reef(tmp_path_factory):
    """Annotated videos to train on, another to test on, and the model. Tests change none."""
    folder = tmp_path_factory.mktemp("reef")
    synthetic.write_videos(folder / "train", count=3, frames=80)
    synthetic.write_videos(folder / "test", count=1, frames=80, seed=1)
    fish.train(folder / "train", folder / "model", method="colour", steps=100)
    return folder


@pytest.fixture(scope="module")
def model(reef):
    return fish.load(reef / "model")


@pytest.fixture(scope="module")
def video(reef):
    return reef / "test/synthetic-1-0.mp4"


@pytest.fixture(scope="module")
def boxes(model, video):
    return model.detect(video, workers=2)  # a lone video is shared among threads


def frames_of(video, size=synthetic.SIZE):
    return [frame.pixels(size) for frame in Reading(find_video(video))]


def test_it_finds_and_names_fish_in_a_new_video_and_knows_how_well(model, boxes, reef):
    assert list(boxes)[: len(FIXED)] == FIXED
    assert boxes["time"].to_numpy() == pytest.approx(boxes["frame"] / synthetic.RATE)
    scores = evaluate(boxes, reef / "test")
    assert scores["f1"] > 0.9
    assert scores["species_f1"] > 0.7
    assert (boxes.groupby("track")["species"].nunique() == 1).all()
    assert model.validation.observations == 3
    assert model.detector.card.held_out == 1
    assert 0.5 < model.detector.card.figures["f1"][0] <= 1


def test_a_larger_copy_gives_the_same_fish_in_its_own_pixels(model, boxes, video, tmp_path):
    encode(tmp_path / video.name, frames_of(video, (960, 720)), rate=10, preset="ultrafast")
    large = model.detect(tmp_path / video.name)
    large[["x", "y", "width", "height"]] /= 5
    assert evaluate(large, boxes.drop(columns=["score", "probability"]))["f1"] > 0.93


def test_tracks_and_time_run_on_through_chapters(model, boxes, video, tmp_path):
    frames = frames_of(video)
    encode(tmp_path / "GX010001.MP4", frames[:40], rate=10, crf="5")
    encode(tmp_path / "GX020001.MP4", frames[40:], rate=10, crf="5")
    (joined,) = survey(tmp_path, model)
    second = joined.boxes[joined.boxes["video"] == "GX020001.MP4"]
    assert second["time"].to_numpy() == pytest.approx(4 + second["frame"] / 10)
    assert joined.boxes.groupby("track")["video"].nunique().max() == 2
    assert joined.counts["tracks"].sum() == pytest.approx(boxes["track"].max(), abs=1)
    assert set(joined.counts["frames"]) == {80}


def test_bad_videos_are_listed_and_change_nothing_for_the_rest(cli, reef, video, boxes, write):
    write("videos/a.mp4", "no video")
    write("videos/cut.mp4", video.read_bytes()[: video.stat().st_size * 2 // 3])
    write(f"videos/{video.name}", video.read_bytes())
    write("videos/z.avi", "")
    outcome = cli("fish", "detect", reef / "model", "videos", "--out", "run.csv", "--top", 2)
    assert outcome.status == 3
    assert "MaxN" in outcome.out
    assert "cut.mp4: it breaks off after frame" in outcome.err
    assert set(pd.read_csv("run.skipped.csv")["query"]) == {"a.mp4", "cut.mp4", "z.avi"}
    run = pd.read_csv("run.csv")
    assert 20 < run.loc[run["video"] == "cut.mp4", "frame"].max() < 70
    whole = run[run["video"] == video.name].reset_index(drop=True)
    pd.testing.assert_frame_equal(whole, boxes, check_dtype=False, atol=1e-5)
    tracks, counts = pd.read_csv("run.tracks.csv"), pd.read_csv("run.counts.csv")
    assert len(tracks) == 2 * counts["tracks"].sum() == 2 * run.groupby(["video", "track"]).ngroups
    truth = run.assign(query=run["video"] + ":" + run["track"].astype(str))[["query", "species"]]
    again = export("run.csv", "counts").query("max_n > 0").reset_index(drop=True)
    seen = counts.query("max_n > 0").reset_index(drop=True)
    pd.testing.assert_frame_equal(again, seen, check_dtype=False)
    assert evaluate("run.tracks.csv", truth.drop_duplicates())["top1"] == 1


def test_a_video_without_fish_gives_zeros(cli, reef, tmp_path):
    encode(tmp_path / "empty.mp4", [np.full((48, 64, 3), 90, np.uint8)] * 3)
    assert "No fish" in cli("fish", "detect", reef / "model", "empty.mp4", "--out", "a.csv").out
    assert list(pd.read_csv("a.csv"))[: len(FIXED)] == FIXED
    assert pd.read_csv("a.counts.csv")["max_n"].tolist() == [0] * 7


def test_motion_stands_in_for_a_model(cli, reef, video):
    assert cli("fish", "detect", "motion", video, "--out", "a.csv", "--fps", 5).status == 0
    assert pd.read_csv("a.csv")["species"].isna().all()
    assert pd.read_csv("a.counts.csv")["species"].tolist() == ["unknown"]
    assert evaluate("a.csv", reef / "test")["f1"] > 0.6
    assert (
        export("a.csv", "counts")["max_n"].item() == pd.read_csv("a.counts.csv")["max_n"].item() > 0
    )


def test_sampling_frames_loses_no_fish_in_those_frames(model, boxes, video):
    sampled = model.detect(video, excerpt=fish.Excerpt(fps=1))
    assert len(sampled) == pytest.approx((boxes["frame"] % 10 == 0).sum(), abs=2)


def test_an_output_is_never_a_video_nor_taken_for_annotations(cli, tmp_path):
    content = counting(tmp_path / "videos/a.mp4", 3).read_bytes()
    detect = ("fish", "detect", "motion", "videos", "--overwrite", "--out")
    assert "ends in .csv" in cli(*detect, "videos/a.mp4").err
    assert Path("videos/a.mp4").read_bytes() == content
    assert cli(*detect, "videos/a.csv", "--start", "0:00.04").status == 0
    assert "no annotations" in cli("fish", "train", "videos/a.mp4", "--out", "model").err


def test_a_model_of_crops_detects_from_the_masks(reef, video, tmp_path):
    synthetic.write_species_folders(tmp_path / "crops", each=8)
    found = fish.train(tmp_path / "crops", method="colour", workers=1).detect(video)
    assert evaluate(found, reef / "test")["species_f1"] > 0.5


def test_a_prior_reweights_the_tracks(model, boxes, video):
    class Northern(Prior):
        species = model.species

        def ratios(self, places):
            return np.where(np.array(self.species) == "Piscis niger", places.latitudes[:, None], 1)

    def share(**options):
        tracks = next(survey(video, model, **options)).tracks
        return tracks.loc[tracks["species"] == "Piscis niger", "probability"].to_numpy()

    assert (share(prior=Northern(), at=(15, 0)) > share()).all()


def test_detecting_imports_no_torch(reef, video):
    script = "import sys; from lifeclef import fish; fish.load(sys.argv[1]).detect(sys.argv[2]);"
    script += "sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, reef / "model", video], check=True)


def test_the_drawn_video_plays_in_a_browser_and_shows_the_boxes(cli, video, boxes):
    boxes.to_csv("run.csv", index=False)
    assert cli("fish", "draw", "run.csv", video, "--out", "drawn.mp4", "--duration", 1).status == 0
    content = Path("drawn.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    with av.open("drawn.mp4") as container:
        stream = container.streams.video[0]
        assert (stream.codec.name, stream.pix_fmt, stream.frames) == ("h264", "yuv420p", 10)
    change = np.abs(frames_of("drawn.mp4")[5].astype(int) - frames_of(video)[5]).max(axis=2)
    for box in boxes[boxes["frame"] == 5].itertuples():
        assert change[box.y + box.height - 1, box.x : box.x + box.width].mean() > 4 * np.median(
            change
        )
    wrong = cli("fish", "draw", "run.csv", counting(Path("other.mp4")), "--out", "no.mp4")
    assert "not of other.mp4" in wrong.err


def test_stills_show_each_maxn(cli, model, video, write):
    (found,) = survey(video, model)
    found.boxes.to_csv("run.csv", index=False)
    write("maxn/earlier MaxN 9 frame 1.png")
    assert (
        cli("fish", "stills", "run.csv", video.parent, "--out", "maxn", "--overwrite").status == 0
    )
    assert {path.name for path in Path("maxn").iterdir()} == {
        f"{video.name} {row.species} MaxN {row.max_n} frame {row.max_n_frame}.png"
        for row in found.counts[found.counts["max_n"] > 0].itertuples()
    }
    assert Image.open(next(Path("maxn").iterdir())).size == (640, 480)


def test_clips_chapters_and_copies_of_a_recording_are_held_out_together(tmp_path, write):
    clip = "0123456789abcdef" * 2 + "#201101010101"
    names = ["GX010001", "GX020001", "a", "b", "c", f"sub_{clip}_1", f"sub_{clip}_2"]
    for number, name in enumerate(names):
        counting(tmp_path / f"{name}.mp4", 2, first=0 if name in "ac" else 9 * number + 9)
        write(
            f"{name}.xml", '<video><frame id="0"><object x="1" y="1" w="9" h="9"/></frame></video>'
        )
    assert recordings(find_annotated(tmp_path)[0]).tolist() == [0, 0, 1, 2, 1, 3, 3]


@pytest.mark.parametrize("kind", ["viame", "coco"])
def test_other_annotation_formats_teach_the_same(cli, boxes, video, tmp_path, kind):
    boxes.to_csv("run.csv", index=False)
    suffix = {"viame": ".csv", "coco": ".json"}[kind]
    copy = Path(shutil.copy(video, tmp_path))
    assert cli("export", "run.csv", "--format", kind, "--out", copy.with_suffix(suffix)).status == 0
    lessons = read_lessons(copy, None, 1)
    assert sum(p.boxes[:, 4].sum() for p in lessons.clips[0].pictures) == len(boxes)
    assert set(lessons.crops[0]["species"]) == set(boxes["species"])


def test_one_video_of_unnamed_fish_is_enough_to_train(cli, video, tmp_path, monkeypatch):
    schedule = replace(task.DETECTOR_SCHEDULE, epochs=0, least_steps=2)
    monkeypatch.setattr(task, "DETECTOR_SCHEDULE", schedule)
    truth = read_boxes(video.parent)[["frame", "x", "y", "width", "height"]]
    truth.to_csv(Path(shutil.copy(video, tmp_path)).with_suffix(".csv"), index=False)
    outcome = cli("fish", "train", video.name, "--out", "model", "--method", "colour")
    assert fish.load("model").species == ("fish",)
    assert "for want of another recording" in outcome.out


def test_an_interrupted_training_of_the_detector_resumes_to_the_same_network(tmp_path, monkeypatch):
    from lifeclef.fish.detector import training
    from lifeclef.fish.harvest import Picture
    from lifeclef.fish.lessons import Clip, Lessons
    from lifeclef.learn.schedule import Schedule

    def clip(recording):
        pixels = np.random.default_rng(recording).integers(0, 256, (96, 96, 3), np.uint8)
        box = np.array([[20.0, 30, 50, 50, 1]])
        return Clip(None, recording, [Picture(pixels, pixels // 2, pixels[..., 0].copy(), box)])

    def train(cache, stop_at=None):
        steps = []

        def loss(*arguments):
            steps.append(1)
            if len(steps) == stop_at:
                raise KeyboardInterrupt
            return real_loss(*arguments)

        monkeypatch.setenv("LIFECLEF_CACHE", str(tmp_path / cache))
        monkeypatch.setattr(training, "detection_loss", loss)
        lessons, schedule = Lessons([], [], [clip(0), clip(1)], 96**2), Schedule(0, 9, 2, 0.04)
        return training.train_detector(lessons, schedule, 0, 1).network, len(steps)

    real_loss = training.detection_loss
    monkeypatch.setattr(training, "_score", lambda *_: {})
    whole, _ = train("whole")
    with pytest.raises(KeyboardInterrupt):
        train("broken", stop_at=7)
    resumed, steps = train("broken")
    assert (resumed.path.read_bytes(), steps) == (whole.path.read_bytes(), 3)


def test_training_says_what_videos_lack(tmp_path, write):
    counting(tmp_path / "a.mp4", 2)
    with pytest.raises(LifeclefError, match="video but no annotations"):
        fish.train(tmp_path)
    write("a.xml", '<video><frame id="70"><object x="1" y="1" w="9" h="9"/></frame></video>')
    with pytest.raises(
        LifeclefError, match="1 of 1 boxes lie outside the picture or after the end"
    ):
        fish.train(tmp_path)


def test_the_loss_wants_sure_fish_found_and_is_silent_on_doubtful_ones():
    outputs = torch.cat([torch.zeros(1, 1, 8, 8), torch.full((1, 4, 8, 8), 6.0)], 1)
    boxes = torch.tensor([[[0.0, 0, 12, 12, 1], [16, 16, 32, 32, 0]]])
    detection_loss(outputs.requires_grad_(), boxes).backward()
    wishes = -outputs.grad[0, 0].sign()
    assert (wishes[1, 1], wishes[0, 7]) == (1, -1)
    assert not wishes[4:, 4:].any()

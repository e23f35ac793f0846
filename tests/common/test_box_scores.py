import contextlib
import io
import json
from math import exp

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn import metrics as sk

from lifeclef.common.boxes.overlap import box_ious
from lifeclef.common.comparison import compare
from lifeclef.common.detection_formats import export_detections
from lifeclef.common.errors import LifeclefError
from lifeclef.common.evaluation import evaluate


def boxes(*rows, **columns):
    """Squares of ten pixels, from (frame, x, species)."""
    table = pd.DataFrame(rows, columns=["frame", "x", "species"])
    return table.assign(**{"video": "reef.mp4", "y": 0, "width": 10, "height": 10} | columns)


def crowded(random, count):
    sides = random.integers([0, 0, 8, 8], [6, 6, 14, 14], (count, 4))
    table = pd.DataFrame(sides, columns=["x", "y", "width", "height"])
    return table.assign(
        video="reef.mp4", frame=np.arange(count) % 4, species=np.resize(list("abb"), count)
    ).drop_duplicates()


def as_coco(table):
    coco = COCO()
    coco.dataset = json.loads(*export_detections(table, "coco").values())
    coco.createIndex()
    return coco


def coco_matches(found, true, overlap, by_species):
    with contextlib.redirect_stdout(io.StringIO()):
        oracle = COCOeval(as_coco(true), as_coco(found), "bbox")
        oracle.params.iouThrs, oracle.params.useCats = np.array([overlap]), by_species
        oracle.params.areaRng = [[0, 1e10]]
        oracle.evaluate()
    return sum(np.count_nonzero(image["dtMatches"]) for image in oracle.evalImgs if image)


@given(st.integers(0, 10_000))
def test_overlaps_agree_with_pycocotools(seed):
    ours, theirs = np.random.default_rng(seed).uniform(0, 9, (2, 5, 4))
    assert box_ious(ours, theirs) == pytest.approx(mask.iou(ours, theirs, [0] * 5))


@settings(max_examples=12)
@given(st.integers(0, 10_000))
def test_matching_agrees_with_pycocotools(seed):
    random = np.random.default_rng(seed)
    true, found = crowded(random, 24), crowded(random, 32)
    true = true.sort_values("species")  # of two equal overlaps, both take the later box
    found["score"] = random.random(len(found))
    scores = evaluate(found, true)
    assert scores["precision"] * len(found) == pytest.approx(coco_matches(found, true, 0.5, False))
    assert scores["recall_70"] * len(true) == pytest.approx(coco_matches(found, true, 0.7, False))
    named = scores["species_recall"] * len(true)
    assert named == pytest.approx(coco_matches(found, true, 0.5, True))


def test_a_worked_example():
    true = boxes((0, 0, "a"), (0, 50, "a"), (1, 0, "b"), (2, 0, "a"))
    found = boxes((0, 0, "a"), (0, 1, "a"), (0, 53, "b"), (1, 0, "b"), (1, 90, "b"), (7, 0, "a"))
    scores = evaluate(found.assign(score=0.9), true, "fishclef2015")
    expected = {
        "precision": 3 / 5,  # nobody looked at frame 7
        "recall": 3 / 4,
        "f1": 6 / 9,
        "recall_70": 2 / 4,  # three pixels aside is 7 / 13
        "species_f1": 4 / 9,
        "mean_species_recall": (1 / 3 + 1) / 2,
        "counting_score": (exp(-1 / 3) + exp(-2)) / 2,
        "counting_precision": (1 / 2 + 1 / 3) / 2,
        "normalised_counting_score": (exp(-1 / 3) / 2 + exp(-2) / 3) / 2,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert scores.score == scores["normalised_counting_score"]
    assert scores.tables["recall_by_overlap"]["recall"].tolist() == [0.75] * 5 + [0.5] * 4
    assert scores.tables["per_species"]["recall"].tolist() == pytest.approx([1 / 3, 1])
    assert evaluate(found, true, "fishclef2014").score == 0.5
    assert evaluate(found, true, by="species").by["b"]["precision"] == pytest.approx(1 / 3)


def test_optional_and_nameless_fish_count_neither_way():
    true = boxes((0, 0, "a"), (0, 30, "NULL"), (0, 60, "a"), (0, 90, "a"), optional=[0, 0, 1, 1])
    scores = evaluate(boxes((0, 0, "a"), (0, 30, "b"), (0, 60, "a")), true)
    assert (scores["f1"], scores["species_f1"], scores.facts["detections"]) == (1, 1, 2)


def test_unnamed_tracks_find_fish_but_name_none():
    scores = evaluate(boxes((0, 0, "")), boxes((0, 0, "a")))
    assert (scores["f1"], scores["species_f1"], scores["counting_score"]) == (1, 0, exp(-1))
    with pytest.raises(LifeclefError, match="the truth names none"):
        evaluate(boxes((0, 0, "a")), boxes((0, 0, "")), "fishclef2015")


def test_synonyms_and_a_threshold():
    true = boxes((0, 0, "Chaetodon Lunulatus"))
    found = boxes((0, 0, "Chaetodon Lununatus"), (0, 40, "x"), score=[0.9, 0.2])
    assert evaluate(found, true).never_named == {"Chaetodon Lunulatus": ["Chaetodon Lununatus"]}
    names = {"chaetodon lununatus": "Chaetodon lunulatus"}
    assert evaluate(found, true, names=names, threshold=0.5)["species_f1"] == 1


def test_only_the_frames_that_were_asked_for_are_scored(write, caplog):
    run = write("run.csv", boxes((2, 0, "a"), (4, 0, "a"), score=1).to_csv(index=False))
    true = boxes(*((frame, 0, "a") for frame in range(8)))
    assert evaluate(run, true)["recall"] == 2 / 8
    write("run.files.csv", "video,first,last,step\nreef.mp4,2,6,2\n")
    assert evaluate(run, true)["recall"] == 2 / 3
    assert "not scored: 5 annotated frames" in caplog.text


def test_frames_that_dive_counted_at_its_own_rate(write):
    truth = write("reef.csv", "# metadata,fps: 5\n1,00:00:00.4,2,0,0,10,10,1,-1,a,1\n")
    run = write("run.csv", boxes((10, 0, "a"), score=1).to_csv(index=False))
    write("run.files.csv", "video,fps\nreef.mp4,25\n")
    assert evaluate(run, truth)["f1"] == 1


def test_runs_are_compared_over_videos():
    true = pd.concat([boxes((0, 0, "a"), (0, 50, "a"), video=f"{n}.mp4") for n in range(8)])
    board = compare({"half": true[true["x"] == 0], "all": true}, true)
    assert board["score"].tolist() == pytest.approx([1, 2 / 3])
    assert board["p"][1] == 2 / 2**8


def save(path, levels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(levels, np.uint8)).save(path)


def test_pixel_scores_agree_with_scikit_learn(tmp_path):
    random = np.random.default_rng(0)
    true = random.choice([0, 50, 85, 170, 255], (3, 12, 16))
    levels = (random.normal(100, 50, true.shape) + 60 * (true == 255)).clip(0, 255).astype(int)
    for frame in range(3):
        save(tmp_path / f"truth/gt{frame + 7:06}.png", true[frame])
        save(tmp_path / f"masks/{frame + 7:06}.png", levels[frame])
    scores = evaluate(tmp_path / "masks", tmp_path / "truth", "fishclef2014")
    scored = ~np.isin(true, (85, 170))
    moves, levels = true[scored] == 255, levels[scored]
    expected = sk.precision_recall_fscore_support(moves, levels >= 128, average="binary")[:3]
    assert (scores["precision"], scores["recall"], scores.score) == pytest.approx(expected)
    assert scores["auc"] == pytest.approx(sk.roc_auc_score(moves, levels))
    recalls = sk.roc_curve(moves, levels, drop_intermediate=False)[1][1:]
    assert scores.tables["roc"]["recall"].to_numpy() == pytest.approx(recalls)


@pytest.mark.parametrize("names", [("000000", "000001", "000002"), ("bin1", "bin2", "bin3")])
@pytest.mark.parametrize("white", [1, 255])
def test_masks_find_their_frames_in_a_cdnet_folder(tmp_path, names, white):
    for place, name in enumerate(names):
        save(tmp_path / f"road/input/in{place + 1:06}.jpg", [[0, 0, 0]])
        save(tmp_path / f"road/groundtruth/gt{place + 1:06}.png", [np.eye(3)[place] * 255])
        save(tmp_path / f"masks/{name}.png", [np.eye(3)[place] * white])
    assert evaluate(tmp_path / "masks", tmp_path / "road")["f1"] == 1
    (tmp_path / f"masks/{names[1]}.png").unlink()
    scores = evaluate(tmp_path / "masks", tmp_path / "road/groundtruth")
    assert (scores.missing, scores["recall"]) == (1, 2 / 3)


@pytest.mark.parametrize(
    ("name", "true", "message"),
    [
        ("gt1.png", [[0], [0]], "is 2x1, but its truth is 1x2"),
        ("gt1.png", [[0, 254]], "has the grey level 254"),
        ("gt9.png", [[0, 0]], "share no frame"),
    ],
)
def test_masks_that_do_not_fit_their_truth(tmp_path, name, true, message):
    save(tmp_path / "masks/1.png", [[0, 255]])
    save(tmp_path / "truth" / name, true)
    with pytest.raises(LifeclefError, match=message):
        evaluate(tmp_path / "masks", tmp_path / "truth")


def test_false_alarms_on_frames_that_are_known_to_be_empty(write, caplog):
    found, true = boxes(*((frame, 0, "a") for frame in range(4))), boxes((3, 0, "a"))
    assert evaluate(found, true)["precision"] == 1
    assert "Not scored: 3 detections" in caplog.text
    assert evaluate(found, true, all_frames=True)["precision"] == 1 / 4
    assert evaluate(found, write("reef.txt", "4,1,1,1,10,10,1,-1,-1,-1"))["precision"] == 1 / 4
    listed = write("t.csv", "video,frame,x,y,w,h\nreef,3,0,0,10,10\nreef,2\nreef,1,0,0,0,0\n")
    assert [evaluate(found, listed)[name] for name in ("precision", "recall")] == [1 / 3, 1]


def test_true_masks_that_count_from_one(tmp_path):
    for place in range(3):
        save(tmp_path / f"truth/gt{place + 1}.png", [np.eye(3)[place] * 255])
        save(tmp_path / f"masks/{place:06}.png", [np.eye(3)[place] * 255])
    assert evaluate(tmp_path / "masks", tmp_path / "truth")["f1"] == 1

"""From synthetic detections on disk to their scores, beside pycocotools."""

import contextlib
import io
import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from benchmarks.timing import LIFECLEF, peak_megabytes, process, race
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.detection_formats import export_detections
from lifeclef.common.evaluation import evaluate

MILLION = 1_000_000


def boxes(count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Five fish a frame, of fifteen species, each found a little to one side."""
    random, row = np.random.default_rng(0), np.arange(count)
    truth = pd.DataFrame({"video": [f"{n}.mp4" for n in row // 10_000], "frame": row // 5 % 2_000})
    truth = truth.assign(
        x=random.uniform(0, 300, count).round(2),
        y=random.uniform(0, 200, count).round(2),
        width=40,
        height=30,
        species=random.integers(15, size=count),
    )
    aside = random.uniform(0, 20, count).round(2)
    return truth.assign(x=truth["x"] + aside, score=random.random(count)), truth


def events(count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A thousand detections an hour, of a hundred species, a tenth of them near an annotation."""
    random = np.random.default_rng(0)
    start = random.integers(700, size=count) * 5
    run = pd.DataFrame({"file": [f"{n}.wav" for n in np.arange(count) // 1_000], "start": start})
    run = run.assign(end=start + 10, species=random.integers(100, size=count))
    truth = run[::10].assign(start=lambda rows: rows["start"] + 9, end=lambda rows: rows["end"] + 1)
    return run.assign(probability=random.uniform(0.3, 1, count)), truth


def pycocotools_recall(run: Path, truth: Path) -> float:
    """Recall with the species right, at the one overlap and size that this needs."""
    with contextlib.redirect_stdout(io.StringIO()):
        scorer = COCOeval(COCO(truth), COCO(run), "bbox")
        scorer.params.iouThrs, scorer.params.areaRng = np.array([0.5 - 1e-9]), [[0, 1e10]]
        scorer.evaluate()
    found = [image["gtMatches"][0] > 0 for image in scorer.evalImgs if image]
    return float(np.concatenate(found).mean())


def beside_pycocotools(folder: Path, count: int) -> None:
    files = folder / "run.json", folder / "truth.json"
    for table, file in zip(boxes(count), files, strict=True):
        export_detections(table, "coco", file)
    np.testing.assert_allclose(evaluate(*files)["species_recall"], pycocotools_recall(*files))
    race(
        f"{count:,} boxes against as many, from COCO files",
        {
            "lifeclef, all figures with intervals": lambda: evaluate(*files),
            "pycocotools, one overlap": lambda: pycocotools_recall(*files),
        },
        rounds=1,
    )


def at_scale(folder: Path) -> None:
    for name, make in ("boxes", boxes), ("events", events):
        files = folder / f"{name}.csv", folder / f"true_{name}.csv"
        for table, file in zip(make(MILLION), files, strict=True):
            write_csv(table, file)
        command = (*LIFECLEF, "evaluate", *files)
        race(f"A million {name}, from the command line", {"lifeclef": process(*command)}, rounds=1)
        print(f"  memory: {peak_megabytes(*command):.0f} MB")


if __name__ == "__main__":
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        beside_pycocotools(Path(scratch), 50_000)
        at_scale(Path(scratch))

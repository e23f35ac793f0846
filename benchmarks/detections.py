"""From synthetic detections on disk to their scores, beside pycocotools."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.programs import call, lifeclef, peer
from benchmarks.table import Row
from benchmarks.timing import Bench, benchmark
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.detection_formats import export_detections
from lifeclef.common.evaluation import evaluate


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


def evaluate_row(bench: Bench, title: str, files: list[Path], **options) -> Row:
    python = call("common.evaluation", "evaluate({}, {})", *files)
    return bench.time(f"`evaluate`, {title}", lifeclef("evaluate", *files), python, **options)


@benchmark()
def coco(bench: Bench):
    for count in bench.sizes(500, 50_000):
        files = [bench.folder() / name for name in ("run.json", "truth.json")]
        for table, file in zip(boxes(count), files, strict=True):
            export_detections(table, "coco", file)
        theirs = peer("coco_recall", *files)
        if count == 500:
            recall = float(bench.run(theirs).output)
            np.testing.assert_allclose(evaluate(*files)["species_recall"], recall)
        title = f"{count:,} boxes in COCO files"
        yield evaluate_row(bench, title, files, peers={"pycocotools": theirs})


@benchmark()
def tables(bench: Bench):
    count = bench.size(200_000, 1000)
    for make in boxes, events:
        files = [bench.folder() / name for name in ("run.csv", "truth.csv")]
        for table, file in zip(make(count), files, strict=True):
            write_csv(table, file)
        yield evaluate_row(bench, f"{count:,} {make.__name__}", files)

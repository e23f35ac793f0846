"""The rows of `predict`, which are alike in every task."""

from pathlib import Path

from benchmarks.programs import call, lifeclef
from benchmarks.table import Row
from benchmarks.timing import Bench

COLD_START = {"rounds": 2, "seconds": 3}


def predict_row(bench: Bench, task: str, model: Path, data: Path, title: str, **options) -> Row:
    return bench.time(
        f"`{task} predict`, {title}",
        lifeclef(f"{task} predict", model, data, "--out", "run.csv"),
        call(task, "load({}).predict({})", model, data),
        **options,
    )

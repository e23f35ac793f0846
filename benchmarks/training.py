"""`train`: every task's on small and large data, and the defaults that take minutes."""

from benchmarks.inputs import TRAINING_DATA, copied, real_data, training
from benchmarks.programs import call, lifeclef
from benchmarks.table import Row
from benchmarks.timing import Bench, benchmark

FEW_SPECIES, FEW_FILES = 3, 10


def train(bench: Bench, task: str, data, title: str, method: str, **targets: float) -> Row:
    return bench.time(
        f"`{task} train --method {method}`, {title}",
        lifeclef(f"{task} train", data, "--method", method, "--out", "model"),
        call(task, "train({}, 'model', method={})", data, method),
        **targets,
    )


def train_few(bench: Bench, task: str, folders: str, method: str) -> Row:
    species = sorted((real_data() / folders).iterdir())[:FEW_SPECIES]
    files = [file for folder in species for file in sorted(folder.iterdir())[:FEW_FILES]]
    return train(bench, task, copied(files, bench.folder()), f"{len(files)} files", method)


@benchmark("bird train")
def bird(bench: Bench):
    yield train_few(bench, "bird", "bird/xc/train", "mfcc")
    if not bench.is_tiny:
        data = real_data() / TRAINING_DATA["bird"]
        yield train(bench, "bird", data, "302 files", "mfcc", seconds=45, megabytes=1500)


@benchmark("plant train")
def plant(bench: Bench):
    yield train_few(bench, "plant", "plant/flowers/train", "fisher")
    if not bench.is_tiny:
        yield train(bench, "plant", real_data() / "plant/flowers/train", "480 files", "frozen")


@benchmark("fish train")
def fish(bench: Bench):
    yield train_few(bench, "fish", "fish/crops/train", "colour")
    if not bench.is_tiny:
        yield train(bench, "fish", real_data() / TRAINING_DATA["fish-crops"], "590 files", "colour")


@benchmark("geo train")
def geo(bench: Bench):
    for data, count in bench.sizes(("disdat/AWT/train_po.csv", 3806), ("france/train.csv", 82_586)):
        yield train(bench, "geo", real_data() / "geo" / data, f"{count:,} records", "knn")


@benchmark(slow=True)
def defaults(bench: Bench):
    for name, minutes in bench.size((("bird", 6), ("fish-videos", 20), ("geo", 6)), ()):
        job = f"`{name.partition('-')[0]} train`, the default on `{TRAINING_DATA[name]}`"
        yield bench.time(job, training(name, "model"), seconds=60 * minutes)

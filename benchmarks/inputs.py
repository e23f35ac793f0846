"""The real data, and the trained models that are kept between runs."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks.programs import Program, lifeclef, run

TRAINING_DATA = {
    "bird": "bird/xc/train.csv",
    "plant": "plant/imageclef2011/train",
    "fish-crops": "fish/crops/train.csv",
    "fish-videos": "fish/fishclef2015/train",
    "geo": "geo/france/train.csv",
}


def real_data() -> Path:
    if "LIFECLEF_DATA" not in os.environ:
        raise SystemExit("Set LIFECLEF_DATA to the folder of real data.")
    return Path(os.environ["LIFECLEF_DATA"]).absolute()


def kept(name: str, make: Callable[[Path], Program]) -> Path:
    """Give what is kept under LIFECLEF_BENCH_MODELS, made first if it is absent."""
    path = Path(os.environ.get("LIFECLEF_BENCH_MODELS", ".nox/models"), name).absolute()
    if not path.exists():
        print(f"Making {path}.", flush=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            run(make(made := Path(scratch, name)), Path(scratch))
            made.rename(path)  # only what is whole is kept
    return path


def training(name: str, out: object) -> Program:
    """Give the command that trains one of TRAINING_DATA at default settings."""
    data = real_data() / TRAINING_DATA[name]
    rasters = ("--rasters", data.with_name("rasters")) if name == "geo" else ()
    return lifeclef(f"{name.partition('-')[0]} train", data, *rasters, "--out", out)


def model(name: str) -> Path:
    return kept(name, lambda out: training(name, out))


def copied(files: Iterable[Path], folder: Path) -> Path:
    """Copy files into a folder, each under the name of its own folder, such as its species."""
    for file in files:
        (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / file.parent.name / file.name)
    return folder

"""`lifeclef demo`: the real commands, on synthetic data."""

import shlex
import tempfile
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer

from lifeclef.app import options

_SOUNDSCAPE = "soundscapes/synthetic_20240501_053000.wav"
_OF_FILES = (
    "split synthetic --out sets",
    "{task} train sets/train.csv --out model{options}",
    "{task} predict model sets/test.csv --out predictions.csv",
    "evaluate predictions.csv sets/test.csv",
)
_STEPS = {
    "bird": (
        *(step.format(task="bird", options=" --method mfcc") for step in _OF_FILES),
        f"bird detect model {_SOUNDSCAPE} --out detections.csv",
        "evaluate detections.csv soundscapes",
    ),
    "plant": tuple(step.format(task="plant", options=" --method shape") for step in _OF_FILES),
    "fish": (
        "fish train synthetic --out model --method colour",
        "fish detect model videos --out detections.csv --unknown-share 0",  # all six are known
        "evaluate detections.csv videos",
        "fish draw detections.csv videos/synthetic-0-0.mp4 --out named.mp4",
    ),
    "geo": (
        "split synthetic/occurrences.csv --out sets",
        "geo train sets/train.csv --rasters synthetic/rasters --out model --method gp",
        "geo predict model sets/test.csv --out predictions.csv",
        "evaluate predictions.csv sets/test.csv",
        "geo map model Calida_sylvatica --out map.tif --cell-km 3",
    ),
}
# What to open, and what to type next.
_AFTERWARDS = {
    "bird": ("model/report.html", "review detections.csv"),
    "plant": ("model/report.html", "review predictions.csv"),
    "fish": ("named.mp4", "review detections.csv"),
    "geo": ("map.png", "info model"),
}


def _write_data(task: str, folder: Path) -> None:
    synthetic = import_module(f"lifeclef.{task}.synthetic")
    write = synthetic.write_country if task == "geo" else synthetic.write_species_folders
    write(folder / "synthetic")
    if task == "fish":
        synthetic.write_videos(folder / "videos", count=1, frames=120, is_calm=True)
    if task == "bird":
        synthetic.write_soundscape(folder / _SOUNDSCAPE)


def demo(
    context: typer.Context,
    task: Annotated[
        Literal["bird", "plant", "fish", "geo"],
        typer.Argument(metavar="[TASK]", help="bird (the default), plant, fish or geo."),
    ] = "bird",
    out: Annotated[Path | None, options.OUT_FOLDER] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train, predict and evaluate on a small synthetic set.

    It downloads nothing, and shows each command as it runs it. Without --out, it works in a new
    temporary folder.
    """
    from lifeclef.common.outputs import refuse_existing, staged_folder

    folder = out or Path(tempfile.mkdtemp(prefix="lifeclef-demo-"))
    refuse_existing(folder, overwrite)
    with staged_folder(folder, overwrite) as scratch:
        _write_data(task, scratch)
    print(f"Made synthetic data in {folder}.")
    print(f"\n$ cd {shlex.quote(str(folder))}")
    with chdir(folder):
        for step in _STEPS[task]:
            line = step + " --overwrite" * (overwrite and "--out" in step)
            print(f"\n$ lifeclef {line}", flush=True)
            root = context.find_root().command
            if status := root.main(line.split(), "lifeclef", standalone_mode=False):
                raise typer.Exit(status)
    print(_closing(task, folder))


def _closing(task: str, folder: Path) -> str:
    shown, command = _AFTERWARDS[task]
    return (
        f"\nOpen {folder / shown}, or try in that folder: lifeclef {command}\n"
        "Synthetic data is easy, and the demo took a quick method. For your own data, see: "
        f"lifeclef {task} train --help"
    )

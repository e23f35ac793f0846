"""`lifeclef demo`: the real commands, on synthetic data."""

import shlex
import tempfile
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer

from lifeclef.app import options
from lifeclef.app.task_commands import TASKS

_STEPS = (
    "split synthetic --out sets",
    "{task} train sets/train.csv --out model{options}",
    "{task} predict model sets/test.csv --out predictions.csv",
    "evaluate predictions.csv sets/test.csv",
)


def demo(
    context: typer.Context,
    task: Annotated[
        Literal["bird", "plant"], typer.Argument(metavar="[TASK]", help="bird or plant.")
    ] = "bird",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, a new temporary folder.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train, predict and evaluate on a small synthetic set."""
    from lifeclef.common.outputs import refuse_existing, staged_folder

    folder = out or Path(tempfile.mkdtemp(prefix="lifeclef-demo-"))
    refuse_existing(folder, overwrite)
    with staged_folder(folder, overwrite) as scratch:
        import_module(f"lifeclef.{task}.synthetic").write_species_folders(scratch / "synthetic")
    print(f"Made synthetic data, with a folder for each species, in {folder / 'synthetic'}.")
    print(f"\n$ cd {shlex.quote(str(folder))}")
    with chdir(folder):
        for step in _STEPS:
            line = step.format(task=task, options=TASKS[task].demo_options)
            line += " --overwrite" * (overwrite and "--out" in step)
            print(f"\n$ lifeclef {line}", flush=True)
            root = context.find_root().command
            if status := root.main(line.split(), "lifeclef", standalone_mode=False):
                raise typer.Exit(status)

"""Options that commands of several kinds take, so that each has one name, default and help."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lifeclef.common.errors import LifeclefError

if TYPE_CHECKING:
    from lifeclef.learn import workers as learn_workers

TOP = 100


def argument(metavar: str, description: str) -> object:
    return typer.Argument(metavar=metavar, help=description)


def option(
    metavar: str, description: str, *names: str, min: float | None = None, max: float | None = None
) -> object:
    """Give `names` where `metavar` is the option's name: Typer would make it --DATA, not --data."""
    return typer.Option(*names, metavar=metavar, help=description, min=min, max=max)


def flag(name: str, description: str) -> object:
    """An option that is off unless it is given."""
    return typer.Option(name, help=description)


def as_usage_error(look_up: Callable[[str], object], name: str | None, of: str) -> str | None:
    """Check the value `of` an option against a table that is too slow to import for `--help`."""
    try:
        if name is not None:
            look_up(name)
    except LifeclefError as error:
        raise typer.BadParameter(str(error), param_hint=of) from error
    return name


def _check_device(name: str) -> str | None:
    from lifeclef.learn.devices import check_device

    return as_usage_error(check_device, name, "--device")


Model = Annotated[Path, argument("MODEL", "A folder that train wrote.")]
OutModel = Annotated[Path, option("MODEL", "The model folder to write.")]
OutFile = Annotated[Path, option("FILE", "The CSV file to write.")]
OUT_FOLDER = option("DIR", "The folder to write.")
OutFolder = Annotated[Path, OUT_FOLDER]
Overwrite = Annotated[bool, flag("--overwrite", "Replace the results that are already there.")]
AsJson = Annotated[bool, flag("--json", "Print one JSON object, unrounded.")]

Method = Annotated[str | None, option("NAME", "One of the methods below.")]
Seed = Annotated[int, option("N", "The same seed gives the same result.", min=0)]
Top = Annotated[int, option("N", "The species to list for each query.", min=1)]
Per = Annotated[
    Literal["file", "observation"],
    typer.Option(help="Answer each file, or pool the files of each stated observation."),
]
Threshold = Annotated[
    float | None,
    option("P", "The least probability or score that counts.", min=0, max=1),
]
Names = Annotated[
    Path | None, option("TABLE", "Synonyms: on each row a species' name, and the name to use.")
]
Crs = Annotated[str | None, option("CODE", "The system of x and y, such as EPSG:2154.")]
BlockKm = Annotated[
    float | None,
    option("KM", "A held-out block's side: by default 10, or less in a small region."),
]

Workers = Annotated[int | None, option("N", "The cores to use; by default, all.", min=1)]
Device = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        callback=_check_device,
        help="Where networks run: auto, cpu, cuda or cuda:N.",
    ),
]


@dataclass(frozen=True)
class Machines:
    """Where the work is done."""

    workers: Workers = None
    cluster: Annotated[
        str | None, option("ADDRESS", "Work on a running Ray cluster: HOST:PORT, or auto.")
    ] = None
    device: Device = "auto"

    def as_workers(self) -> "learn_workers.Workers":
        from lifeclef.learn.workers import Cluster

        return self.workers if self.cluster is None else Cluster(self.cluster, self.workers)

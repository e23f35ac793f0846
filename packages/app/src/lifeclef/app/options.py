"""Options that several commands take, so that each has one name, default and help."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lifeclef.common.errors import LifeclefError, counted

if TYPE_CHECKING:
    from lifeclef.learn import workers as learn_workers

log = logging.getLogger(__name__)

SOME_FILES_SKIPPED = 3  # an exit status


def as_usage_error(look_up: Callable[[str], object], name: str | None) -> str | None:
    """Check a name against a table that is too slow to import for `--help`."""
    try:
        if name is not None:
            look_up(name)
    except LifeclefError as error:
        raise typer.BadParameter(str(error)) from error
    return name


def check_protocol(name: str | None) -> str | None:
    from lifeclef.common.protocols import find_protocol

    return as_usage_error(find_protocol, name)


def finish(out: Path, skipped: int, listed_in: Path) -> None:
    """Say what was written, and exit with a status of its own if files were left out."""
    log.info("Wrote %s.", out)
    if skipped:
        log.warning("Skipped %s: see %s.", counted(skipped, "file"), listed_in)
        raise typer.Exit(SOME_FILES_SKIPPED)


def workers(count: int | None, cluster: str | None) -> "learn_workers.Workers":
    """Make one argument of --workers and --cluster."""
    from lifeclef.learn.workers import Cluster

    return count if cluster is None else Cluster(cluster, count)


def _file(metavar: str, description: str) -> object:
    return typer.Option(metavar=metavar, help=description)


Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what is already at --out.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same result.")]
Top = Annotated[int, typer.Option(min=1, metavar="N", help="Species to list for each query.")]
Per = Annotated[
    Literal["file", "observation"],
    typer.Option(help="Answer each file, or pool the files of each stated observation."),
]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Processes to use; by default, all cores.")
]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on a running Ray cluster: HOST:PORT, or auto."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, unrounded.")]
Protocol = Annotated[
    str | None,
    typer.Option(metavar="NAME", callback=check_protocol, help="One of: lifeclef protocols."),
]
By = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Break scores down by a column of the truth.")
]
Names = Annotated[Path | None, _file("TABLE", "Synonyms: two names of one species on each row.")]
Classes = Annotated[Path | None, _file("LIST", "The species or class ids that were trained on.")]
Invasive = Annotated[Path | None, _file("LIST", "The invasive species, for plantclef2016.")]
IdData = Annotated[
    list[Path] | None,
    typer.Option("--data", metavar="DATA", help="Records with ids that the run lacks. Repeatable."),
]

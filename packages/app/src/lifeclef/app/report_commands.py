"""`report` and `export`: the ways in which a table's answers leave the program."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from lifeclef.app import options
from lifeclef.app import table_options as tables
from lifeclef.app.endings import finish
from lifeclef.app.options import option

FORMATS = {
    "darwin-core": "occurrences for GBIF; a .zip is an archive",
    "occupancy": "histories by site and day; --classes picks species",
    "counts": "MaxN and MeanCount of fish",
    "parquet": "the whole table, with places and times",
    "raven, audacity, kaggle": "sound detections",
    "viame, coco": "fish detections",
    "an edition's name": "its run file; see 'lifeclef protocols'",
}


def report(
    predictions: tables.Predictions,
    out: Annotated[Path, option("FILE.html", "The page to write.")],
    field: tables.Field,
    truth: Annotated[Path | None, tables.TRUTH] = None,
    classes: tables.Classes = None,
    all_frames: tables.AllFrames = False,
    examples: Annotated[bool, typer.Option(help="Put pictures and sounds into the page.")] = True,
    overwrite: options.Overwrite = False,
) -> None:
    """Write one page of what was found, or how well.

    It shows the species by site and time or, with --truth, the scores and the mistakes. The
    answers that count are the accepted ones, unless --threshold is given.
    """
    from lifeclef.app.report import write_report

    write_report(
        predictions,
        out,
        truth=truth,
        classes=classes,
        all_frames=all_frames,
        examples=examples,
        overwrite=overwrite,
        **field.keywords(),
    )
    finish(out)


def _check_format(name: str) -> str | None:
    from lifeclef.app.exports.any_format import find_format

    return options.as_usage_error(find_format, name, "--format")


def export(
    predictions: tables.Predictions,
    format: Annotated[
        str, typer.Option(metavar="NAME", callback=_check_format, help="One of the formats below.")
    ],
    *,
    out: Annotated[
        Path | None,
        option("PATH", "A file, or a folder for a file per recording; by default, it is printed."),
    ] = None,
    field: tables.Field,
    classes: tables.Classes = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a table for GBIF, R, Raven, VIAME or LifeCLEF.

    A person's decisions in review are applied first.
    """
    from lifeclef.app.exports.any_format import write_export

    target = out or sys.stdout
    written = write_export(
        predictions, format, target, classes=classes, overwrite=overwrite, **field.keywords()
    )
    if out:
        finish(written)

"""`lifeclef review`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from lifeclef.app import options
from lifeclef.app import table_options as tables
from lifeclef.app.endings import finish
from lifeclef.app.options import option

log = logging.getLogger(__name__)


def review(
    predictions: tables.Predictions,
    data: tables.Data = None,
    examples: Annotated[
        list[Path] | None, option("DATA", "Labelled data to compare with. Repeatable.")
    ] = None,
    model: Annotated[
        Path | None,
        option("MODEL", "The model that finds look-alikes; by default, the table's.", "--model"),
    ] = None,
    decisions: tables.Decisions = None,
    port: Annotated[
        int | None,
        option("N", "The page's port: by default 8642, or any that is free.", min=0, max=65535),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page, or only print its address.")] = True,
    export: Annotated[
        Path | None, option("FILE", "Open no page: write the decisions as DATA for train.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Check answers by eye and ear, on a local page.

    What you decide counts in report and export, and can be trained on. BirdNET-Analyzer's table,
    or its folder of tables, can be reviewed too.
    """
    if export:
        _export(predictions, data, decisions, export, overwrite)
        return
    from lifeclef.app.review import review

    review(
        predictions,
        data=data,
        examples=examples,
        model=model,
        decisions=decisions,
        port=port,
        browser=browser,
    )


def _export(
    table: Path, data: list[Path] | None, decisions: Path | None, out: Path, overwrite: bool
) -> None:
    from lifeclef.app.review.desk import open_desk
    from lifeclef.app.review.training_data import export_decisions, unknowns_table

    written = export_decisions(open_desk(table, data, decisions), out, overwrite=overwrite)
    for species, count in written.counts.items():
        print(f"{count:6,}  {species}")
    if len(written.unknowns):
        log.info("Give train the files with nothing in them: --unknowns %s", unknowns_table(out))
    finish(out)

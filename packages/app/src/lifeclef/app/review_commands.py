"""`lifeclef review`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

log = logging.getLogger(__name__)


def review(
    predictions: Annotated[
        Path,
        typer.Argument(
            metavar="PREDICTIONS",
            help="What predict or detect wrote, or BirdNET-Analyzer's table or folder of tables.",
        ),
    ],
    data: Annotated[
        list[Path] | None,
        typer.Option(
            "--data", metavar="DATA", help="The media, if they are not found unaided. Repeatable."
        ),
    ] = None,
    examples: Annotated[
        list[Path] | None,
        typer.Option(metavar="DATA", help="Labelled data to compare with. Repeatable."),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            "--model", metavar="MODEL", help="Finds more like this; by default, the table's own."
        ),
    ] = None,
    decisions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where they are kept; by default, NAME.review.sqlite."),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="By default 8642, or any that is free."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page, or only print its address.")] = True,
    export: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Open no page: write the decisions as DATA for train."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace what is already at --export.")
    ] = False,
) -> None:
    """Check answers by eye and ear on a local page, and train on what you decide."""
    if export:
        from lifeclef.app.review.desk import open_desk
        from lifeclef.app.review.training_data import export_decisions, unknowns_table

        desk = open_desk(predictions, data or None, decisions)
        written = export_decisions(desk, export, overwrite=overwrite)
        for species, count in written.counts.items():
            print(f"{count:6,}  {species}")
        log.info("Wrote %s.", export)
        if len(written.unknowns):
            log.info(
                "Give train the files with nothing in them: --unknowns %s", unknowns_table(export)
            )
        return
    from lifeclef.app.review import review

    review(
        predictions,
        data=data or None,
        examples=examples or (),
        model=model,
        decisions=decisions,
        port=port,
        open_browser=browser,
    )

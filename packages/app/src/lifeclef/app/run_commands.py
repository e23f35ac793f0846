"""Commands that score, compare, combine and check runs."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from lifeclef.app import options
from lifeclef.app import table_options as tables
from lifeclef.app.endings import finish
from lifeclef.app.options import flag, option
from lifeclef.common.errors import counted


def evaluate(
    run: tables.Run, truth: tables.Truth, scoring: tables.Scoring, as_json: options.AsJson = False
) -> None:
    """Score predictions or detections, with intervals."""
    from lifeclef.app import display
    from lifeclef.common import evaluation

    result = evaluation.evaluate(run, truth, **vars(scoring))
    text = display.evaluation_text(result, scoring.by)
    print(display.as_json(result.to_dict()) if as_json else text)


def compare(
    runs: tables.Runs,
    truth: Annotated[Path, tables.TRUTH],
    scoring: tables.Scoring,
    figure: Annotated[
        str | None, option("NAME", "Rank by this figure, such as top1, and not by the main one.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Rank two or more runs, with paired tests."""
    from lifeclef.app import display
    from lifeclef.common import comparison
    from lifeclef.common.results import plain_rows

    board = comparison.compare(runs, truth, figure=figure, **vars(scoring))
    text = display.leaderboard_text(board, scoring.by)
    print(display.as_json({"runs": plain_rows(board)}) if as_json else text)


def fuse(
    runs: tables.Runs,
    out: options.OutFile,
    rule: Annotated[
        Literal["mean", "product", "rank"],
        typer.Option(help="Combine probabilities by their mean or product, or combine ranks."),
    ] = "mean",
    per: options.Per = "file",
    spread: Annotated[
        bool, flag("--spread", "Pool each observation, and give each of its files that answer.")
    ] = False,
    data: tables.Data = None,
    protocol: tables.Protocol = None,
    names: options.Names = None,
    top: options.Top = options.TOP,
    overwrite: options.Overwrite = False,
) -> None:
    """Combine runs, or pool an observation's files."""
    from lifeclef.common import fusion
    from lifeclef.common.outputs import refuse_input
    from lifeclef.common.runs import write_run

    refuse_input(out, *runs, *data or ())
    fused = fusion.fuse(
        runs, rule, per=per, spread=spread, data=data, protocol=protocol, names=names, top=top
    )
    write_run(fused, out, overwrite=overwrite)
    finish(out)


def validate(
    run: tables.Run,
    protocol: Annotated[str, tables.PROTOCOL],
    truth: Annotated[Path | None, tables.TRUTH] = None,
    classes: tables.Classes = None,
) -> None:
    """Check a run file against its edition's rules.

    With --truth or --classes, its queries or species must be among them.
    """
    from lifeclef.common import official

    rows = official.validate(run, protocol, truth=truth, classes=classes)
    queries = counted(rows["query"].nunique(), "query", "queries")
    print(f"{run} is a valid {protocol} run: {counted(len(rows), 'prediction')} for {queries}.")


def protocols() -> None:
    """List the editions' rules for scoring a run."""
    from lifeclef.app import display

    print(display.protocols_text())

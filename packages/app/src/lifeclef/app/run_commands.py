"""Commands that score, compare, combine and check runs."""

import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from lifeclef.app import options
from lifeclef.common.errors import counted

log = logging.getLogger(__name__)

_RUN_HELP = "Predictions, detections, or an official run file of --protocol."
_TRUTH_HELP = "Labelled data, annotations, or a table of query and species."


def _check_protocol(name: str | None) -> str | None:
    from lifeclef.common.detection_protocols import DETECTION_PROTOCOLS

    return name if (name or "").lower() in DETECTION_PROTOCOLS else options.check_protocol(name)


_AnyProtocol = Annotated[
    str | None,
    typer.Option(metavar="NAME", callback=_check_protocol, help="One of: lifeclef protocols."),
]
_Threshold = Annotated[
    float | None,
    typer.Option(min=0, max=1, metavar="P", help="Count only detections that score this much."),
]
_AllFrames = Annotated[
    bool, typer.Option("--all-frames", help="A frame that the truth does not list holds no fish.")
]


def evaluate(
    predictions: Annotated[Path, typer.Argument(metavar="PREDICTIONS", help=_RUN_HELP)],
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help=_TRUTH_HELP)],
    protocol: _AnyProtocol = None,
    by: options.By = None,
    names: options.Names = None,
    classes: options.Classes = None,
    invasive: options.Invasive = None,
    threshold: _Threshold = None,
    all_frames: _AllFrames = False,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Score a run, with intervals."""
    from lifeclef.app import display
    from lifeclef.common import evaluation

    result = evaluation.evaluate(
        predictions,
        truth,
        protocol,
        by=by,
        names=names,
        classes=classes,
        invasive=invasive,
        threshold=threshold,
        all_frames=all_frames,
        seed=seed,
    )
    print(display.as_json(result.to_dict()) if as_json else display.evaluation_text(result, by))


def compare(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN RUN...", help=_RUN_HELP)],
    truth: Annotated[Path, typer.Option("--truth", metavar="TRUTH", help=_TRUTH_HELP)],
    protocol: _AnyProtocol = None,
    figure: Annotated[
        str | None, typer.Option(metavar="NAME", help="Rank by this, not by the main figure.")
    ] = None,
    by: options.By = None,
    names: options.Names = None,
    classes: options.Classes = None,
    invasive: options.Invasive = None,
    threshold: _Threshold = None,
    all_frames: _AllFrames = False,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Rank runs, with paired tests."""
    from lifeclef.app import display
    from lifeclef.common import comparison
    from lifeclef.common.results import plain_rows

    board = comparison.compare(
        runs,
        truth,
        protocol,
        figure=figure,
        by=by,
        names=names,
        classes=classes,
        invasive=invasive,
        threshold=threshold,
        all_frames=all_frames,
        seed=seed,
    )
    print(
        display.as_json({"runs": plain_rows(board)})
        if as_json
        else display.leaderboard_text(board, by)
    )


def fuse(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help=_RUN_HELP)],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    rule: Annotated[
        Literal["mean", "product", "rank"], typer.Option(help="How answers are combined.")
    ] = "mean",
    per: options.Per = "file",
    spread: Annotated[
        bool, typer.Option("--spread", help="Pool each observation, and give each file its answer.")
    ] = False,
    data: options.IdData = None,
    protocol: options.Protocol = None,
    names: options.Names = None,
    top: options.Top = 100,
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
    log.info("Wrote %s.", out)


def validate(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="An official run file.")],
    protocol: Annotated[
        str,
        typer.Option(
            metavar="NAME", callback=options.check_protocol, help="One of: lifeclef protocols."
        ),
    ],
    truth: Annotated[
        Path | None, typer.Option("--truth", metavar="TRUTH", help="Refuse queries outside this.")
    ] = None,
    classes: options.Classes = None,
) -> None:
    """Check a run file against its edition's rules."""
    from lifeclef.common import official

    rows = official.validate(run, protocol, truth=truth, classes=classes)
    queries = counted(rows["query"].nunique(), "query", "queries")
    print(f"{run} is a valid {protocol} run: {counted(len(rows), 'prediction')} for {queries}.")


def protocols() -> None:
    """List the named rules for scoring a run."""
    from lifeclef.app.display import columns
    from lifeclef.common.detection_protocols import DETECTION_PROTOCOLS
    from lifeclef.common.protocols import PROTOCOLS

    rows = [
        (name, protocol.summary, protocol.run_format.layout if protocol.run_format else "")
        for name, protocol in PROTOCOLS.items()
    ]
    rows += [(name, rules.summary, rules.layout) for name, rules in DETECTION_PROTOCOLS.items()]
    print(columns([("protocol", "score", "run file"), *rows]))

"""`report` and `export`: the ways in which a table's answers leave the program."""

import io
import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from lifeclef.app import options
from lifeclef.common.errors import counted

log = logging.getLogger(__name__)

_FIELD_FORMATS = ("darwin-core", "occupancy", "parquet", "counts")
_OTHER_NAMES = {"dwc": "darwin-core", "darwincore": "darwin-core", "gbif": "darwin-core"}


def _path(metavar: str, description: str, *flags: str) -> object:
    return typer.Option(*flags, metavar=metavar, help=description)


_Data = Annotated[
    list[Path] | None,
    _path("DATA", "The files or records, if moved since or lacking ids. Repeatable.", "--data"),
]
_Deployments = Annotated[Path | None, _path("TABLE", "Each folder's site, position and time zone.")]
_Sensitive = Annotated[Path | None, _path("LIST", "Species whose positions are to be coarsened.")]
_Decisions = Annotated[
    Path | None, _path("FILE", "A person's decisions; by default, those beside the table.")
]
_Unreviewed = Annotated[bool, typer.Option("--unreviewed", help="Leave the decisions out.")]
_Threshold = Annotated[
    float | None,
    typer.Option(
        min=0, max=1, metavar="P", help="Count answers from this probability, accepted or not."
    ),
]


def report(
    predictions: Annotated[
        Path, typer.Argument(metavar="PREDICTIONS", help="Predictions or detections.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The HTML file to write.")],
    truth: Annotated[Path | None, _path("TRUTH", "Labels to score against.", "--truth")] = None,
    deployments: _Deployments = None,
    data: _Data = None,
    threshold: _Threshold = None,
    sensitive: _Sensitive = None,
    decisions: _Decisions = None,
    unreviewed: _Unreviewed = False,
    names: options.Names = None,
    classes: options.Classes = None,
    all_frames: Annotated[
        bool,
        typer.Option("--all-frames", help="A frame that the truth does not list holds no fish."),
    ] = False,
    examples: Annotated[bool, typer.Option(help="Put pictures and sounds into the page.")] = True,
    overwrite: options.Overwrite = False,
) -> None:
    """Write one page of the scores, or of the species found, with examples."""
    from lifeclef.app.report import write_report

    if truth is None and (classes or all_frames):
        raise typer.BadParameter("--classes and --all-frames are for scoring: give --truth.")
    _refuse_inputs(
        out, predictions, *data or (), truth, deployments, sensitive, decisions, names, classes
    )
    write_report(
        predictions,
        out,
        truth=truth,
        classes=classes,
        all_frames=all_frames,
        examples=examples,
        overwrite=overwrite,
        data=data,
        deployments=deployments,
        decisions=not unreviewed and (decisions or True),
        threshold=threshold,
        sensitive=sensitive,
        names=names,
    )
    log.info("Wrote %s.", out)


def _refuse_inputs(out: Path, table: Path, *others: Path | None) -> None:
    from lifeclef.common.annotations import files_table
    from lifeclef.common.decisions import decisions_file
    from lifeclef.common.origin import origin_file
    from lifeclef.common.outputs import refuse_input
    from lifeclef.common.sightings import main_table

    main = main_table(table).resolve()
    beside = files_table(main), decisions_file(main), origin_file(main)
    refuse_input(out, table, main, *beside, *filter(None, others))


def _check_format(name: str) -> str:
    from lifeclef.common.detection_formats import FORMATS
    from lifeclef.common.protocols import PROTOCOLS

    editions = (name for name, rules in PROTOCOLS.items() if rules.run_format)
    choices, key = [*_FIELD_FORMATS, *FORMATS, *editions], name.lower()
    if (key := _OTHER_NAMES.get(key, key)) not in choices:
        raise typer.BadParameter(f"There is no format '{name}'. Choose from {', '.join(choices)}.")
    return key


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="Predictions or detections.")],
    layout: Annotated[
        str,
        typer.Option(
            "--format",
            metavar="NAME",
            callback=_check_format,
            help=f"{', '.join(_FIELD_FORMATS)}; raven, audacity, kaggle, viame, coco; or one of: "
            "lifeclef protocols.",
        ),
    ],
    out: Annotated[
        Path | None,
        _path("PATH", "A file, or a folder for a file per recording. By default, standard output."),
    ] = None,
    deployments: _Deployments = None,
    data: _Data = None,
    threshold: _Threshold = None,
    sensitive: _Sensitive = None,
    decisions: _Decisions = None,
    unreviewed: _Unreviewed = False,
    names: Annotated[
        Path | None, _path("TABLE", "A species, and the name to write, on each row.")
    ] = None,
    classes: Annotated[
        Path | None, _path("LIST", "Write only these species: for occupancy, or Kaggle's columns.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a table for GBIF, for occupancy models, for Raven or VIAME, or as an edition's file."""
    from lifeclef.app import exports
    from lifeclef.common import detection_formats, official
    from lifeclef.common.csv_writing import append_csv

    if out is not None:
        _refuse_inputs(out, run, *data or (), deployments, sensitive, decisions, names, classes)
    store = not unreviewed and (decisions or True)
    if layout in _FIELD_FORMATS:
        if layout == "parquet" and out is None:
            raise typer.BadParameter("Parquet is not text: give a file as --out.")
        rows = exports.export(
            run,
            layout,
            out,
            classes=classes,
            overwrite=overwrite,
            data=data,
            deployments=deployments,
            decisions=store,
            threshold=threshold,
            sensitive=sensitive,
            names=names,
        )
        if out is None:
            append_csv(rows, text := io.StringIO())
            sys.stdout.write(text.getvalue())
        else:
            log.info("Wrote %s to %s.", counted(len(rows), "row"), out)
        return
    if deployments or sensitive or threshold is not None:
        raise typer.BadParameter(
            f"--deployments, --sensitive and --threshold are for {', '.join(_FIELD_FORMATS)}."
        )
    if layout in detection_formats.FORMATS:
        if data:
            raise typer.BadParameter("--data is for predictions. For detections, use --names.")
        table, files = exports.as_reviewed(run, store)
        texts = detection_formats.export_detections(
            table, layout, out, files=files, names=names, classes=classes, overwrite=overwrite
        )
    elif names or classes:
        raise typer.BadParameter("--names and --classes are for detections. Use --data.")
    else:
        table, _ = exports.as_reviewed(run, store)
        texts = {layout: official.export(table, layout, out, data=data, overwrite=overwrite)}
    if out is None:
        print(detection_formats.only_text(texts), end="")
    else:
        log.info("Wrote %s.", f"{counted(len(texts), 'file')} in {out}" if out.is_dir() else out)

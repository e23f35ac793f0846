"""The options of the commands that take a table of answers: to score it, or to pass it on."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lifeclef.app import options
from lifeclef.app.options import argument, flag, option

if TYPE_CHECKING:
    from lifeclef.app.fieldwork import FieldOptions


def _check_protocol(name: str | None) -> str | None:
    from lifeclef.common.detection_protocols import DETECTION_PROTOCOLS
    from lifeclef.common.protocols import find_protocol

    is_for_detections = (name or "").lower() in DETECTION_PROTOCOLS
    return name if is_for_detections else options.as_usage_error(find_protocol, name, "--protocol")


_TRUTH = "The right answers: labelled data, annotations, or a table of query and species."
_RUN = "What predict or detect wrote, or an edition's run file with its --protocol."
PROTOCOL = typer.Option(
    metavar="NAME",
    callback=_check_protocol,
    help="The rules of a LifeCLEF edition; 'lifeclef protocols' lists them.",
)
TRUTH = option("TRUTH", _TRUTH, "--truth")

Predictions = Annotated[Path, argument("PREDICTIONS", "What predict or detect wrote.")]
Run = Annotated[Path, argument("RUN", _RUN)]
Runs = Annotated[list[Path], argument("RUN...", _RUN)]
Truth = Annotated[Path, argument("TRUTH", _TRUTH)]
Protocol = Annotated[str | None, PROTOCOL]
Classes = Annotated[Path | None, option("LIST", "The model's species or class ids, one a line.")]
AllFrames = Annotated[
    bool, flag("--all-frames", "A frame that the truth does not list holds no fish.")
]
Data = Annotated[
    list[Path] | None,
    option(
        "DATA",
        "What the table was made from, if that has moved or has ids that it lacks. Repeatable.",
        "--data",
    ),
]
_By = Annotated[str | None, option("COLUMN", "Break scores down by a column of the truth.")]
Decisions = Annotated[
    Path | None, option("FILE", "A person's decisions; by default, those beside the table.")
]


@dataclass(frozen=True)
class Scoring:
    protocol: Protocol = None
    by: _By = None
    names: options.Names = None
    classes: Classes = None
    invasive: Annotated[Path | None, option("LIST", "Invasive species, for plantclef2016.")] = None
    threshold: options.Threshold = None
    all_frames: AllFrames = False
    seed: options.Seed = 0


@dataclass(frozen=True)
class Field:
    deployments: Annotated[
        Path | None, option("TABLE", "Each folder's site, position and time zone.")
    ] = None
    data: Data = None
    threshold: options.Threshold = None
    sensitive: Annotated[
        Path | None, option("LIST", "Species whose positions are to be coarsened.")
    ] = None
    decisions: Decisions = None
    unreviewed: Annotated[bool, flag("--unreviewed", "Leave a person's decisions out.")] = False
    names: options.Names = None

    def keywords(self) -> "FieldOptions":
        return {
            "deployments": self.deployments,
            "data": self.data,
            "threshold": self.threshold,
            "sensitive": self.sensitive,
            "decisions": not self.unreviewed and (self.decisions or True),
            "names": self.names,
        }

"""The options of `predict` and `detect` that shape answers: place, season, novelty, precision."""

import datetime
import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lifeclef.common.errors import LifeclefError

if TYPE_CHECKING:
    from lifeclef.learn.prior import Prior

_PLACE, _TRUST = "Place and season", "Trust"

PriorFolder = Annotated[
    Path | None,
    typer.Option(
        "--prior",
        metavar="GEO_MODEL",
        help="Favour the species of each file's place and date, by a model that geo train wrote.",
        rich_help_panel=_PLACE,
    ),
]
OwnPrior = Annotated[
    bool,
    typer.Option(
        help="Without --prior, use the training records' places and dates if they helped.",
        rich_help_panel=_PLACE,
    ),
]
At = Annotated[
    str | None,
    typer.Option(metavar="LAT,LON", help="Where all the files were made.", rich_help_panel=_PLACE),
]
Date = Annotated[
    str | None,
    typer.Option(metavar="YYYY-MM-DD", help="When they were made.", rich_help_panel=_PLACE),
]
Precision = Annotated[
    float,
    typer.Option(
        min=0.01,
        max=1,
        metavar="P",
        help="The share of accepted answers to be right.",
        rich_help_panel=_TRUST,
    ),
]
UnknownShare = Annotated[
    str | None,
    typer.Option(
        metavar="SHARE|auto",
        help="The share of the files that show none of the model's species, or auto to learn it "
        "from the files. By default 0.1, and less is accepted if they are plainly more novel.",
        rich_help_panel=_TRUST,
    ),
]
Watch = Annotated[
    Path | None,
    typer.Option(
        metavar="LIST",
        help="Species to look out for: each one's likeliest files are listed beside --out.",
        rich_help_panel=_TRUST,
    ),
]
Taxonomy = Annotated[
    Path | None,
    typer.Option(
        metavar="TABLE",
        help="The family of each species or genus, to name when no species is sure.",
        rich_help_panel=_TRUST,
    ),
]


def load_prior(folder: Path | None) -> "Prior | None":
    """Open the geo model of --prior."""
    if folder is None:
        return None
    prior: Prior = import_module("lifeclef.geo").load(folder).prior()
    return prior


def position(at: str | None) -> tuple[float, float] | None:
    """Read --at.

    >>> position("43.6,3.9"), position("43,6; -3,9")
    ((43.6, 3.9), (43.6, -3.9))
    """
    from lifeclef.learn.places import check_position

    if at is None:
        return None
    parts = re.split(r"\s*;\s*|,?\s+", at.strip())
    parts = parts if len(parts) > 1 else at.split(",")
    try:
        latitude, longitude = (float(part.replace(",", ".")) for part in parts)
        return check_position((latitude, longitude))
    except ValueError as error:
        advice = f"'{at}' is not a latitude and a longitude in degrees, such as 43.6,3.9."
        raise typer.BadParameter(advice, param_hint="--at") from error
    except LifeclefError as error:
        raise typer.BadParameter(str(error), param_hint="--at") from error


def day(date: str | None) -> datetime.date | None:
    """Read --date."""
    from lifeclef.learn.places import read_day

    try:
        return None if date is None else read_day(date)
    except LifeclefError as error:
        raise typer.BadParameter(str(error), param_hint="--date") from error


def share(text: str | None) -> float | Literal["auto"] | None:
    """Read --unknown-share.

    >>> share("0,75"), share("75%"), share("Auto")
    (0.75, 0.75, 'auto')
    """
    if text is None:
        return None
    if text.strip().lower() == "auto":
        return "auto"
    if number := re.fullmatch(r"\s*(\d*[.,]?\d+)\s*(%?)\s*", text):
        value = float(number[1].replace(",", ".")) / (100 if number[2] else 1)
        if value < 1:
            return value
    advice = f"'{text}' is neither auto nor a share from 0 to below 1, such as 0.75."
    raise typer.BadParameter(advice, param_hint="--unknown-share")

"""The options of `predict` and `detect` that shape answers: place, season, novelty, precision."""

import datetime
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lifeclef.app import options
from lifeclef.app.options import option
from lifeclef.common.errors import LifeclefError

if TYPE_CHECKING:
    from lifeclef.learn.asking import AnswerOptions
    from lifeclef.learn.prior import Prior

Date = Annotated[str | None, option("YYYY-MM-DD", "The day to assume, for the season.")]


@dataclass(frozen=True)
class Place:
    prior: Annotated[
        Path | None,
        option("GEO_MODEL", "Favour the species of each place and date, by a model of geo train."),
    ] = None
    at: Annotated[str | None, option("LAT,LON", "The place to assume, for all the files.")] = None
    date: Date = None

    def load_prior(self, device: str) -> "Prior | None":
        if self.prior is None:
            return None
        from lifeclef import geo

        return geo.load(self.prior, device=device).prior()


@dataclass(frozen=True)
class Answers:
    top: options.Top = options.TOP
    precision: Annotated[
        float, option("P", "The share of accepted answers that should be right.", min=0.01, max=1)
    ] = 0.9
    unknown_share: Annotated[
        str | None,
        option(
            "SHARE|auto",
            "The share of queries that are none of the model's species, or auto to learn it from "
            "them. By default 0.1, and less is accepted if they are plainly more novel.",
        ),
    ] = None
    taxonomy: Annotated[
        Path | None,
        option("TABLE", "The family of each species or genus, to name when no species is sure."),
    ] = None
    own_prior: Annotated[
        bool,
        typer.Option(help="Without --prior, use the training places and dates if they helped."),
    ] = True

    def keywords(self, prior: "Prior | None") -> "AnswerOptions":
        return {
            "top": self.top,
            "precision": self.precision,
            "unknown_share": share(self.unknown_share),
            "taxonomy": self.taxonomy,
            "own_prior": self.own_prior,
            "prior": prior,
        }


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

"""Days from dates as people type them, without guessing what 03/04/2020 means."""

import logging
import re
from collections.abc import Callable
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
from dateutil import parser

from lifeclef.common.arrays import Array, Bools
from lifeclef.common.errors import LifeclefError, list_some

log = logging.getLogger(__name__)

_YEAR_FIRST = re.compile(r"(\d{4})[-/.: ](\d\d?)[-/.: ](\d\d?)(?!\d)|(\d{4})(\d\d)(\d\d)(?!\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ] ?(\d\d?)[-/. ] ?(\d{4}|\d\d)(?!\d)")
# A weekday or a time, before a date in figures.
_LEAD_IN = re.compile(r"^(?:(?:[^\W\d]+\.?|\d\d?:[\d:]+[^\W\d]*),? +)+(?=\d+[-/.]\d+[-/.]\d)")
_EXCEL_SERIAL = re.compile(r"(\d{5})([.,]\d+)?")
_NO_DAY = re.compile(r"\d{4}([-/.]\d\d?([-/.]00)?)?")


def parse_day(text: str, day_first: bool) -> date | None:
    """Read the day of a date, or give None if it names none.

    >>> parse_day("03/04/20 14:22", day_first=True), parse_day("2003-03-00", day_first=True)
    (datetime.date(2020, 4, 3), None)
    """
    text = _LEAD_IN.sub("", text)
    try:
        if match := _YEAR_FIRST.match(text):
            return date(*(int(part) for part in match.groups() if part))
        if match := _YEAR_LAST.match(text):
            first, second, year = map(int, match.groups())
            day, month = (first, second) if day_first else (second, first)
            return date(year if year > 99 else parser.parserinfo().convertyear(year), month, day)
        if match := _EXCEL_SERIAL.fullmatch(text):
            return date(1899, 12, 30) + timedelta(int(match[1]))
        # Two defaults that differ in every part show whether the text gave all three.
        one, other = (
            parser.parse(text, default=datetime(2000 + n, n, n), ignoretz=True) for n in (1, 3)
        )
    except (ValueError, OverflowError):
        return None
    return one.date() if one == other else None


def using_days(dates: "pd.Series[str]", compute: Callable[[Array], Array]) -> Array:
    """Call `compute` on the dates as days. It is an error if their readings give two results."""
    readings = day_readings(dates)
    result = compute(readings[:, 0])
    if is_ambiguous(readings).any() and not np.array_equal(result, compute(readings[:, 1])):
        raise _ambiguous(readings)
    return result


def sure_days(readings: Array) -> Array:
    """Give the days, where the result depends on each of them."""
    if is_ambiguous(readings).any():
        raise _ambiguous(readings)
    return readings[:, 0]


def day_readings(dates: "pd.Series[str]") -> Array:
    """Give (dates, 2) days: with the day first, and with the month first; NaT where there is none.

    The dates themselves usually show which it is, and then both readings are the same.
    """
    codes, texts = pd.factorize(dates)
    both = [[parse_day(text, day_first) for day_first in (True, False)] for text in texts.tolist()]
    readings = np.array(both, dtype="datetime64[D]").reshape(-1, 2)
    is_none = np.isnat(readings)
    unread = [text for text in texts[is_none.all(axis=1)] if text and not _NO_DAY.fullmatch(text)]
    if unread:
        log.warning("These dates are not understood, and count as none: %s.", list_some(unread))
    # A date that can be read only one way is read that way, and speaks for the rest.
    shown = np.flatnonzero((~is_none & is_none[:, ::-1]).any(axis=0))
    readings = np.where(is_none, readings[:, ::-1], readings)
    days: Array = (readings[:, shown.repeat(2)] if len(shown) == 1 else readings)[codes]
    return days


def is_ambiguous(readings: Array) -> Bools:
    differs: Bools = (readings[:, 0] != readings[:, 1]) & ~np.isnat(readings[:, 0])
    return differs


def _ambiguous(readings: Array) -> LifeclefError:
    day = readings[is_ambiguous(readings)][0, 0].item()
    return LifeclefError(
        f"The date {day:%d/%m/%Y} may have its day or its month first, and the result depends on "
        "it. Write the dates as YYYY-MM-DD."
    )

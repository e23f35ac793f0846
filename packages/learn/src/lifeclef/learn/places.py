"""Where and when records were made: from their table, sidecars or EXIF, or as the user says."""

import datetime
import logging

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Array
from lifeclef.common.dates import day_readings, parse_day, sure_days
from lifeclef.common.errors import LifeclefError
from lifeclef.common.shots import with_exif
from lifeclef.learn.prior import Places

log = logging.getLogger(__name__)

Position = tuple[float, float]  # latitude and longitude, in degrees
Day = datetime.date | str


def locate(records: pd.DataFrame, at: Position | None = None, date: Day | None = None) -> Places:
    """Give each record's place and day. `at` and `date` hold for all, whatever their own say."""
    if at is not None:
        latitude, longitude = check_position(at)
        records = records.assign(latitude=latitude, longitude=longitude)
    if date is not None:
        records = records.assign(date=read_day(date).isoformat())
    return stated_places(records if at is not None and date is not None else with_exif(records))


def stated_places(records: pd.DataFrame) -> Places:
    """Give the places and days in the records' own columns."""
    positions = records[["latitude", "longitude"]].to_numpy(float, copy=True)
    positions[(positions == 0).all(axis=1)] = np.nan  # what a receiver writes when it has no fix
    return Places(positions[:, 0], positions[:, 1], _days(records["date"]))


def check_position(at: Position) -> Position:
    latitude, longitude = at
    if not (abs(latitude) <= 90 and abs(longitude) <= 180 and any(at)):
        raise LifeclefError(
            f"{latitude:g}, {longitude:g} is no position: give the latitude (-90 to 90), then the "
            "longitude (-180 to 180), in degrees."
        )
    return latitude, longitude


def read_day(date: Day) -> datetime.date:
    """Read one date, in any spelling that leaves no doubt.

    >>> read_day("17.5.2024")
    datetime.date(2024, 5, 17)
    """
    days = {parse_day(str(date).strip(), day_first) for day_first in (True, False)}
    readings = [day for day in days if day]
    if len(readings) != 1:
        problem = "may have its day or its month first" if readings else "names no day"
        raise LifeclefError(f"The date '{date}' {problem}. Write it as YYYY-MM-DD.")
    return readings[0]


def _days(dates: "pd.Series[str]") -> Array:
    try:
        return sure_days(day_readings(dates))
    except LifeclefError as ambiguous:  # a season is too slight a help to stop the run for
        log.warning("%s Until then, the season is not used.", ambiguous)
        return np.full(len(dates), np.datetime64("NaT"), "datetime64[D]")

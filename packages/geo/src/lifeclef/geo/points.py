"""Tables of points: their ids, positions and days, and what is wrong with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Array, Bools, Floats, Ints
from lifeclef.common.dates import day_readings, is_ambiguous, sure_days
from lifeclef.common.errors import LifeclefError
from lifeclef.common.tables import Source, Table, without_no_values
from lifeclef.geo.columns import POSITION
from lifeclef.geo.coordinates import UNKNOWN_CRS, WGS84, Positions, check_crs, could_be_degrees
from lifeclef.geo.downloads import Wanted, read_occurrence_table

if TYPE_CHECKING:
    from lifeclef.geo.rasters import Rasters

NO_POSITION, IMPOSSIBLE, AT_ZERO = "no position", "an impossible position", "the position 0,0"
SWAPPED = "latitude and longitude swapped"
FAR = 4  # times the points' spread
_SECONDS_SINCE_1970 = r"\d{9,13}(\.0+)?|\d[.,]\d+[eE]\+?(09|9|1[012])"
_HOUR = 3600
_EUROPEAN_MIDNIGHTS = (22 * _HOUR, 23 * _HOUR)  # in UTC, on the day before the one that is meant
_MOST_SECONDS = 1e11  # larger numbers are milliseconds


@dataclass(frozen=True)
class Points:
    """A table's rows as text, with their positions and days."""

    table: Table  # always has `id`
    positions: Positions  # NaN where a row has none
    readings: Array  # of the dates, as `day_readings` gives them
    crs: str | None = None  # that of the table's x and y, if it has no latitude and longitude

    def __len__(self) -> int:
        return len(self.readings)

    def __getitem__(self, chosen: Bools | Ints | slice) -> "Points":
        table = Table(self.rows.iloc[chosen], self.table.source)
        return Points(table, self.positions[chosen], self.readings[chosen], self.crs)

    @property
    def rows(self) -> pd.DataFrame:
        return self.table.rows

    @property
    def days(self) -> Array:
        """datetime64[D], or NaT. Ask only if they are needed: an ambiguous one is an error."""
        return sure_days(self.readings)

    def dates(self) -> Array:
        """Give the dates as YYYY-MM-DD or, if any is ambiguous, as they were written."""
        if is_ambiguous(self.readings).any():
            return self.rows["date"].to_numpy()
        return np.where(np.isnat(self.days), "", np.datetime_as_string(self.days))

    @classmethod
    def at(cls, positions: Positions, days: Array | None = None) -> "Points":
        """Make points that come from no table."""
        days = np.full(len(positions), "NaT", "datetime64[D]") if days is None else days
        table = Table(pd.DataFrame(index=range(len(days))), "The points")
        return cls(table, positions, np.column_stack([days, days]))


def read_points(
    source: Source,
    required: Sequence[Sequence[str]] = (),
    *,
    crs: str | None = None,
    rasters: "Rasters | None" = None,
    covariates: Sequence[str] = (),
) -> Points:
    """Read points. Rows with no id take their number, counted from 1.

    `crs` is the system of x and y. By default they are in that of the `rasters`; with no rasters
    they are degrees if they can be, and else metres on a plane.
    """
    table = read_occurrence_table(source, Wanted([*POSITION, *required], covariates))
    table.require_rows()
    rows = table.rows.copy(deep=False)
    if "id" not in rows:
        rows.insert(0, "id", pd.Series(np.arange(1, len(rows) + 1), rows.index).astype("str"))
    readings = np.full((len(rows), 2), "NaT", "datetime64[D]")
    if "date" in rows:
        readings = day_readings(_without_timestamps(without_no_values(rows["date"])))
    positions, crs = _read_positions(table, check_crs(crs) if crs else crs, rasters)
    return Points(Table(rows, table.source), positions, readings, crs)


def _read_positions(
    table: Table, crs: str | None, rasters: "Rasters | None"
) -> tuple[Positions, str | None]:
    if {"longitude", "latitude"} <= set(table.rows):
        east, north = (table.numbers(name, optional=True) for name in ("longitude", "latitude"))
        return Positions(east, north), None
    if not {"x", "y"} <= set(table.rows):
        raise LifeclefError(f"{table.source} needs latitude and longitude, or x and y.")
    x, y = (table.numbers(name, optional=True) for name in "xy")
    if crs is None and rasters:
        crs = rasters.crs_covering(x, y)
    if crs is None:
        crs = WGS84 if could_be_degrees(x, y).sum() > np.isfinite(x + y).sum() / 2 else UNKNOWN_CRS
    has_none = (x == 0) & (y == 0) & (crs not in (WGS84, UNKNOWN_CRS))
    return Positions.of(np.where(has_none, np.nan, x), y, crs), crs


def _without_timestamps(dates: "pd.Series[str]") -> "pd.Series[str]":
    """GeoLifeCLEF counts seconds or milliseconds since 1970."""
    is_stamp = dates.str.fullmatch(_SECONDS_SINCE_1970)
    if not is_stamp.any():
        return dates
    stamps = dates[is_stamp].str.replace(",", ".").astype(float).to_numpy()
    seconds = np.where(stamps > _MOST_SECONDS, stamps / 1000, stamps)
    seconds += _HOUR * 2 * np.isin(seconds % (24 * _HOUR), _EUROPEAN_MIDNIGHTS)
    days = np.datetime_as_string(seconds.astype("datetime64[s]"), "D")
    return dates.mask(is_stamp, pd.Series(days, dates.index[is_stamp], dtype="str"))


def spread(places: Floats) -> tuple[Floats, float]:
    """Give each place's distance from the middle of them all, and the median distance."""
    away = np.linalg.norm(places - np.median(places, axis=0), axis=1)
    return away, float(np.median(away))


def position_faults(points: Points) -> dict[str, Bools]:
    """Mark the rows whose position cannot be used. If that is most of them, the table is wrong."""
    east, north = points.positions.pair
    is_missing = np.isnan(east) | np.isnan(north)
    if not points.positions.on_globe:
        is_zero = (east == 0) & (north == 0)
        if is_zero.any():  # it is a place like any other, if the plane's origin is in the region
            away, usual = spread(points.positions[~is_missing].kilometres())
            is_zero[~is_missing] &= away > FAR * usual
        return {NO_POSITION: is_missing, AT_ZERO: is_zero}
    is_outside = ~is_missing & ~could_be_degrees(east, north)
    is_swapped = is_outside & could_be_degrees(north, east)
    if is_outside.sum() > (~is_missing).sum() / 2:
        first = int(is_outside.argmax())
        if points.crs not in (None, WGS84):
            points.table.fail(first, f"x and y are no position in {points.crs}. Is --crs right?")
        points.table.fail(
            first,
            f"latitude {north[first]:.10g}, longitude {east[first]:.10g} is not on Earth. "
            + (
                "Are latitude and longitude swapped?"
                if is_swapped[first]
                else "If they are in metres, name the columns x and y, and pass --crs."
            ),
        )
    return {
        NO_POSITION: is_missing,
        SWAPPED: is_swapped,
        IMPOSSIBLE: is_outside & ~is_swapped,
        AT_ZERO: (east == 0) & (north == 0),
    }

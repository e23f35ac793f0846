"""The table that gives each folder its site, position and time zone."""

import logging
import re
from collections.abc import Sequence
from datetime import timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from lifeclef.common.columns import RECORDS, Vocabulary
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.queries import plain_path
from lifeclef.common.tables import Source, Table, describe, read_table, without_no_values

log = logging.getLogger(__name__)

SITE_NAMES = ("site_name", "locationName", "station", "site_id", "locationID")
DEPLOYMENTS: Vocabulary = {
    "folder": ("directory", "dir", "path", "file", "video", "deployment", "deployment_id"),
    "site": (*SITE_NAMES, "location", "locality"),
    "latitude": RECORDS["latitude"],
    "longitude": RECORDS["longitude"],
    "timezone": ("tz", "utc_offset"),
    "clock": ("clock_timezone",),
    "date": ("eventDate", "datetime"),
    "time": ("eventTime",),
    "uncertainty": ("coordinateUncertaintyInMeters", "coordinateUncertainty"),
    "country": ("countryCode",),
}
_NUMBERS = {"latitude": 90, "longitude": 180, "uncertainty": 5_000_000}  # GBIF's limits
_OFFSET = re.compile(r"(?i)(?:UTC|GMT)? ?([+-]?)(\d\d?)(?::?(\d\d)(?::00)?|([.,]\d+))?")
_MOST_OFFSET = timedelta(hours=14)


def read_deployments(source: Source) -> pd.DataFrame:
    """Read and check the table. Where it has no `folder`, the sites are the folders' names."""
    table = read_table(source, DEPLOYMENTS, [("folder", "site")])
    table.require_rows()
    key = "folder" if "folder" in table.rows else "site"
    table.refuse(table.rows[key] == "", key, "but every row needs one. '.' means all files.")
    rows = table.rows.reindex(columns=list(DEPLOYMENTS), fill_value="").apply(without_no_values)
    rows["folder"] = ["/".join(_parts(folder)) for folder in table.rows[key]]
    own_names = table.rows[key].map(plain_path).str.rstrip("/").str.replace(".*/", "", regex=True)
    rows["site"] = rows["site"].mask(rows["site"] == "", own_names.replace(".", ""))
    for column, limit in _NUMBERS.items():
        rows[column] = table.numbers(column, optional=True) if column in table.rows else np.nan
        table.refuse(rows[column].abs() > limit, column, f"outside -{limit} to {limit}.")
    for one, other in ("latitude", "longitude"), ("longitude", "latitude"):
        table.refuse(rows[one].notna() & rows[other].isna(), one, f"but there is no {other}.")
    for column in ("timezone", "clock"):
        is_bad = np.array([bool(name) and not find_zone(name) for name in rows[column]])
        table.refuse(is_bad, column, "which is neither a name like Europe/Paris nor like UTC+2.")
    _refuse_repeats(table, rows, key)
    return rows.drop_duplicates("folder").set_index("folder")


def _refuse_repeats(table: Table, rows: pd.DataFrame, key: str) -> None:
    is_rival = rows["folder"].duplicated() & ~rows.duplicated()
    table.refuse(is_rival, key, "which an earlier row describes otherwise. Give each its folder.")


@cache
def find_zone(name: str) -> tzinfo | None:
    """Read a time zone's name, or its offset from UTC.

    >>> [str(find_zone(name)) for name in ("europe/paris", "UTC-3", "+05:30", "5,75", "Mars")]
    ['Europe/Paris', 'UTC-03:00', 'UTC+05:30', 'UTC+05:45', 'None']
    """
    if match := _OFFSET.fullmatch(name.replace("\N{MINUS SIGN}", "-")):
        sign, hours, minutes, share = match.groups("")
        offset = timedelta(hours=float(hours + share.replace(",", ".")), minutes=int(minutes or 0))
        return timezone(-offset if sign == "-" else offset) if offset <= _MOST_OFFSET else None
    key = name.replace(" ", "_").casefold()
    return next((ZoneInfo(zone) for zone in _zones() if zone.casefold() == key), None)


_zones = cache(available_timezones)


def deployment_of_each(files: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Give each file the row of the nearest folder that it lies in, and NaN if there is none."""
    rows = read_deployments(source)
    known = set(rows.index)

    def nearest(parts: Sequence[str]) -> str | None:
        ends = range(len(parts), 0, -1)
        runs = ("/".join(parts[first:last]) for last in ends for first in range(last))
        return next((run for run in runs if run in known), None)

    of_folder = cache(nearest)

    def find(*names: str) -> str | None:
        for parts in filter(None, map(_parts, names)):
            own = ("/".join(parts[first:]) for first in range(len(parts)))
            if key := next((run for run in own if run in known), None) or of_folder(parts[:-1]):
                return key
        return "" if "" in known else None

    keys = pd.Series(
        list(map(find, files["deployment"], files["path"], files["name"])), dtype="str"
    )
    if len(strays := files["name"][keys.isna().to_numpy()]) == len(files):
        raise LifeclefError(
            f"No folder of {describe(source)} ({list_some(known, 3)}) holds any of the files "
            f"({list_some(strays, 2)})."
        )
    if len(strays):
        count = counted(len(strays), "file")
        log.warning("%s has no row for %s: %s.", describe(source), count, list_some(strays, 3))
    return rows.reindex(keys).assign(folder=keys.array).set_axis(files.index)


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in plain_path(path).casefold().split("/") if part.strip("."))

"""Clock readings as local times."""

import re
from collections.abc import Iterator
from datetime import timedelta, tzinfo

import numpy as np
import pandas as pd

from lifeclef.app.fieldwork.deployments import find_zone
from lifeclef.common.dates import day_readings, sure_days

_DAY_SECONDS = 86_400
_TIME = (
    r"(?i)(?:^|[T ])(?P<hour>[01]?\d|2[0-3])[:h](?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)[.,\d]*)?"
    r" ?(?P<half>[ap]m)? ?(?:(?P<utc>Z|UTC$)|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?"
)
# A share of a day, alone or after the day's number; or a date's own midnight, before its time.
_AS_SPREADSHEET = r"(?:^\d{5}| 0)[.,](\d+)$| 0?0:00(?::00)?(?= \d)"


def read_times(texts: "pd.Series[str]", needed: "pd.Series[bool] | None" = None) -> pd.DataFrame:
    """Give `local` as the clock read, whether it `has_time` of day, and its `offset` from UTC.

    Texts that are not `needed` only help to tell the order of day and month.

    >>> read_times(pd.Series(["2024-05-01T06:30:00-04:00", "13/05/2024 6:30 pm", "2024-05-02", ""]))
                    local  has_time  offset
    0 2024-05-01 06:30:00      True  -240.0
    1 2024-05-13 18:30:00      True     NaN
    2 2024-05-02 00:00:00     False     NaN
    3                 NaT     False     NaN
    """
    # A spreadsheet counts days, and gives the time as their fraction.
    dates = texts.str.replace(r"^(\d{5})[ .,].*", r"\1", regex=True)
    readings = day_readings(dates)
    if needed is not None:
        readings[~needed.to_numpy()] = np.datetime64("NaT")
    days = pd.Series(sure_days(readings), texts.index).astype("datetime64[ns]")
    parts = texts.str.strip().str.replace(_AS_SPREADSHEET, _as_clock, regex=True).str.extract(_TIME)
    numbers = parts[["hour", "minute", "second", "hours", "minutes"]].astype(float).fillna(0)
    half = parts["half"].str.lower()
    hours = numbers["hour"].where(half.isna(), numbers["hour"] % 12 + 12 * (half == "pm"))
    seconds = hours * 3600 + numbers["minute"] * 60 + numbers["second"]
    offset = (numbers["hours"] * 60 + numbers["minutes"]) * np.where(parts["sign"] == "-", -1, 1)
    return pd.DataFrame(
        {
            "local": days + pd.to_timedelta(seconds, unit="s"),
            "has_time": parts["hour"].notna() & days.notna(),
            "offset": offset.where(parts["sign"].notna() | parts["utc"].notna()),
        }
    )


def _as_clock(match: re.Match[str]) -> str:
    if not match[1]:
        return ""
    seconds = min(round(float(f".{match[1]}") * _DAY_SECONDS), _DAY_SECONDS - 1)
    return f" {timedelta(seconds=seconds)}"


def localise(
    times: pd.DataFrame, zones: "pd.Series[str]", clocks: "pd.Series[str]"
) -> pd.DataFrame:
    """Turn readings into the time of `zones`.

    A reading without an offset is in the zone of its `clocks`, or else is local already.
    """
    times = times.copy()
    is_bare = times["has_time"] & times["offset"].isna()
    for zone, rows in _by_zone(clocks.mask(clocks == "", zones)[is_bare]):
        read = times.loc[rows, "local"]
        # A recorder does not know of summer time, and may read an hour that the zone skips.
        zoned = read.dt.tz_localize(zone, np.ones(len(read), bool), pd.Timedelta(hours=-1))
        times.loc[rows, "offset"] = _offsets(zoned)
    for zone, rows in _by_zone(zones[times["has_time"]]):
        own = times.loc[rows]
        utc = (own["local"] - pd.to_timedelta(own["offset"], unit="min")).dt.tz_localize("UTC")
        zoned = utc.dt.tz_convert(zone)
        times.loc[rows, "local"] = zoned.dt.tz_localize(None)
        times.loc[rows, "offset"] = _offsets(zoned)
    return times


def _by_zone(names: "pd.Series[str]") -> Iterator[tuple[tzinfo, pd.Index]]:
    for name, rows in names.groupby(names).groups.items():
        if name and (zone := find_zone(str(name))):
            yield zone, rows


def _offsets(zoned: pd.Series) -> "pd.Series[float]":
    ahead = zoned.dt.tz_localize(None) - zoned.dt.tz_convert(None)
    minutes: pd.Series[float] = ahead.dt.total_seconds() / 60
    return minutes


def as_iso(rows: pd.DataFrame) -> "pd.Series[str]":
    """Write local times as ISO 8601, as exactly as they are known.

    >>> as_iso(read_times(pd.Series(["2024-05-01 6:30 -0330", "2024-05-02", ""]))).tolist()
    ['2024-05-01T06:30:00-03:30', '2024-05-02', '']
    """
    whole = pd.Series(np.datetime_as_string(rows["local"].to_numpy(), "s"), rows.index, "str")
    zones = {
        minutes: "{}{:02}:{:02}".format("-" if minutes < 0 else "+", *divmod(abs(int(minutes)), 60))
        for minutes in rows["offset"].dropna().unique()
    }
    timed = whole + rows["offset"].map(zones).astype("str").fillna("")
    return timed.where(rows["has_time"], whole.str[:10]).where(rows["local"].notna(), "")


def split_by_hour(files: pd.DataFrame) -> pd.DataFrame:
    """Give a row for each local `hour` that a dated file reaches into, with its `minutes` there.

    `file` is the file's position. One whose time or length is unknown stays whole.
    """
    files = files.assign(file=np.arange(len(files)))[files["local"].notna()]
    first = files["local"].dt.floor("h")
    begin = (files["local"] - first).dt.total_seconds()
    end = (begin + files["seconds"]).where(files["has_time"])
    counts = np.ceil(end.fillna(1) / 3600).clip(lower=1).astype(int)
    parts = files[["file", "site", "has_time", "seconds"]].assign(hour=first, begin=begin, end=end)
    parts = parts.loc[parts.index.repeat(counts)]
    passed = parts.groupby("file").cumcount().to_numpy() * 3600
    seconds = np.minimum(parts["end"], passed + 3600) - np.maximum(parts["begin"], passed)
    return (
        pd.DataFrame(parts[["file", "site", "has_time"]])
        .assign(
            hour=parts["hour"] + pd.to_timedelta(passed, unit="s").to_numpy(),
            minutes=np.where(parts["has_time"], seconds, parts["seconds"]) / 60,
        )
        .reset_index(drop=True)
    )

"""Where and when each analysed file was made, and how long it is, from all that is known."""

import posixpath
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.app.fieldwork.deployments import DEPLOYMENTS, SITE_NAMES, deployment_of_each
from lifeclef.app.fieldwork.provenance import Maker
from lifeclef.app.fieldwork.times import localise, read_times
from lifeclef.bird.clock import UNSET, read_clock
from lifeclef.common import media
from lifeclef.common.annotations import files_table
from lifeclef.common.columns import RECORDS, find_columns
from lifeclef.common.media_search import records_named
from lifeclef.common.names import fold
from lifeclef.common.queries import plain_path
from lifeclef.common.shots import with_exif
from lifeclef.common.sightings import NAME_COLUMN, Sightings
from lifeclef.common.tables import Source, read_header, read_table

POSITION = ["latitude", "longitude"]
# `locality` is a site that the user named; `site` may be only a folder. `offset` is in minutes.
SITUATION = [
    *("site", "locality", *POSITION, "uncertainty", "country", "local", "has_time", "offset"),
]
_TEXT = ["site", "date", "stamp", "deployment", "clock"]


def situate(found: Sightings, deployments: Source | None, maker: Maker) -> pd.DataFrame:
    """Add `SITUATION`, `seconds`, `deployment` and `is_local` (has a time zone) to the files.

    What DATA says of a file comes first, then the file itself, and then its deployment.
    """
    known = _in_data(found, maker).combine_first(_in_files_table(found))
    files = found.files.join(known.reindex(columns=[*_TEXT, *POSITION, "into"]), on="name")
    files = files.astype(dict.fromkeys(_TEXT, "str")).fillna(dict.fromkeys(_TEXT, ""))
    files = _with_own_tags(files.reset_index(drop=True))
    if found.kind == "boxes":
        files["deployment"] = files["deployment"].mask(files["deployment"] == "", files["name"])
    given = pd.DataFrame(index=files.index, columns=list(DEPLOYMENTS))
    if deployments is not None:
        given = deployment_of_each(files, deployments)
    text = given.drop(columns=[*POSITION, "uncertainty"]).astype("str").fillna("")
    is_unplaced = files[POSITION].isna().any(axis="columns")
    files[POSITION] = files[POSITION].mask(is_unplaced, given[POSITION], axis=0).astype(float)
    locality = text["site"].mask(text["site"] == "", files["site"])
    return files.assign(
        site=locality if (locality != "").any() else _folders(files["name"], found),
        locality=locality,
        uncertainty=given["uncertainty"].astype(float).where(is_unplaced),
        country=text["country"],
        seconds=_seconds(files),
        is_local=text["timezone"] != "",
    ).join(localise(_readings(files, text), text["timezone"], text["clock"]))


def _in_files_table(found: Sightings) -> pd.DataFrame:
    """`detect` lists each recording's time, and each video's place in its deployment."""
    key = NAME_COLUMN[found.kind]
    if found.kind == "rankings":
        return pd.DataFrame()
    if not (found.source and (path := files_table(found.source)).is_file()):
        return found.table.drop_duplicates(key).set_index(key).filter(["deployment"])
    table = read_table(path, {key: (), "stamp": ("time",), "into": ("start",)}, [(key,)])
    rows = table.rows.filter([key, *_TEXT]).replace("", None)
    if "into" in table.rows:
        rows["into"] = table.numbers("into", optional=True)
    return rows.drop_duplicates(key).set_index(key)


def _in_data(found: Sightings, maker: Maker) -> pd.DataFrame:
    names, known = found.files["name"].tolist(), pd.DataFrame()
    is_pathless = (found.files["path"] == "").all() and found.kind == "rankings"
    for source in found.data:
        is_folder = not isinstance(source, pd.DataFrame) and Path(source).is_dir()
        if maker.task == "geo" or (is_pathless and not is_folder and _lists_points(source)):
            records = _points(source)
        elif is_folder and found.kind == "boxes":
            continue  # the XML files beside videos are annotations
        else:
            records = records_named(names, source)
        known = known.combine_first(_stated(records))
    return known


def _lists_points(source: Source) -> bool:
    suffix = "" if isinstance(source, pd.DataFrame) else Path(source).suffix.lower()
    if suffix in media.MEDIA or suffix == ".zip":
        return suffix == ".zip"
    return "path" not in find_columns(read_header(source, RECORDS), RECORDS)


def _points(source: Source) -> pd.DataFrame:
    from lifeclef.geo.points import read_points

    points = read_points(source)
    east, north = points.positions.pair
    is_on_globe = points.positions.on_globe & (np.abs(east) <= 180) & (np.abs(north) <= 90)
    east, north = np.where(is_on_globe & ((east != 0) | (north != 0)), [east, north], np.nan)
    rows = points.rows.assign(latitude=north, longitude=east, date=points.dates())
    return rows.drop_duplicates("id").set_index("id")


def _stated(records: pd.DataFrame) -> pd.DataFrame:
    header = list(map(str, records.columns))
    found = find_columns(header, {"site": SITE_NAMES, "time": ("eventTime",)})
    others = {name: records[header[first]] for name, (first, *_) in found.items()}
    date = records["date"].mask(
        records["date"] != "", records["date"] + " " + others.get("time", "")
    )
    stated = records[POSITION].assign(date=date.str.strip(), site=others.get("site", ""))
    return stated.replace("", None)


def _with_own_tags(files: pd.DataFrame) -> pd.DataFrame:
    """Fill in positions and `stamp`, the file's own time, where `detect` has not read it."""
    tagged = with_exif(files.assign(date=files["stamp"]))
    files = files.assign(stamp=tagged["date"], **{name: tagged[name] for name in POSITION})
    unread = files[(files["stamp"] == "") & (files["clock"] != UNSET)]
    places = unread["path"].mask(unread["path"] == "", unread["name"].map(plain_path))
    files.loc[unread.index, "stamp"] = [read_clock(Path(place)).at(0) for place in places]
    return files


def _readings(files: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
    """Give the time at which the analysed part of each file begins."""
    listed, stamped = read_times(files["date"]), read_times(files["stamp"])
    # DATA may give only the day. A clock that agrees with it, but for its zone, adds the time.
    agrees = (stamped["local"].dt.normalize() - listed["local"]).abs() <= pd.Timedelta(days=1)
    own = _either(listed, stamped, listed["local"].isna() | (agrees & ~listed["has_time"]))
    texts = (given["date"] + " " + given["time"]).where(given["date"] != "", "")
    stated = read_times(texts, needed=own["local"].isna())
    # One time of day cannot be that of several recordings, unless they are one camera's chapters.
    takes = files["deployment"].mask(files["deployment"] == "", files["name"])
    is_shared = takes.groupby(given["folder"]).transform("nunique") > 1
    stated["local"] = stated["local"].mask(is_shared, stated["local"].dt.normalize())
    stated["has_time"] &= ~is_shared
    measures = files.reindex(columns=["first", "fps", "into"]).astype(float)
    skipped = measures["first"] / measures["fps"]
    for times, seconds in (own, skipped), (stated, measures["into"].fillna(skipped)):
        times["local"] += pd.to_timedelta(seconds.fillna(0) * times["has_time"], unit="s")
    return _either(own, stated, own["local"].isna())


def _either(
    first: pd.DataFrame, second: pd.DataFrame, takes_second: "pd.Series[bool]"
) -> pd.DataFrame:
    return pd.concat([first[~takes_second], second[takes_second]]).sort_index()


def _folders(names: "pd.Series[str]", found: Sightings) -> "pd.Series[str]":
    """Take the folders at which the files part for sites, unless those are species."""
    folders = [plain_path(name).split("/")[:-1] for name in names]
    shared = len(posixpath.commonprefix(folders))
    sites = [(own[shared:] or own[-1:] or [""])[0] for own in folders]
    species = set(map(fold, found.table["species"].unique())) - {""}
    are_species = not species.isdisjoint(map(fold, set(sites)))
    return pd.Series("" if are_species else sites, names.index, "str")


def _seconds(files: pd.DataFrame) -> "pd.Series[float]":
    measures = files.reindex(columns=["duration", "frames", "step", "fps"]).astype(float)
    filmed = measures["frames"] * measures["step"].fillna(1) / measures["fps"]
    seconds = measures["duration"].fillna(filmed)
    lengths = files["path"][seconds.isna()].map(_length).astype(float)
    return seconds.fillna(lengths)


def _length(path: str) -> float:
    if media.split_suffix(path)[1] in media.SOUNDS:
        import soundfile

        with suppress(OSError, soundfile.LibsndfileError):
            return float(soundfile.info(path).duration)
    return np.nan

"""Which records must stay together, so that no score is inflated by a leak."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common import media
from lifeclef.common.arrays import Array, Ints
from lifeclef.common.dates import using_days
from lifeclef.common.names import fold
from lifeclef.common.shots import EXIF_CAMERA, EXIF_TAKEN

NO_LINK = -1
_BURST_GAP = pd.Timedelta(minutes=10)  # time enough to walk round a tree


def group_observations(records: pd.DataFrame, *, read_files: bool = True) -> Ints:
    """Number the records' observations from 0: records that any link joins are one.

    Inferred links use the label, so these numbers serve splits and intervals, never predictions.
    """
    return join_links(find_links(records, read_files=read_files).values())


def find_links(records: pd.DataFrame, *, read_files: bool = True) -> dict[str, Ints]:
    """Give each kind of link as a code for each record: equal codes are linked, except NO_LINK."""
    return {
        "file": _same_content(records["path"]) if read_files else same_text(records["path"]),
        "media": same_text(records["media_id"]),
        "observation": same_text(records["observation"]),
        "day": _same_day(records),
        "burst": _same_burst(records),
    }


def join_links(links: Iterable[Ints]) -> Ints:
    """Number the sets of records that are linked, directly or through others.

    >>> join_links([np.array([0, 0, -1, -1]), np.array([-1, 5, 5, -1])])
    array([0, 0, 0, 1])
    """
    links = list(links)
    groups = np.arange(len(links[0]))
    while True:
        before = groups.copy()
        for codes in links:
            linked = codes != NO_LINK
            lowest = np.full(codes.max(initial=0) + 1, len(groups))
            np.minimum.at(lowest, codes[linked], groups[linked])
            groups[linked] = lowest[codes[linked]]
        groups = groups[groups]
        if np.array_equal(groups, before):
            return np.unique(groups, return_inverse=True)[1]


def same_text(column: "pd.Series[str]") -> Ints:
    """Link the records with equal text. Empty text links nothing."""
    return pd.factorize(column.mask(column == ""))[0]


def same_author(records: pd.DataFrame) -> Ints:
    """Link each author's records, however the name is cased or spaced."""
    authors = records["author"]
    return same_text(authors.map({name: fold(name) for name in authors.unique()}))


def _same_day(records: pd.DataFrame) -> Ints:
    """Link one author's records of one species on one day; being undated is one more day."""
    authors = same_author(records)
    if (authors == NO_LINK).all():
        return authors
    has_id = (records["observation"] != "").to_numpy()
    is_sound = np.array([media.split_suffix(path)[1] in media.SOUNDS for path in records["path"]])

    def link(days: Array) -> Ints:
        keys = records[["species"]].assign(author=authors, day=days.astype(np.int64))
        codes = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
        # Stated ids tell one day's plants apart. LifeCLEF's rule for sound has no such exception.
        needs_link = (authors != NO_LINK) & (~has_id | (is_sound & ~np.isnat(days)))
        return np.where(np.isin(codes, codes[needs_link]), codes, NO_LINK)

    return using_days(records["date"].where(authors != NO_LINK, ""), link)


def _same_burst(records: pd.DataFrame) -> Ints:
    """Link one camera's shots of one species that follow each other within minutes."""
    codes = np.full(len(records), NO_LINK)
    if EXIF_TAKEN in records:
        shots = records.reset_index(drop=True)
        shots = shots.assign(**{EXIF_TAKEN: pd.to_datetime(shots[EXIF_TAKEN])}).dropna(
            subset=EXIF_TAKEN
        )
        shots = shots.sort_values(["species", EXIF_CAMERA, EXIF_TAKEN])
        series = shots.groupby(["species", EXIF_CAMERA])[EXIF_TAKEN]
        codes[shots.index] = np.cumsum(~(series.diff() <= _BURST_GAP))
    return np.where(np.isin(codes, codes[records["observation"] == ""]), codes, NO_LINK)


def _same_content(paths: "pd.Series[str]") -> Ints:
    """Link copies. Only files that share their size with another are read."""
    by_size = defaultdict(list)
    for path in filter(None, paths.unique()):
        with suppress(OSError):  # whoever decodes the file reports it
            by_size[Path(path).stat().st_size].append(path)
    identity = {path: path for path in paths}
    for size, same_size in by_size.items():
        for path in same_size if size and len(same_size) > 1 else ():
            with suppress(OSError), Path(path).open("rb") as file:
                identity[path] = hashlib.file_digest(file, "sha256").hexdigest()
    return same_text(paths.map(identity))

"""Finding on disk the files that a table names by their relative paths."""

import os
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from lifeclef.common import media
from lifeclef.common.columns import TRUTH
from lifeclef.common.errors import LifeclefError
from lifeclef.common.queries import NO_MATCH, NoSharedQueryError, match_queries
from lifeclef.common.records import read_records, records_from_table
from lifeclef.common.tables import Source, Table, read_table

_SAMPLE = 20  # names, by which a folder is recognised
_FILES = media.MEDIA | media.VIDEOS


def find_paths(names: Sequence[str], data: Sequence[Source], near: Path) -> list[str]:
    """Give each name's absolute path, or "" if it is not found.

    Names are sought in `data`. Without any, they are sought in `near` and in the working folder,
    or else in the one folder just below those that holds them.
    """
    paths = dict.fromkeys(names, "")
    for source in data or _likely_folder(names, near):
        if lacking := [name for name, path in paths.items() if not path]:
            paths |= _paths_in(source, lacking)
    return [paths[name] for name in names]


def records_named(names: Sequence[str], source: Source) -> pd.DataFrame:
    """Give the first record of DATA that each name means, indexed by the names that mean one."""
    records = _read(source)
    run = pd.DataFrame({"query": names}).astype(pd.CategoricalDtype(pd.Index(names)))
    try:
        found = match_queries(run, records)
    except NoSharedQueryError:
        return records.iloc[:0]
    first = pd.Series(range(len(records)), found.of_record).groupby(level=0).first()
    is_found = found.of_query != NO_MATCH
    named = records.take(first.reindex(found.of_query[is_found]).tolist())
    return named.set_axis(pd.Index(names)[is_found])


def _read(source: Source) -> pd.DataFrame:
    if not isinstance(source, pd.DataFrame):
        if Path(source).suffix.lower() in media.VIDEOS:
            return read_records(pd.DataFrame({"path": [str(source)], "query": Path(source).name}))
        if Path(source).is_dir() or Path(source).suffix.lower() in media.MEDIA:
            return read_records(source, _FILES)
    table = read_table(source, TRUTH, [])
    column = next((name for name in ("query", "path", "id") if name in table.rows), None)
    rows = table.rows.assign(query=table.rows[column] if column else "")
    folder = Path.cwd() if isinstance(source, pd.DataFrame) else Path(source).absolute().parent
    return records_from_table(Table(rows, table.source), folder, strict=False)


def _paths_in(source: Source, names: list[str]) -> dict[str, str]:
    if not isinstance(source, pd.DataFrame):
        place = Path(source).absolute()
        if not place.exists():
            raise LifeclefError(f"{source} does not exist.")
        if place.is_dir() and (paths := _below(place, names)):
            return paths
        if place.name in names:  # a single file, or a folder of frames
            return {place.name: str(place)}
        if place.suffix.lower() in _FILES:
            return {}
    stated = records_named(names, source)["path"]
    return {str(name): path for name, path in stated.items() if posixpath.exists(path)}


def _below(folder: Path, names: Sequence[str]) -> dict[str, str]:
    """For many names, listing each folder once is far quicker than asking for each file."""
    listed: dict[str, set[str]] = {}
    paths, top = {}, os.path.join(folder, "")  # noqa: PTH118
    locate = media.locator(folder)
    for name in names:
        parent, _, file = name.rpartition("/")
        if parent not in listed:
            is_below = len(names) > 2 * _SAMPLE and not Path(name).anchor
            listed[parent] = _files_in(folder / parent) if is_below else set()
        if file in listed[parent]:
            paths[name] = top + name
        elif posixpath.exists(path := locate(name)):
            paths[name] = path
    return paths


def _files_in(folder: Path) -> set[str]:
    with suppress(OSError, ValueError), os.scandir(folder) as entries:
        return {entry.name for entry in entries if entry.is_file()}
    return set()


def _likely_folder(names: Sequence[str], near: Path) -> list[Path]:
    """Two recorders' folders may hold the same names: then neither is taken."""
    sample = names[:: max(1, len(names) // _SAMPLE)]
    tops = list(dict.fromkeys((near.resolve(), Path.cwd())))
    for top in tops:
        if _below(top, sample):
            return [top]
    for top in tops:
        with suppress(OSError):
            places = (place for place in top.iterdir() if media.is_data(place.name))
            holders = [place for place in places if place.is_dir() and _below(place, sample)]
            if holders:
                return holders if len(holders) == 1 else []
    return []

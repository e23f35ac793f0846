"""Reading a file or a folder of annotations, and pairing each with its recording."""

import logging
import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lifeclef.common import media
from lifeclef.common.annotations import UNNAMED, Annotations, files_table, with_analysed_files
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.file_names import match_files
from lifeclef.common.limits import LimitError
from lifeclef.common.names import usual_spellings
from lifeclef.common.shelf import Shelf, find_nearby, from_root, named_after, stem_of
from lifeclef.common.tables import (
    MissingColumnError,
    Source,
    describe,
    recode,
)

log = logging.getLogger(__name__)

Parser = Callable[[Source], Annotations]
# Gives the recording that an annotation file means by a name, among the names that it uses.
Namer = Callable[[str, str, Collection[str]], str]


class Part(NamedTuple):
    """What some of a folder's files hold, under the names that the recordings have there."""

    files: Sequence[str]
    found: Annotations


@dataclass(frozen=True)
class Kind:
    """Sound events, or boxes."""

    formats: str  # for messages
    suffixes: Collection[str]  # of annotation files
    parser_of: Callable[[Source], Parser | None]  # from a look at the file's beginning
    parse_table: Parser  # explains what a table of no known format lacks
    recordings_among: Callable[[list[str]], list[str]]
    parse_together: Callable[[Path, Sequence[str], Namer], Iterable[Part]] = lambda *_: ()


def holds_annotations(source: Source, kind: Kind) -> bool:
    """See, without reading it all, whether a source has annotations of a kind."""
    if isinstance(source, pd.DataFrame):
        return kind.parser_of(source) is not None
    path = Path(source)
    if path.is_dir():
        files = _candidates(path, list(media.list_files(path)), kind)
        return any(_parser_of_file(path / file, kind) for file in files)
    return path.is_file() and _parser_of_file(path, kind) is not None


def read_annotations(source: Source, kind: Kind) -> Annotations:
    """Read a file, a folder of them or a data frame, and find each recording."""
    if isinstance(source, pd.DataFrame) or not Path(source).is_dir():
        found = _read_one(source, kind)
    else:
        found = _read_folder(Path(source).absolute(), kind)
    key, files = found.key, found.files.drop_duplicates(found.key, ignore_index=True)
    species = found.rows["species"]
    rows = found.rows.assign(
        species=recode(species, usual_spellings(species.value_counts(sort=False).to_dict()), "str"),
        path=recode(found.rows[key], files.set_index(key)["path"], "str"),
    )
    listed = found.listed.drop_duplicates(ignore_index=True)
    return replace(found, rows=rows.reset_index(drop=True), files=files, listed=listed)


def _read_one(source: Source, kind: Kind) -> Annotations:
    if not isinstance(source, pd.DataFrame) and not Path(source).exists():
        raise LifeclefError(f"{source} does not exist.")
    found = _parse(source, kind)
    if isinstance(source, pd.DataFrame):
        if UNNAMED in found.names:
            raise LifeclefError(f"{describe(source)} has no column '{found.key}'.")
        return _with_paths(found, _on_disk(found.names, Path.cwd()))
    path = Path(source).absolute()
    if files_table(path).is_file() and UNNAMED not in found.names:
        found = with_analysed_files(found, files_table(path))
    stated = dict(zip(found.names, found.files.get("path", found.names), strict=True))
    on_disk = _on_disk({*stated, *stated.values()}, path.parent)
    paths = {name: on_disk[place] or on_disk[name] for name, place in stated.items()}
    if not all(paths.values()) and not found.lists_empty_files:
        near = (*path.parent.glob("*"), *path.parent.glob("*/*"))  # Kaggle's are one folder down
        parts = (file.relative_to(path.parent).parts for file in near)
        names = ["/".join(name) for name in parts if all(map(media.is_data, name))]
        for name, nearby in find_nearby(path.name, found, kind.recordings_among(names)):
            paths[name] = paths[name] or str(path.parent / nearby)
    if UNNAMED in paths:
        name = Path(paths[UNNAMED]).name or named_after(path.name)
        found, paths = found.renamed({UNNAMED: name}), {name: paths[UNNAMED]}
    return _with_paths(found, paths)


def _parse(source: Source, kind: Kind) -> Annotations:
    try:
        return (kind.parser_of(source) or kind.parse_table)(source)
    except MissingColumnError as error:
        raise LifeclefError(f"{error} Annotations are {kind.formats}.") from error


def _read_folder(folder: Path, kind: Kind) -> Annotations:
    names = list(media.list_files(folder))
    recordings = kind.recordings_among(names)
    shelf = Shelf(recordings)
    parts = _parse_files(folder, list(_candidates(folder, names, kind)), kind, shelf)
    read = {file for part in parts for file in part.files}
    unread = [
        name
        for name in names
        if media.split_suffix(name)[1] in kind.suffixes and name not in read and shelf.beside(name)
    ]
    if unread:
        log.warning("%s: not annotations that lifeclef knows: %s.", folder, list_some(unread))
    if not parts:
        raise LifeclefError(f"{folder} holds no annotations: {kind.formats}.")
    scored = sorted(file for part in parts if part.found.is_scored for file in part.files)
    if scored and any(len(found.rows) and not found.is_scored for _, found in parts):
        log.warning("%s: left out a model's detections: %s.", folder, list_some(scored))
        parts = [part for part in parts if not part.found.is_scored]
    found = _joined(parts, names)
    # Annotations may have a folder of their own, but one recorder's never go to another's files.
    named, places = dict.fromkeys(found.names), set(map(posixpath.dirname, recordings))
    strays = [name for name in named if name not in shelf]
    strays = [name for name in strays if posixpath.dirname(name) not in places - {""}]
    spare = [name for name in recordings if name not in named]
    homes = match_files(strays, spare, are_ids=found.lists_windows)
    found = found.renamed({name: homes.get(name, name) for name in named})
    if bare := sorted(set(recordings) - set(found.names)):
        count = counted(len(bare), "recording")
        log.info("%s: no annotations for %s (%s).", folder, count, list_some(bare, 3))
    return _with_paths(found, _on_disk(found.names, folder))


def _parse_files(folder: Path, files: list[str], kind: Kind, shelf: Shelf) -> list[Part]:
    def name_of(file: str, name: str, among: Collection[str]) -> str:
        return shelf.beside(file, name, among) or from_root(file, name)

    parts = list(kind.parse_together(folder, files, name_of))
    done = {file for part in parts for file in part.files}
    for file in files:
        if file not in done and (parse := _parser_of_file(folder / file, kind)):
            found = parse(folder / file)
            names = found.names
            parts.append(Part([file], found.renamed({n: name_of(file, n, names) for n in names})))
    return parts


def _candidates(folder: Path, names: list[str], kind: Kind) -> Iterator[str]:
    """Give the files that may hold annotations. Our own detections are never taken for truth."""
    present, stems = set(names), set(map(stem_of, kind.recordings_among(names)))
    for name in names:
        stem, suffix = media.split_suffix(name)
        if suffix not in kind.suffixes or f"{stem}.files.csv" in present:
            continue
        is_stray = bool(stems) and stem_of(named_after(name)) not in stems
        if is_stray and not (folder / name).stat().st_size:
            continue  # only its name could make it the labels of a silent recording
        yield name


def _parser_of_file(path: Path, kind: Kind) -> Parser | None:
    try:
        return kind.parser_of(path)
    except LimitError:
        raise
    except LifeclefError:  # it is not text
        return None


def _on_disk(names: Collection[str], folder: Path) -> dict[str, str]:
    paths = zip(names, map(media.locator(folder), names), strict=True)
    return {name: path if name and posixpath.exists(path) else "" for name, path in paths}


def _with_paths(found: Annotations, paths: dict[str, str]) -> Annotations:
    files = found.files.assign(path=found.files[found.key].map(paths).astype("str"))
    return replace(found, files=files)


def _joined(parts: list[Part], order: list[str]) -> Annotations:
    """Join the parts in the `order` of their files. Files that were read together name one each."""
    place_of = {file: place for place, file in enumerate(order)}

    def in_order(table_of: Callable[[Annotations], pd.DataFrame]) -> pd.DataFrame:
        tables, places = [table_of(part.found) for part in parts], list[int]()
        for (files, found), table in zip(parts, tables, strict=True):
            own = dict(zip(found.names, cycle(map(place_of.__getitem__, files))))
            places += map(own.__getitem__, table[found.key].tolist())
        joined = pd.concat(tables, ignore_index=True).take(np.argsort(places, kind="stable"))
        return joined.reset_index(drop=True)

    rows, files, listed = (in_order(attrgetter(name)) for name in ("rows", "files", "listed"))
    return Annotations(rows.fillna(dict.fromkeys(rows.select_dtypes("str"), "")), files, listed)

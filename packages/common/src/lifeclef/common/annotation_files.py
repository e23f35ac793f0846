"""Reading a file or a folder of annotations, and pairing each with its recording."""

import logging
import posixpath
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from lifeclef.common import media
from lifeclef.common.annotations import UNNAMED, Annotations, files_table, with_analysed_files
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.file_names import match_files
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


@dataclass(frozen=True)
class Kind:
    """Sound events, or boxes."""

    formats: str  # for messages
    suffixes: Collection[str]  # of annotation files
    parser_of: Callable[[Source], Parser | None]  # from a look at the file's beginning
    parse_table: Parser  # explains what a table of no known format lacks
    recordings_among: Callable[[list[str]], list[str]]


def holds_annotations(source: Source, kind: Kind) -> bool:
    """See, without reading it all, whether a source has annotations of a kind."""
    if isinstance(source, pd.DataFrame):
        return kind.parser_of(source) is not None
    path = Path(source)
    if path.is_dir():
        names = list(media.list_files(path))
        return next(_annotation_files(path, names, kind), None) is not None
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
        return _with_paths(found, {name: _on_disk(name, Path.cwd()) for name in found.names})
    path = Path(source).absolute()
    if files_table(path).is_file() and UNNAMED not in found.names:
        found = with_analysed_files(found, files_table(path))
    stated = zip(found.names, found.files.get("path", found.names), strict=True)
    paths = {n: _on_disk(place, path.parent) or _on_disk(n, path.parent) for n, place in stated}
    if (
        not all(paths.values()) and not found.lists_empty_files
    ):  # Kaggle keeps its recordings one folder down
        near = (*path.parent.glob("*"), *path.parent.glob("*/*"))
        names = [file.relative_to(path.parent).as_posix() for file in near]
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
    parts = {}
    for file, parse in _annotation_files(folder, names, kind):
        part = parse(folder / file)
        parts[file] = part.renamed(
            {n: shelf.beside(file, n, part.names) or from_root(file, n) for n in part.names}
        )
    unread = [
        name
        for name in names
        if media.split_suffix(name)[1] in kind.suffixes and name not in parts and shelf.beside(name)
    ]
    if unread:
        log.warning("%s: not annotations that lifeclef knows: %s.", folder, list_some(unread))
    if not parts:
        raise LifeclefError(f"{folder} holds no annotations: {kind.formats}.")
    scored = [file for file, part in parts.items() if part.is_scored]
    if scored and any(len(part.rows) and not part.is_scored for part in parts.values()):
        log.warning("%s: left out a model's detections: %s.", folder, list_some(scored))
        parts = {file: part for file, part in parts.items() if not part.is_scored}
    found = _joined(list(parts.values()))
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
    return _with_paths(found, {name: _on_disk(name, folder) for name in found.names})


def _annotation_files(folder: Path, names: list[str], kind: Kind) -> Iterator[tuple[str, Parser]]:
    """Give the files that hold annotations. Our own detections are never taken for truth."""
    present, stems = set(names), set(map(stem_of, kind.recordings_among(names)))
    for name in names:
        stem, suffix = media.split_suffix(name)
        if suffix not in kind.suffixes or f"{stem}.files.csv" in present:
            continue
        is_stray = bool(stems) and stem_of(named_after(name)) not in stems
        if is_stray and not (folder / name).stat().st_size:
            continue  # only its name could make it the labels of a silent recording
        if parse := _parser_of_file(folder / name, kind):
            yield name, parse


def _parser_of_file(path: Path, kind: Kind) -> Parser | None:
    try:
        return kind.parser_of(path)
    except LifeclefError:  # it is not text
        return None


def _on_disk(name: str, folder: Path) -> str:
    path = media.locate(name, folder)
    return path if name and posixpath.exists(path) else ""


def _with_paths(found: Annotations, paths: dict[str, str]) -> Annotations:
    files = found.files.assign(path=found.files[found.key].map(paths).astype("str"))
    return replace(found, files=files)


def _joined(parts: list[Annotations]) -> Annotations:
    rows = pd.concat([part.rows for part in parts], ignore_index=True)
    rows = rows.fillna(dict.fromkeys(rows.select_dtypes("str"), ""))
    files = pd.concat([part.files for part in parts], ignore_index=True)
    return Annotations(rows, files, pd.concat([part.listed for part in parts], ignore_index=True))

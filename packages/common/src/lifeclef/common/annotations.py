"""What sound events and boxes share: finding annotation files, and the recordings they describe.

Detections are read as annotations that have a probability. A recording is a sound file, a video
or a folder of frames.
"""

import logging
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from lifeclef.common import media
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.file_names import is_absolute, match_files, without_suffix
from lifeclef.common.names import usual_spellings
from lifeclef.common.queries import plain_path
from lifeclef.common.tables import PathLike, Source, describe, read_table, recode

log = logging.getLogger(__name__)

UNNAMED = ""  # the recording of a file that leaves it to its own name to say which
_MEASURES = ("duration", "width", "height", "frames", "fps", "first", "last", "step")
# What Raven, BirdNET and others put between the recording's name and the extension.
_TOOL_MARK = re.compile(
    r"\.(table\.\d+\b.*|birdnet\..*|selections|audacity|labels|raven|coco|viame)$", re.IGNORECASE
)


@dataclass(frozen=True)
class Annotations:
    """Events or boxes. The first column of each table names the recording."""

    rows: pd.DataFrame
    files: pd.DataFrame  # every annotated recording, even an empty one; `path` is "" if not found
    listed: pd.DataFrame  # the spans or frames that were looked at: the rest is unknown, not empty
    lists_empty_files: bool = False  # a table of all analysed files came with them

    @property
    def key(self) -> str:
        """The column that names the recording: `file` or `video`."""
        return str(self.files.columns[0])

    @property
    def names(self) -> list[str]:
        return self.files[self.key].tolist()

    @property
    def is_scored(self) -> bool:
        """Whether a model wrote them."""
        return "probability" in self.rows

    def renamed(self, names: dict[str, str]) -> "Annotations":
        """Give the recordings new names, and drop those that get none."""

        def rename(table: pd.DataFrame) -> pd.DataFrame:
            new = recode(table[self.key], names, "str")
            return table.assign(**{self.key: new})[new.notna()]

        return replace(
            self, rows=rename(self.rows), files=rename(self.files), listed=rename(self.listed)
        )

    def share_out(self, lines: Sequence[str]) -> dict[str, str]:
        """Join lines, one for each row, into a text for each recording."""
        texts: dict[str, list[str]] = {name: [] for name in self.names}
        for name, line in zip(self.rows[self.key].tolist(), lines, strict=True):
            texts[name].append(line + "\n")
        return {name: "".join(its) for name, its in texts.items()}


Parser = Callable[[Source], Annotations]


@dataclass(frozen=True)
class Kind:
    """Sound events, or boxes."""

    formats: str  # for messages
    suffixes: Collection[str]  # of annotation files
    parser_of: Callable[[Source], Parser | None]  # from a look at the file's beginning
    parse_table: Parser  # explains what a table of no known format lacks
    recordings_among: Callable[[list[str]], list[str]]


def files_table(detections: PathLike) -> Path:
    """Name the table of all analysed files, which lies beside a table of detections.

    >>> files_table("may.csv").name
    'may.files.csv'
    """
    return Path(detections).with_suffix(".files.csv")


def holds(source: Source, kind: Kind) -> bool:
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
    found = (kind.parser_of(source) or kind.parse_table)(source)
    if isinstance(source, pd.DataFrame):
        if UNNAMED in found.names:
            raise LifeclefError(f"{describe(source)} has no column '{found.key}'.")
        return _with_paths(found, {name: _on_disk(name, Path.cwd()) for name in found.names})
    path = Path(source).absolute()
    if files_table(path).is_file() and UNNAMED not in found.names:
        found = with_analysed_files(found, files_table(path))
    paths = {name: _on_disk(name, path.parent) for name in found.names}
    if not all(paths.values()):  # Kaggle keeps its recordings one folder down
        near = (*path.parent.glob("*"), *path.parent.glob("*/*"))
        names = [file.relative_to(path.parent).as_posix() for file in near]
        for name, nearby in _find_nearby(path.name, found.names, kind.recordings_among(names)):
            paths[name] = paths[name] or str(path.parent / nearby)
    if UNNAMED in paths:
        name = Path(paths[UNNAMED]).name or _named_after(path.name)
        found, paths = found.renamed({UNNAMED: name}), {name: paths[UNNAMED]}
    return _with_paths(found, paths)


def _find_nearby(file: str, names: list[str], recordings: list[str]) -> Iterator[tuple[str, str]]:
    """Pair the names in one annotation file with the recordings beside it, or one folder down."""
    shelf = _Shelf(recordings)
    beside = {name: shelf.beside(file, name, names) for name in names}
    yield from ((name, recording) for name, recording in beside.items() if recording)
    lost = {name or _named_after(file): name for name in names if not beside[name]}
    with suppress(LifeclefError):  # scoring needs no recordings, and training names what it lacks
        spare = sorted(set(recordings) - set(beside.values()))
        for name, recording in match_files(list(lost), spare, across_folders=False).items():
            yield lost[name], recording


def with_analysed_files(found: Annotations, table: Source) -> Annotations:
    """Add the recordings in which nothing was detected, and the measures of all, in their order."""
    analysed = read_table(table, {found.key: ()}, [(found.key,)])
    numbers = analysed.rows.columns.intersection(list(_MEASURES))
    files = analysed.rows[[found.key]].assign(
        **{name: analysed.numbers(name, optional=True) for name in numbers}
    )
    both = pd.concat([files, found.files]).groupby(found.key, sort=False)
    files = both.first().reset_index().fillna({"path": ""})
    listed = found.listed
    if "end" in listed:  # all of a sound file is analysed
        listed = files[[found.key]].assign(start=0.0, end=float("inf"))
    return Annotations(found.rows, files, listed, lists_empty_files=True)


def _read_folder(folder: Path, kind: Kind) -> Annotations:
    names = list(media.list_files(folder))
    recordings = kind.recordings_among(names)
    shelf = _Shelf(recordings)
    parts = {}
    for file, parse in _annotation_files(folder, names, kind):
        part = parse(folder / file)
        parts[file] = part.renamed(
            {n: shelf.beside(file, n, part.names) or _from_root(file, n) for n in part.names}
        )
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
    homes = match_files(strays, [name for name in recordings if name not in named])
    found = found.renamed({name: homes.get(name, name) for name in named})
    if bare := sorted(set(recordings) - set(found.names)):
        count = counted(len(bare), "recording")
        log.info("%s: no annotations for %s (%s).", folder, count, list_some(bare, 3))
    return _with_paths(found, {name: _on_disk(name, folder) for name in found.names})


def _annotation_files(folder: Path, names: list[str], kind: Kind) -> Iterator[tuple[str, Parser]]:
    """Give the files that hold annotations. Our own detections are never taken for truth."""
    present, stems = set(names), set(map(_stem, kind.recordings_among(names)))
    for name in names:
        stem, suffix = media.split_suffix(name)
        if suffix not in kind.suffixes or f"{stem}.files.csv" in present:
            continue
        is_stray = bool(stems) and _stem(_named_after(name)) not in stems
        if is_stray and not (folder / name).stat().st_size:
            continue  # only its name could make it the labels of a silent recording
        if parse := _parser_of_file(folder / name, kind):
            yield name, parse


def _parser_of_file(path: Path, kind: Kind) -> Parser | None:
    try:
        return kind.parser_of(path)
    except LifeclefError:  # it is not text
        return None


class _Shelf:
    """The recordings below a folder, by their relative paths."""

    def __init__(self, recordings: list[str]) -> None:
        self._by_path = {plain_path(name): name for name in recordings}
        self._by_stem: dict[str, list[str]] = {}
        for path, name in self._by_path.items():
            self._by_stem.setdefault(_stem(path), []).append(name)

    def __contains__(self, name: str) -> bool:
        return plain_path(name) in self._by_path

    def beside(self, file: str, name: str = UNNAMED, among: Collection[str] = ()) -> str:
        """Find the recording that an annotation file calls `name`, near that file; else ""."""
        path = plain_path(_from_root(file, name))
        if path in self._by_path:
            return self._by_path[path]
        if name and "/" in plain_path(name) and len(among) > 1:
            return ""  # its folder may be all that tells it from another
        stem, place = _stem(path), posixpath.dirname(file)
        namesakes = [n for n in self._by_stem.get(stem, []) if posixpath.dirname(n) == place]
        if namesakes:
            return namesakes[0]
        return self.beside(file) if name and len(among) == 1 else ""


def _stem(name: str) -> str:
    return posixpath.basename(without_suffix(plain_path(name)))


def _named_after(file: str) -> str:
    return _TOOL_MARK.sub("", media.split_suffix(file)[0])


def _from_root(file: str, name: str) -> str:
    """Give the path from the folder's root of what the annotation file `file` calls `name`."""
    if name == UNNAMED:
        return _named_after(file)
    if is_absolute(name):
        return name
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), name.replace("\\", "/")))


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

"""Finding the recording that an annotation file means, among those near it."""

import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from lifeclef.common import media
from lifeclef.common.annotations import UNNAMED, Annotations
from lifeclef.common.errors import LifeclefError
from lifeclef.common.file_names import is_absolute, match_files, without_suffix
from lifeclef.common.queries import plain_path

# What Raven, BirdNET and others put between the recording's name and the extension.
_TOOL_MARK = re.compile(
    r"\.(table\.\d+\b.*|birdnet\..*|selections|detections|audacity|labels|raven|coco|viame)$",
    re.IGNORECASE,
)


class Shelf:
    """The recordings below a folder, by their relative paths."""

    def __init__(self, recordings: list[str]) -> None:
        self._by_path = {plain_path(name): name for name in recordings}
        self._by_stem: dict[str, list[str]] = {}
        for path, name in self._by_path.items():
            self._by_stem.setdefault(stem_of(path), []).append(name)

    def __contains__(self, name: str) -> bool:
        return plain_path(name) in self._by_path

    def beside(self, file: str, name: str = UNNAMED, among: Collection[str] = ()) -> str:
        """Find the recording that an annotation file calls `name`, near that file; else ""."""
        path = plain_path(from_root(file, name))
        if path in self._by_path:
            return self._by_path[path]
        if name and "/" in plain_path(name) and len(among) > 1:
            return ""  # its folder may be all that tells it from another
        stem, place = stem_of(path), posixpath.dirname(file)
        namesakes = [n for n in self._by_stem.get(stem, []) if posixpath.dirname(n) == place]
        if namesakes:
            return namesakes[0]
        return self.beside(file) if name and len(among) == 1 else ""


def stem_of(name: str) -> str:
    return posixpath.basename(without_suffix(plain_path(name)))


def named_after(file: str) -> str:
    return _TOOL_MARK.sub("", media.split_suffix(file)[0])


def from_root(file: str, name: str) -> str:
    """Give the path from the folder's root of what the annotation file `file` calls `name`."""
    if name == UNNAMED:
        return named_after(file)
    if is_absolute(name):
        return name
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), name.replace("\\", "/")))


def find_nearby(file: str, found: Annotations, recordings: list[str]) -> Iterator[tuple[str, str]]:
    """Pair the names in one annotation file with the recordings beside it, or one folder down."""
    shelf, names = Shelf(recordings), found.names
    beside = {name: shelf.beside(file, name, names) for name in names}
    yield from ((name, recording) for name, recording in beside.items() if recording)
    lost = {name or named_after(file): name for name in names if not beside[name]}
    with suppress(LifeclefError):  # scoring needs no recordings, and training names what it lacks
        spare = sorted(set(recordings) - set(beside.values()))
        homes = match_files(list(lost), spare, across_folders=False, are_ids=found.lists_windows)
        yield from ((lost[name], recording) for name, recording in homes.items())

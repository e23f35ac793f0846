"""Finding media files on disk."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from lifeclef.common.errors import LifeclefError

SOUNDS = frozenset(
    {".wav", ".wave", ".w64", ".flac", ".mp3", ".ogg", ".oga", ".opus"}
    | {".m4a", ".aac", ".aif", ".aiff", ".caf", ".wma"}
)
PICTURES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".heic", ".heif", ".bmp"})
MEDIA = SOUNDS | PICTURES  # each of these files is one record
VIDEOS = frozenset(
    {".flv", ".mp4", ".m4v", ".avi", ".mkv", ".mov", ".webm", ".mpg", ".mpeg", ".mts", ".m2ts"}
    | {".wmv"}
)

# What systems and spreadsheets leave behind, as the last part of a path.
CLUTTER = (
    r"(?i)(?:^|[/\\])(?:\._[^/\\]*|~\$[^/\\]*|\.DS_Store|(?:eh)?Thumbs\.db|desktop\.ini|__MACOSX"
    r"|@eaDir|\$RECYCLE\.BIN|System Volume Information)$"
)
_is_clutter = re.compile(CLUTTER).match


def is_data(name: str) -> bool:
    """Tell a user's file or folder from hidden ones, and those that systems leave behind.

    >>> [name for name in ("a.wav", "._a.wav", ".DS_Store", "Thumbs.db") if is_data(name)]
    ['a.wav']
    """
    return not (name.startswith(".") or _is_clutter(name))


def split_suffix(path: str) -> tuple[str, str]:
    """Split off the extension, in lower case. Paths are text here: `Path` is slow in bulk.

    >>> split_suffix("a/b.1.WAV"), split_suffix("a.b/c"), split_suffix("a/.b")
    (('a/b.1', '.wav'), ('a.b/c', ''), ('a/.b', ''))
    """
    stem, _, suffix = path.rpartition(".")
    if "/" in suffix or os.sep in suffix or stem[-1:] in ("", "/", os.sep):
        return path, ""
    return stem, "." + suffix.lower()


def list_files(folder: Path, _ancestors: tuple[Path, ...] = ()) -> Iterator[str]:
    """List the files below `folder` that are data, sorted, as relative paths with `/`.

    Links are followed.
    """
    real = folder.resolve()
    if real in _ancestors:
        return
    try:
        with os.scandir(folder) as entries:
            is_folder = {entry.name: entry.is_dir() for entry in entries}
    except OSError as error:
        raise LifeclefError(f"{folder} cannot be read: {error.strerror}.") from error
    for name in sorted(filter(is_data, is_folder)):
        if is_folder[name]:
            below = list_files(folder / name, (*_ancestors, real))
            yield from (f"{name}/{file}" for file in below)
        else:
            yield name


def list_frames(folder: Path) -> list[str]:
    """List the pictures of a folder that is a video, in their order: frame9 before frame10."""
    names = (n for n in list_files(folder) if "/" not in n and split_suffix(n)[1] in PICTURES)
    return sorted(names, key=lambda name: [p.zfill(20) for p in re.split(r"(\d+)", name.lower())])


def locator(folder: Path) -> Callable[[str], str]:
    """Give a function that finds the file meant by a table in `folder`, whichever system wrote it.

    Each part of a path may have its accents in another Unicode form on disk.
    """
    top = os.fspath(folder)

    @cache
    def accented(parent: str) -> dict[str, str]:
        with suppress(OSError, ValueError), os.scandir(parent or ".") as entries:
            names = [entry.name for entry in entries if not entry.name.isascii()]
            return {composed(name): name for name in names} | {name: name for name in names}
        return {}

    def on_disk(path: str) -> str:
        if path == top or path.isascii():
            return path
        parent, name = os.path.split(path)
        if parent == path:
            return path
        parent = folder_on_disk(parent)
        if not name.isascii():
            name = accented(parent).get(name) or accented(parent).get(composed(name), name)
        return os.path.join(parent, name)  # noqa: PTH118

    def locate(written: str) -> str:
        path = os.path.join(top, written.replace("\\", "/"))  # noqa: PTH118
        return path if written.isascii() else on_disk(path)

    folder_on_disk = cache(on_disk)
    return locate


def composed(text: str) -> str:
    """Write accents as single characters. macOS writes a letter, and then its accent."""
    return unicodedata.normalize("NFC", text)

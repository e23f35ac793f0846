"""Finding media files on disk."""

import os
import re
import unicodedata
from collections.abc import Iterator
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

_CLUTTER = frozenset(
    {"thumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "system volume information"}
)


def split_suffix(path: str) -> tuple[str, str]:
    """Split off the extension, in lower case. Paths are text here: `Path` is slow in bulk.

    >>> split_suffix("a/b.1.WAV")
    ('a/b.1', '.wav')
    """
    stem, suffix = os.path.splitext(path)  # noqa: PTH122
    return stem, suffix.lower()


def list_files(folder: Path, _ancestors: tuple[Path, ...] = ()) -> Iterator[str]:
    """List the files below `folder`, sorted, as relative paths with `/`.

    Hidden files and those that operating systems leave behind are not data. Links are followed.
    """
    real = folder.resolve()
    if real in _ancestors:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise LifeclefError(f"{folder} cannot be read: {error.strerror}.") from error
    for entry in entries:
        if entry.name.startswith(".") or entry.name.lower() in _CLUTTER:
            continue
        if entry.is_dir():
            below = list_files(folder / entry.name, (*_ancestors, real))
            yield from (f"{entry.name}/{name}" for name in below)
        else:
            yield entry.name


def list_frames(folder: Path) -> list[str]:
    """List the pictures of a folder that is a video, in their order: frame9 before frame10."""
    names = (n for n in list_files(folder) if "/" not in n and split_suffix(n)[1] in PICTURES)
    return sorted(names, key=lambda name: [p.zfill(20) for p in re.split(r"(\d+)", name.lower())])


def locate(written: str, folder: Path) -> str:
    """Find the file that a table in `folder` means, whichever system wrote the table."""
    name = written.replace("\\", "/")
    path = os.path.join(folder, name)  # noqa: PTH118
    if name.isascii():
        return path
    forms = (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
    return next((str(folder / form) for form in forms if (folder / form).exists()), path)

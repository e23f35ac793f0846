"""Paths as they are written into tables, which must survive a move of the whole folder."""

import os
from pathlib import Path


def real_path(path: str | os.PathLike[str]) -> Path:
    """Resolve a file's folder but not the file: a link's name is the user's name for it."""
    return Path(path).absolute().parent.resolve() / Path(path).name


def relative_path(path: str | os.PathLike[str], folder: Path) -> str:
    """Spell a path from a resolved folder, with forward slashes. On another drive it is whole."""
    real = real_path(path)
    return Path(os.path.relpath(real, folder) if real.drive == folder.drive else real).as_posix()

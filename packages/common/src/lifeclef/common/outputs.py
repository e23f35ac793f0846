"""Writing results: whole or not at all, never over the user's files unasked."""

import os
import secrets
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from lifeclef.common.errors import LifeclefError
from lifeclef.common.media import is_data


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Fail unless `path` is free, is an empty folder, or may be overwritten."""
    is_taken = any(is_data(one.name) for one in path.iterdir()) if path.is_dir() else path.exists()
    if is_taken and not overwrite:
        raise LifeclefError(f"{path} already exists. Choose another name, or pass --overwrite.")


def refuse_input(path: Path, *inputs: Path) -> None:
    """Fail if an output would replace what it is made from, which `--overwrite` never means."""
    if any(path.resolve() == source.resolve() for source in inputs):
        raise LifeclefError(f"{path} is also the input. Choose another name to write to.")


def require_folder(path: Path) -> None:
    """Fail unless `path` is a folder, or could be made one."""
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if not nearest.is_dir():
        raise LifeclefError(f"{nearest} is a file. Give the name of a folder to write.")
    if not os.access(nearest, os.W_OK):
        raise LifeclefError(f"{nearest} cannot be written to. Choose another place.")


def require_free_folder(out: str | os.PathLike[str] | None, overwrite: bool) -> None:
    """Fail before long work, and not after it, if its folder could not be written."""
    if out is not None:
        require_folder(Path(out))
        refuse_existing(Path(out), overwrite)


@contextmanager
def staged_file(path: Path, overwrite: bool) -> Iterator[Path]:
    """Give a scratch name to write to, which becomes `path` if the block ends well."""
    if path.is_dir():
        raise LifeclefError(f"{path} is a folder. Give the name of a file to write.")
    refuse_existing(path, overwrite)
    require_folder(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(_scratch_name())
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def staged_folder(path: Path, overwrite: bool) -> Iterator[Path]:
    """Give a scratch folder whose entries move to `path` if the block ends well.

    Files below `path` that the block does not write are left alone.
    """
    require_folder(path)
    scratch = (path if path.is_dir() else path.parent) / _scratch_name()
    scratch.mkdir(parents=True)
    try:
        yield scratch
        for entry in scratch.iterdir():
            refuse_existing(path / entry.name, overwrite)
        # Ctrl-C reaches only the main thread, so it cannot stop this halfway.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(_move_entries, scratch, path).result()
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _scratch_name() -> str:
    return f".lifeclef-{secrets.token_hex(6)}.partial"


def _move_entries(scratch: Path, folder: Path) -> None:
    if not folder.exists():
        scratch.rename(folder)
        return
    for entry in list(scratch.iterdir()):
        if entry.is_dir():
            _move_entries(entry, folder / entry.name)
        else:
            entry.replace(folder / entry.name)


@contextmanager
def staged_text(path: Path, overwrite: bool) -> Iterator[TextIO]:
    """Open a UTF-8 file that appears at `path` if the block ends well."""
    with (
        staged_file(path, overwrite) as scratch,
        scratch.open("w", -1, "utf-8", newline="") as file,
    ):
        yield file

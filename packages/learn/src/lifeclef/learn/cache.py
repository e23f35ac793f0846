"""The cache: its keys, and files that are known to be whole."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lifeclef.learn.cache_space import cache_root, lease
from lifeclef.learn.cache_space import clear as clear
from lifeclef.learn.cache_space import usage as usage

STAND_INS = "lifeclef-arrays-"  # begins the name of a folder of files that stand in for arrays


def cache_folder() -> Path:
    """Give the cache's folder, whose files then stay in place while this process lives.

    A file is trimmed only if it lies below one of `cache_space.KINDS`, under a digest's name.
    """
    root = cache_root()
    lease(root)
    return root


def digest(text: str) -> str:
    """Make a file name of a key."""
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]


def file_state(path: Path) -> str:
    """Know a file without reading it. A copy can keep the size and mtime, but not the ctime."""
    try:
        if is_stand_in(path):  # it is written anew for each call, so only its content can tell
            return checksum(path)
        status = path.stat()
    except OSError:
        return str(path)  # whoever reads it reports what is wrong
    return f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def is_stand_in(path: Path) -> bool:
    return any(part.startswith(STAND_INS) for part in path.parts)


def is_whole(path: Path) -> bool:
    """Say whether a file is there, and as `sealed` left it."""
    with suppress(OSError):
        return _seal(path).read_bytes() == checksum(path).encode()
    return False


@contextmanager
def sealed(path: Path) -> Iterator[Path]:
    """Give a scratch name for a file of the cache. If another run makes it first, that stays."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".lifeclef-{secrets.token_hex(6)}.partial")
    try:
        yield scratch
        seal = checksum(scratch).encode()
        if not is_whole(path):
            _seal(path).write_bytes(seal)
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def _seal(path: Path) -> Path:
    return path.with_name(f"{path.name}.sha256")


def checksum(path: Path) -> str:
    """Give a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

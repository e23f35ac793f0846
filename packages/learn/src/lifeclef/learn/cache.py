"""The cache: its keys, and files that are known to be whole."""

import hashlib
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_ISREG

from lifeclef.learn.cache_space import cache_root, lease
from lifeclef.learn.cache_space import clear as clear
from lifeclef.learn.cache_space import usage as usage

STAND_INS = "lifeclef-arrays-"  # begins the name of a folder of files that stand in for arrays

_GENERATION = 1  # raise it when a fix changes what decoding, an extractor or a scan gives
_CARD_TICK_NS = 10_000_000


def cache_folder() -> Path:
    """Give the cache's folder, whose files then stay in place while this process lives.

    A file is trimmed only if it lies below one of `cache_space.KINDS`.
    """
    root = cache_root()
    lease(root)
    return root


def digest(text: str) -> str:
    """Make a file name of a key."""
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]


def recipe_key(recipe: object) -> str:
    """Give a key for what something makes of files, by its `repr`."""
    return digest(f"{_GENERATION} {recipe!r}")


def file_state(path: Path) -> str:
    """Know a file without reading it. A copy can keep the size and mtime, but not the ctime."""
    try:
        if is_stand_in(path):  # it is written anew for each call, so only its content can tell
            return checksum(path)
        status = path.stat()
        # FAT keeps coarse times and no ctime, and recorders on one schedule fill their cards alike.
        is_on_card = status.st_ctime_ns % _CARD_TICK_NS == 0 and S_ISREG(status.st_mode)
        sample = _middle(path, status.st_size) if is_on_card else ""
    except OSError:
        return str(path)  # whoever reads it reports what is wrong
    return f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}{sample}"


def _middle(path: Path, size: int) -> str:
    with path.open("rb") as file:
        file.seek(size // 2)
        return f" {hashlib.sha256(file.read(4096)).hexdigest()}"


def files_key(files: Iterable[Path]) -> str:
    """Give a key that changes with any of the files."""
    return digest("\n".join(map(file_state, files)))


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

"""Where the cache is, how large, and what goes when it is too large.

Embeddings may go at any time. All else is handed out as paths, and so stays while any process
holds a lease, which is a shared lock on an empty SQLite file.
"""

import atexit
import os
import sqlite3
from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from lifeclef.common.errors import LifeclefError
from lifeclef.learn.attempts import alive
from lifeclef.learn.settings import setting

EMBEDDINGS = "embeddings"
KINDS = (EMBEDDINGS, "features", "networks", "inspected", "clips", "crops", "likeness")
_LIMIT_GB = 10
_TRIMMED_SHARE = 0.9  # of the limit, so that trimming is rare
_BLOCK = 4096  # the least that a file takes on disk
_LEASE, _TALLY = "lease", "tally"
_WAIT_SECONDS = 600  # for another process to finish trimming

_leases: dict[Path, sqlite3.Connection] = {}
_overfull: set[Path] = set()


@dataclass(frozen=True)
class Usage:
    """Sizes are in bytes on disk."""

    folder: Path
    limit: int
    files: dict[str, int]  # of each kind
    sizes: dict[str, int]

    @property
    def size(self) -> int:
        return sum(self.sizes.values())


def cache_root() -> Path:
    """Give a folder of our own, since `LIFECLEF_CACHE` may name one with the user's files in it."""
    folder = os.environ.get("LIFECLEF_CACHE") or platformdirs.user_cache_dir("lifeclef")
    return Path(folder).expanduser().absolute() / "lifeclef-cache"


def usage() -> Usage:
    """Measure the cache."""
    root, files, sizes = cache_root(), dict.fromkeys(KINDS, 0), dict.fromkeys(KINDS, 0)
    for kind in KINDS:
        for _, _, size in _entries(root, [kind]):
            files[kind] += 1
            sizes[kind] += size
    return Usage(root, _limit(), files, sizes)


def clear() -> int:
    """Delete all that can be worked out again, and give the bytes that are freed."""
    root = cache_root()
    _release(root)
    with _alone(root) as is_alone:
        if not is_alone:
            raise LifeclefError(
                f"A run is using the cache in {root}: clear it once that has ended."
            )
        freed = sum(_delete(root, path, size) for path, _, size in _entries(root, KINDS))
    (root / _TALLY).unlink(missing_ok=True)
    return freed


def lease(root: Path) -> None:
    """Keep the cache's files in place until this process ends."""
    if root in _leases:
        return
    with suppress(OSError, sqlite3.OperationalError):  # nobody trims what cannot be written
        root.mkdir(parents=True, exist_ok=True)
        holder = _connect(root, _WAIT_SECONDS)
        holder.executescript("BEGIN; SELECT * FROM sqlite_master;")
        _leases[root] = holder


def trim_at_exit() -> None:
    """A training asks for this once it has ended well: an interrupted one needs its files."""
    root = cache_root()
    atexit.register(trim, root, _limit())
    atexit.register(_release, root)  # which then runs first


def make_room(root: Path, size: int) -> bool:
    """Count an entry that is about to be written, and say whether it may be."""
    limit = _limit()
    if root in _overfull or size > limit * (1 - _TRIMMED_SHARE):
        return False
    root.mkdir(parents=True, exist_ok=True)
    # The tally's length counts blocks, since many processes can append to a file at once.
    with (root / _TALLY).open("ab", buffering=0) as tally:
        if tally.tell() * _BLOCK + _on_disk(size) > limit:
            trim(root, limit * _TRIMMED_SHARE)
            if tally.seek(0, os.SEEK_END) * _BLOCK > limit * _TRIMMED_SHARE:
                _overfull.add(root)  # with a running training's files
                return False
        tally.write(bytes(_on_disk(size) // _BLOCK))
    return True


def trim(root: Path, most: float) -> None:
    """Delete what was used longest ago, until the cache takes `most` bytes."""
    import numpy as np

    with suppress(OSError), _alone(root) as is_alone:
        kinds = KINDS if is_alone else KINDS[:1]
        total = sum(size for _, _, size in _entries(root, KINDS[len(kinds) :]))
        found = array("d", (value for _, *pair in _entries(root, kinds) for value in pair))
        times, sizes = np.reshape(found, (-1, 2)).T
        total += int(sizes.sum())
        if total > most and len(times):
            oldest = np.argsort(times)
            last = np.searchsorted(sizes[oldest].cumsum(), total - most).clip(max=len(times) - 1)
            for path, time, size in _entries(root, kinds):
                if time <= times[oldest[last]]:
                    total -= _delete(root, path, size)
        with (root / _TALLY).open("ab") as tally:
            tally.truncate(max(0, total) // _BLOCK)


def _limit() -> int:
    return round(setting("LIFECLEF_CACHE_GB", _LIMIT_GB) * 1e9)


def _release(root: Path) -> None:
    if holder := _leases.pop(root, None):
        holder.close()


def _connect(root: Path, patience: float) -> sqlite3.Connection:
    if (root / _LEASE).exists() and (root / _LEASE).stat().st_size:
        os.truncate(root / _LEASE, 0)  # anything in it is damage
    return sqlite3.connect(root / _LEASE, timeout=patience, check_same_thread=False)


@contextmanager
def _alone(root: Path) -> Iterator[bool]:
    """Say whether no process holds a lease. If so, none gets one until the block ends."""
    if not (root / _LEASE).exists():
        yield True
        return
    with closing(_connect(root, 0)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE;")
        except sqlite3.OperationalError:
            yield False
        else:
            yield True


def _entries(root: Path, kinds: Iterable[str]) -> Iterator[tuple[str, float, int]]:
    """Yield the path, time of last use and size of each file."""
    folders = [str(root / kind) for kind in kinds]
    while folders:
        alive()
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                    continue
                with suppress(FileNotFoundError):
                    status = entry.stat(follow_symlinks=False)
                    used = max(status.st_atime, status.st_mtime)
                    yield entry.path, used, _on_disk(status.st_size)


def _delete(root: Path, path: str, size: int) -> int:
    Path(path).unlink(missing_ok=True)
    with suppress(OSError):  # its folders go only once they are empty
        for folder in Path(path).relative_to(root).parents[:-2]:
            (root / folder).rmdir()
    return size


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK

"""Features on disk, so that a second or an interrupted training does not decode again."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs
import safetensors.numpy

from lifeclef.common.outputs import staged_file
from lifeclef.learn.method import Extractor, Features
from lifeclef.learn.progress import track
from lifeclef.learn.workers import Failure, map_files


def cache_folder() -> Path:
    """Give `LIFECLEF_CACHE`, or the system's place for caches."""
    return Path(os.environ.get("LIFECLEF_CACHE") or platformdirs.user_cache_dir("lifeclef"))


@dataclass(frozen=True)
class CachedFeatures:
    """Files' features, read when asked for."""

    entries: Sequence[Path]

    def __getitem__(self, row: int) -> Features:
        return safetensors.numpy.load_file(self.entries[row])


def extract_all(
    extractor: Extractor, paths: Sequence[str], workers: int | None = None
) -> tuple[CachedFeatures, dict[int, str]]:
    """Extract what the cache lacks. Gives the features, and why some rows have none."""
    folder = cache_folder() / "features" / digest(repr(extractor))
    keys = (digest(file_state(Path(path))) for path in paths)
    entries = [folder / key[:2] / f"{key[2:]}.safetensors" for key in keys]
    lacking = [row for row, entry in enumerate(entries) if not _is_whole(entry)]
    outcomes = map_files(extractor, [paths[row] for row in lacking], workers)
    failures = {}
    for outcome, row in zip(track(outcomes, len(lacking), "Reading"), lacking, strict=True):
        if isinstance(outcome, Failure):
            failures[row] = outcome.reason
            continue
        with staged_file(entries[row], overwrite=True) as scratch:
            tensors = {name: np.asarray(array, order="C") for name, array in outcome.items()}
            scratch.write_bytes(safetensors.numpy.save(tensors))
    return CachedFeatures(entries), failures


def digest(text: str) -> str:
    """Make a file name of a key."""
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]


def file_state(path: Path) -> str:
    """Know a file without reading it. A copy can keep the size and mtime, but not the ctime."""
    try:
        status = path.stat()
    except OSError:
        return str(path)  # whoever reads it reports what is wrong
    return f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _is_whole(entry: Path) -> bool:
    try:
        with safetensors.safe_open(entry, "numpy"):
            return True
    except (OSError, safetensors.SafetensorError):
        return False

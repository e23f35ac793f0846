"""Features on disk, so that a second or an interrupted training does not decode again."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lifeclef.common.errors import LifeclefError
from lifeclef.common.outputs import staged_file
from lifeclef.learn.cache import cache_folder, digest, file_state, recipe_key
from lifeclef.learn.method import Extractor, Features
from lifeclef.learn.packing import pack, unpack
from lifeclef.learn.progress import track
from lifeclef.learn.workers import Failure, Workers, map_files


@dataclass(frozen=True)
class CachedFeatures:
    """Files' features, read when asked for."""

    entries: Sequence[Path]

    def __getitem__(self, row: int) -> Features:
        if (features := _read(self.entries[row])) is None:
            raise LifeclefError(f"{self.entries[row]} was lost during training: train again.")
        return features


def extract_all(
    extractor: Extractor, paths: Sequence[str], workers: Workers = None
) -> tuple[CachedFeatures, dict[int, str]]:
    """Extract what the cache lacks. Gives the features, and why some rows have none."""
    folder = cache_folder() / "features" / recipe_key(extractor)
    keys = (digest(file_state(Path(path))) for path in paths)
    entries = [folder / key[:2] / key[2:] for key in keys]
    lacking = [row for row, entry in enumerate(entries) if _read(entry) is None]
    outcomes = map_files(extractor, [paths[row] for row in lacking], workers)
    failures = {}
    for outcome, row in zip(track(outcomes, len(lacking), "Reading"), lacking, strict=True):
        if isinstance(outcome, Failure):
            failures[row] = outcome.reason
            continue
        with staged_file(entries[row], overwrite=True) as scratch:
            scratch.write_bytes(pack(outcome))
    return CachedFeatures(entries), failures


def _read(entry: Path) -> Features | None:
    with suppress(OSError):
        return unpack(entry.read_bytes())
    return None

"""Writing a folder of pictures that replaces an earlier run's."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lifeclef.common.errors import LifeclefError
from lifeclef.common.outputs import refuse_existing, staged_folder
from lifeclef.fish.frames import Video


@contextmanager
def picture_folder(
    folder: Path, pattern: str, videos: Iterable[Video], overwrite: bool
) -> Iterator[Path]:
    """Stage `folder`. Earlier files that match `pattern` go, as they would pass for this run's."""
    for video in videos:
        if folder.resolve().is_relative_to(video.path.resolve()):
            raise LifeclefError(
                f"{folder} is also the input, or lies in it. Choose another place to write to."
            )
    refuse_existing(folder, overwrite)
    with staged_folder(folder, overwrite) as scratch:
        yield scratch
        outdated = [path for path in folder.glob(pattern) if not (scratch / path.name).exists()]
    for path in outdated:
        path.unlink()

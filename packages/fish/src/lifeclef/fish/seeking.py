"""Single frames by their numbers, if possible without decoding the hours before them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from lifeclef.common.arrays import Array
from lifeclef.common.errors import LifeclefError
from lifeclef.fish.frames import WHOLE_PICTURE, Deployment, NoFramesError, Reading, Video
from lifeclef.learn.pixels import read_picture

# These give each frame a true time. In AVI and MPEG streams, decord lands on the wrong frames.
_SEEKABLE = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".flv"})


def frames_at(video: Video, numbers: Sequence[int]) -> Iterator[Array]:
    """Yield RGB bytes, upright and at their full size."""
    found: dict[int, Array] = {}
    if video.pictures:
        for number in set(numbers).intersection(range(len(video.pictures))):
            path = video.path / video.pictures[number]
            found[number] = np.asarray(read_picture(path, WHOLE_PICTURE))
    elif numbers:
        found = _sought(video, numbers) or _streamed(video, numbers)
    for number in numbers:
        if number not in found:
            raise LifeclefError(f"it has no frame {number}")
        yield found[number]


def _sought(video: Video, numbers: Sequence[int]) -> dict[int, Array]:
    """Give all the frames, or none if the file cannot be sought in."""
    import decord

    if video.path.suffix.lower() in _SEEKABLE:
        with suppress(IndexError, RuntimeError, decord.DECORDError):
            reader, found = decord.VideoReader(str(video.path.absolute()), num_threads=1), {}
            for number in numbers:
                found[number] = reader[number].asnumpy()
                reader.seek(0)  # or else it goes on decoding ahead, and fills the memory
            return found
    return {}


def _streamed(video: Video, numbers: Sequence[int]) -> dict[int, Array]:
    found = {}
    try:
        for frame in Reading(Deployment(video.name, (video,))):
            if frame.number in numbers:
                found[frame.number] = frame.pixels(frame.size)
            if frame.number >= max(numbers):
                break
    except NoFramesError as error:
        raise LifeclefError(error.reason) from error
    return found

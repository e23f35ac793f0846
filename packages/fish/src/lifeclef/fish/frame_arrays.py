"""Videos that are given as frames and their rate."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lifeclef.common.arrays import Array
from lifeclef.common.errors import LifeclefError
from lifeclef.common.tables import Source
from lifeclef.learn.in_memory import Media, with_rate
from lifeclef.learn.picture_arrays import as_pixels
from lifeclef.learn.stand_ins import stand_ins
from lifeclef.learn.workers import Workers

_LEAST_RATE, _MOST_RATE = 0.001, 1000  # frames a second
_FINEST = 1001  # the denominator of NTSC's rates


@contextmanager
def video_files(videos: Media, workers: Workers = None) -> Iterator[list[Source]]:
    """Give VIDEOS in which files stand in for any arrays, until the block ends."""
    with stand_ins(write_frames, workers=workers) as standing:
        yield standing.files(videos)


def write_frames(video: object, stem: str) -> Path:
    """Write `(frames, rate)` as uncompressed video, one frame at a time."""
    import av  # FFmpeg is slow to import, and pictures do without it

    frames, rate = with_rate(video, "frames")
    if not _LEAST_RATE <= rate <= _MOST_RATE:
        raise LifeclefError(f"its rate is {rate:g}, and should be in frames a second, such as 25")
    pictures, path = _of_one_size(frames), Path(f"{stem}.avi")  # MOV skews some odd widths
    if (first := next(pictures, None)) is None:
        raise LifeclefError("it has no frames")
    with av.open(str(path), "w") as container:
        stream: Any = container.add_stream("rawvideo", Fraction(rate).limit_denominator(_FINEST))
        stream.height, stream.width, stream.pix_fmt = *first.shape[:2], "bgr24"
        for pixels in chain([first], pictures):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    return path


def _of_one_size(frames: Any) -> Iterator[Array]:
    shape = tuple(getattr(frames, "shape", ()))
    is_one_picture = len(shape) in (1, 2) or (len(shape) == 3 and shape[2] <= 4)
    if is_one_picture or not isinstance(frames, Iterable):
        found = f"its shape is {shape}" if shape else f"it is a {type(frames).__name__}"
        raise LifeclefError(f"{found}, and a video's shape is (frames, height, width, 3)")
    size = None
    for number, frame in enumerate(frames):
        try:
            pixels = _as_rgb(frame)
        except LifeclefError as error:
            raise LifeclefError(f"frame {number}: {error}") from error
        if (size := size or pixels.shape) != pixels.shape:
            raise LifeclefError(f"frame {number} has the shape {pixels.shape}, and frame 0 {size}")
        yield pixels


def _as_rgb(frame: object) -> Array:
    pixels = as_pixels(frame.convert("RGB") if isinstance(frame, Image.Image) else frame)
    pixels = (pixels >> 8).astype(np.uint8) if pixels.dtype == np.uint16 else pixels
    return np.ascontiguousarray(np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels[..., :3])

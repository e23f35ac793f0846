"""Writing video that plays in any browser: H.264 in MP4, with its index at the front."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av

from lifeclef.common.arrays import Array
from lifeclef.fish.frames import Size

_TICK = Fraction(1, 1000)  # seconds


def write_video(path: Path, frames: Iterable[tuple[float, Array]], size: Size) -> None:
    """Encode times in seconds with their RGB pixels. Both sides of `size` must be even."""
    with av.open(str(path.absolute()), "w", "mp4", {"movflags": "faststart"}) as container:
        stream = container.add_stream("libx264", options={"preset": "veryfast", "crf": "20"})
        (stream.width, stream.height), stream.pix_fmt = size, "yuv420p"
        stream.time_base = stream.codec_context.time_base = _TICK
        ticks = -1
        for time, pixels in frames:
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts = ticks = max(ticks + 1, round(time / _TICK))
            frame.time_base = _TICK
            container.mux(stream.encode(frame))
        container.mux(stream.encode())

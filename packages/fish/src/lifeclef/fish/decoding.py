"""Decoding a video file with PyAV, which keeps going where a file has audio, data or damage."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from lifeclef.common.arrays import Array
from lifeclef.common.limits import FRAME_PIXELS
from lifeclef.fish.frames import Chapter, Frame, Size
from lifeclef.learn.attempts import alive

_ONE_FRAME_A_PACKET = ("mov", "matroska")  # so that frames can be counted without decoding them
_MOST_MISSING = 0.5  # seconds: a header may overstate a whole file's length by this much
_LIMITED = {"max_pixels": str(FRAME_PIXELS.most)}
_UNDECODED = "none of its frames can be decoded"
_USUAL_RATE = 25
_MEASURED_FRAMES = 64


def decode(path: Path, chapter: Chapter, start: float, threads: int) -> Iterator[Frame]:
    """Yield a file's frames, perhaps without those before `start`."""
    try:
        container = _open(path)
    except OSError as error:
        chapter.complain((error.strerror or str(error)).lower())
        return
    except av.FFmpegError:
        chapter.complain("it is not a video, or the camera stopped before it wrote the index")
        return
    with container:
        stream: Any = container.streams.best("video")
        if stream is None or stream.codec_context is None:
            chapter.complain("it has no video track that can be decoded")
            return
        stream.codec_context.options = _LIMITED
        yield from _Decoder(container, stream, threads).frames(chapter, start - chapter.begins)


def read_header(path: Path) -> tuple[float, float]:
    """Give the length in seconds that a file claims, and its frame rate."""
    with suppress(OSError, av.FFmpegError, IndexError), _open(path) as container:
        stream = container.streams.video[0]
        return (container.duration or 0) / av.time_base, _measured_rate(container, stream)
    return 0.0, _USUAL_RATE


def _open(path: Path) -> InputContainer:
    # Given a relative name with a colon, FFmpeg would see a protocol in it.
    return av.open(str(path.absolute()), options=_LIMITED, metadata_errors="replace")


def _measured_rate(container: InputContainer, stream: Any) -> float:
    """Where frames come unevenly, the header gives the fastest rate. The first frames tell."""
    packets = islice(container.demux(stream), _MEASURED_FRAMES)
    stamps = sorted(packet.pts for packet in packets if packet.pts is not None)
    stamps = stamps[: len(stamps) * 3 // 4]  # among the last, some are yet to come
    if len(set(stamps)) < 2 or container.format.name == "avi":
        return _rate(stream)
    measured = (len(stamps) - 1) / float((stamps[-1] - stamps[0]) * stream.time_base)
    return _rate(stream) if math.isclose(measured, _rate(stream), rel_tol=0.05) else measured


def _rate(stream: Any) -> float:
    return float(stream.guessed_rate or stream.average_rate or _USUAL_RATE)


class _Decoder:
    def __init__(self, container: Any, stream: Any, threads: int) -> None:
        self.container, self.stream = container, stream
        stream.thread_type, stream.thread_count = "AUTO", threads
        self.interval = 1 / _rate(stream)
        self.origin = float((stream.start_time or 0) * stream.time_base)
        self.scalers: defaultdict[Size, VideoReformatter] = defaultdict(VideoReformatter)
        self.passed: list[int] = []  # the times of the frames that were counted, not decoded
        self.is_avi = container.format.name == "avi"  # which has a rate, but no true times
        self.damaged = 0  # packets
        self.reached = 0.0  # seconds: in any track, if only the whole file states a length

    def frames(self, chapter: Chapter, start: float) -> Iterator[Frame]:
        number, time, size = -1, -self.interval, None
        for picture in self._pictures(start):
            turns = round(picture.rotation / 90) % 4
            if size is None:
                size = _turned((picture.width, picture.height), turns)
                number += sum(pts < picture.pts for pts in self.passed)
            stated = time if self.is_avi or picture.time is None else picture.time - self.origin
            number, time = number + 1, stated if stated > time else time + self.interval
            pixels = partial(self._pixels, picture, turns)
            yield Frame(number, chapter.begins + time, size, pixels, chapter.number)
        length, stated = time + self.interval, self._stated_length()
        chapter.length = length
        if size is None:
            is_sized = self.stream.width and self.stream.height  # FFmpeg forgets a refused size
            chapter.complain(
                _UNDECODED if is_sized else f"{_UNDECODED}, or {FRAME_PIXELS.passed()}"
            )
        elif stated - max(self.reached, length) > _MOST_MISSING:
            chapter.complain(
                f"it breaks off after frame {number}, at {length:.1f} s of {stated:.1f}; "
                "the frames before the break are kept"
            )
            chapter.length = stated
        elif self.damaged:
            chapter.complain(f"it is damaged; the {number + 1} frames that can be decoded are kept")

    def _pictures(self, start: float) -> Iterator[Any]:
        can_pass = start > 0 and self.container.format.name.startswith(_ONE_FRAME_A_PACKET)
        for packet in self._from(start) if can_pass else self._packets():
            yield from self._decoded(packet)
        yield from self._decoded(None)

    def _decoded(self, packet: Any) -> Any:
        try:
            return self.stream.decode(packet)
        except av.FFmpegError:
            self.damaged += 1
            return []

    def _packets(self) -> Iterator[Any]:
        try:
            for packet in self.container.demux():
                alive()
                if not packet.size:
                    continue
                is_ours, stamp = packet.stream_index == self.stream.index, packet.pts or packet.dts
                if stamp is not None and (is_ours or not self.stream.duration):
                    end = (stamp + (packet.duration or 0)) * packet.time_base
                    self.reached = max(self.reached, float(end) - self.origin)
                if is_ours:
                    self.damaged += packet.is_corrupt
                    yield packet
        except av.FFmpegError:
            self.damaged += 1

    def _from(self, start: float) -> Iterator[Any]:
        """Begin at the last key frame before `start`."""
        packets = self._packets()
        waiting: list[Any] = []
        for packet in packets:
            is_early = (
                packet.pts is not None and packet.pts * packet.time_base <= self.origin + start
            )
            if is_early and packet.is_keyframe:
                waiting = []
            waiting.append(packet)
            if packet.pts is not None and not packet.is_discard:
                self.passed.append(packet.pts)
            # Frames that are shown before a key frame may follow it in the file.
            if not is_early and len(waiting) > 1 and packet.pts != waiting[0].pts:
                break
        yield from waiting
        yield from packets

    def _stated_length(self) -> float:
        if self.is_avi:  # FFmpeg cuts its duration to the file's size
            return float(self.stream.frames * self.stream.time_base)
        if self.stream.duration:
            return float(self.stream.duration * self.stream.time_base)
        length: float = (self.container.duration or 0) / av.time_base
        return length - self.origin

    def _pixels(self, picture: Any, turns: int, size: Size) -> Array:
        width, height = _turned(size, turns)
        scaled = self.scalers[size].reformat(
            picture, width, height, "rgb24", interpolation="AREA", threads=1
        )
        return np.ascontiguousarray(np.rot90(scaled.to_ndarray(), turns))


def _turned(size: Size, turns: int) -> Size:
    return (size[1], size[0]) if turns % 2 else size

"""A deployment's frames as one stream, in constant memory."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lifeclef.common.arrays import Array
from lifeclef.common.errors import LifeclefError
from lifeclef.learn.attempts import alive

Size = tuple[int, int]  # width, height

WHOLE_PICTURE = 1 << 30  # a side so long that no picture is shrunk as it is read
_LEAST_ZOOM, _MOST_ZOOM = 0.25, 8
_OVER_HALF = 0.55  # a tie must not be left to rounding
_JITTER = 0.002  # seconds: containers round their times to the millisecond


@dataclass(frozen=True)
class Video:
    name: str  # as the tables give it
    path: Path
    pictures: tuple[str, ...] = ()  # in order, if it is a folder of frames


@dataclass(frozen=True)
class Deployment:
    """What one camera filmed without a break."""

    name: str
    chapters: tuple[Video, ...]

    def files(self) -> list[Path]:
        """List its videos, or the pictures that stand for them."""
        return [video.path / name for video in self.chapters for name in video.pictures or [""]]


@dataclass(frozen=True)
class Excerpt:
    """The part of each deployment that is analysed. Times are in seconds from its start."""

    start: float = 0.0
    duration: float | None = None
    fps: float | None = None  # about this many frames of each second; by default, all
    frame_rate: float = 25.0  # of folders of frames, which do not state theirs

    def __post_init__(self) -> None:
        if not 0 <= self.start < math.inf:
            raise LifeclefError(f"start is {self.start}, but must be 0 seconds or more.")
        for name in ("duration", "fps", "frame_rate"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise LifeclefError(f"{name} is {value}, but must be above 0.")

    def step(self, rate: float) -> int:
        """Give the n for which every n-th frame of a video comes nearest to `fps`."""
        return max(1, int(rate / self.fps + _OVER_HALF)) if self.fps else 1


EVERY_FRAME = Excerpt()


@dataclass(frozen=True)
class Frame:
    number: int  # counts its video's decoded frames from 0
    time: float  # seconds into the deployment
    size: Size  # upright, as a player shows it
    pixels: Callable[[Size], Array]  # gives RGB bytes, converted and scaled only when asked
    chapter: int = 0


class NoFramesError(LifeclefError):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"{name}: {reason}.")
        self.reason = reason


@dataclass
class Reading:
    """One pass over a deployment. After it, `problems` says which chapters were damaged."""

    deployment: Deployment
    excerpt: Excerpt = EVERY_FRAME
    threads: int = 1  # to decode with; 0 for all cores
    shows_progress: bool = False
    problems: dict[int, str] = field(default_factory=dict)
    shunned: Mapping[int, str] = field(default_factory=dict)  # chapters not to open, and why

    def __iter__(self) -> Iterator[Frame]:
        excerpt, is_empty = self.excerpt, True
        firsts: dict[int, int] = {}  # the number of the first frame taken from each chapter
        for frame, step in self._candidates():
            alive()
            since = frame.time - excerpt.start + _JITTER
            if excerpt.duration is not None and since >= excerpt.duration:
                break
            if (
                since >= 0
                and (frame.number - firsts.setdefault(frame.chapter, frame.number)) % step == 0
            ):
                is_empty = False
                yield frame
        if is_empty:
            late = f"it has no frame after {excerpt.start:g} s"
            raise NoFramesError(self.deployment.name, next(iter(self.problems.values()), late))

    def stated_length(self) -> tuple[float, float]:
        """Give the deployment's seconds and frame rate by its headers, which may be wrong."""
        from lifeclef.fish.decoding import read_header

        rate = self.excerpt.frame_rate
        headers = [
            (len(video.pictures) / rate, rate) if video.pictures else read_header(video.path)
            for number, video in enumerate(self.deployment.chapters)
            if number not in self.shunned
        ]
        return sum(seconds for seconds, _ in headers), headers[0][1]

    def expected_frames(self) -> int:
        """Guess, for a progress bar, how many frames there will be."""
        excerpt, (seconds, rate) = self.excerpt, self.stated_length()
        seconds = min(seconds - excerpt.start, excerpt.duration or math.inf)
        return max(1, round(seconds * rate / excerpt.step(rate)))

    def _candidates(self) -> Iterator[tuple[Frame, int]]:
        """Yield at least the wanted frames, each with the step at which its video is taken."""
        from lifeclef.fish.decoding import decode, read_header  # FFmpeg is slow to import

        begins, excerpt = 0.0, self.excerpt
        for number, video in enumerate(self.deployment.chapters):
            chapter = Chapter(number, begins, partial(self.problems.__setitem__, number))
            if number in self.shunned:
                chapter.complain(self.shunned[number])
                continue
            if video.pictures:
                step = excerpt.step(excerpt.frame_rate)
                frames = _read_pictures(video, chapter, excerpt)
                chapter.length = len(video.pictures) / excerpt.frame_rate
            else:
                step = excerpt.step(read_header(video.path)[1]) if excerpt.fps else 1
                frames = decode(video.path, chapter, excerpt.start, self.threads)
            yield from ((frame, step) for frame in frames)
            begins += chapter.length


@dataclass
class Chapter:
    """A video as it is being read: where it lies in its deployment, and whom to tell of damage."""

    number: int
    begins: float  # seconds
    complain: Callable[[str], None]
    length: float = 0.0  # known once it has been read


def fitted(size: Size, pixels: float, step: int = 1) -> Size:
    """Give a size of about `pixels` in all, in nearly the same shape, with sides in whole steps.

    >>> fitted((1920, 1080), 160 * 120, 16)
    (192, 96)
    """
    scale = math.sqrt(pixels / math.prod(size))
    width, height = (max(1, round(side * scale / step)) * step for side in size)
    return width, height


def check_zoom(zoom: float) -> None:
    if not _LEAST_ZOOM <= zoom <= _MOST_ZOOM:
        raise LifeclefError(f"zoom is {zoom}, but must be from {_LEAST_ZOOM} to {_MOST_ZOOM}.")


def at_most(size: Size, pixels: float) -> Size:
    return size if math.prod(size) <= pixels else fitted(size, pixels, 2)


def _read_pictures(video: Video, chapter: Chapter, excerpt: Excerpt) -> Iterator[Frame]:
    """Yield a folder's frames, decoding only those that are wanted. A bad one costs only itself."""
    import numpy as np
    from PIL import Image

    from lifeclef.learn.pixels import read_picture

    def scaled(picture: Image.Image, size: Size) -> Array:
        return np.asarray(picture.resize(size, Image.Resampling.BOX))

    bad, rate = [], excerpt.frame_rate
    first = max(0, math.ceil((excerpt.start - chapter.begins - _JITTER) * rate))
    for number in range(first, len(video.pictures), excerpt.step(rate)):
        try:
            picture = read_picture(video.path / video.pictures[number], WHOLE_PICTURE)
        except (LifeclefError, OSError):
            bad.append(video.pictures[number])
            chapter.complain(f"{len(bad)} of its frames cannot be read, from {bad[0]} on")
            continue
        time = chapter.begins + number / rate
        yield Frame(number, time, picture.size, partial(scaled, picture), chapter.number)

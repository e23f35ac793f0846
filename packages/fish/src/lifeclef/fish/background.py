"""What a fixed camera sees when nothing is passing: each pixel's recent median."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import cv2
import numpy as np

from lifeclef.common.arrays import Array
from lifeclef.fish.frames import Frame, Reading, Size

# A fish must hold still for half this long to become scenery. With ten seconds, hovering fish did.
_SECONDS, _SAMPLES = 30, 25


class RecentLevels:
    """The last few samples of every pixel, kept sorted, so that any quantile is at hand.

    >>> recent = RecentLevels([np.uint8([level]) for level in (9, 1, 5)])
    >>> recent.replace_oldest(np.uint8([2]))
    >>> recent.quantile(0.5)
    array([2], dtype=uint8)
    """

    def __init__(self, samples: Sequence[Array]) -> None:
        self.samples = deque(samples)
        self._sorted = np.empty((0, *samples[0].shape), np.uint8)
        for sample in samples:
            self._insert(sample)

    def quantile(self, share: float) -> Array:
        levels: Array = self._sorted[round(share * (len(self._sorted) - 1))]
        return levels.copy()

    def replace_oldest(self, sample: Array) -> None:
        """This takes a few passes over the samples, where a new median would take a sort."""
        lower, upper = self._sorted[:-1], self._sorted[1:]
        self._sorted = np.maximum(lower, upper * (lower >= self.samples.popleft()))
        self.samples.append(sample)
        self._insert(sample)

    def _insert(self, sample: Array) -> None:
        merged = np.concatenate([np.minimum(self._sorted, sample), sample[None]])
        np.maximum(merged[1:], self._sorted, out=merged[1:])
        self._sorted = merged


class Background:
    """The scene as it lately was. Frames share one until the next sample is taken."""

    def __init__(self, recent: RecentLevels) -> None:
        self.samples = tuple(recent.samples)
        self.median = recent.quantile(0.5)
        between_quartiles = recent.quantile(0.75) - recent.quantile(0.25)
        self.spread = cv2.cvtColor(between_quartiles, cv2.COLOR_RGB2GRAY)  # how restless it is


@dataclass(frozen=True)
class View:
    """A frame at the size of the analysis."""

    frame: Frame
    pixels: Array
    background: Background


def views(reading: Reading, size_for: Callable[[Size], Size]) -> Iterator[View]:
    """Yield the frames with their backgrounds.

    The first seconds are read twice, so that the first frame has as good a background as any.
    """
    size, samples, sampled = _first_samples(reading, size_for)
    recent = RecentLevels(samples)
    background = Background(recent)
    for frame in reading:
        pixels = frame.pixels(size)
        if frame.time - sampled >= _SECONDS / _SAMPLES:
            recent.replace_oldest(pixels)
            background, sampled = Background(recent), frame.time
        yield View(frame, pixels, background)


def _first_samples(
    reading: Reading, size_for: Callable[[Size], Size]
) -> tuple[Size, list[Array], float]:
    """Give the size of the analysis, the samples, and the time of the last."""

    def read(seconds: float) -> tuple[Size, list[Array], float]:
        excerpt = replace(reading.excerpt, duration=None, fps=_SAMPLES / seconds)
        frames = iter(replace(reading, excerpt=excerpt, problems={}))
        frame = next(frames)
        size = size_for(frame.size)
        samples = [frame.pixels(size)]
        for frame in islice(frames, _SAMPLES - 1):
            samples.append(frame.pixels(size))
        return size, samples, frame.time

    stated = reading.stated_length()[0] - reading.excerpt.start
    seconds = stated if 0 < stated < _SECONDS else _SECONDS  # a short clip is sampled more densely
    size, samples, time = read(seconds)
    if len(samples) < _SAMPLES // 2:  # it is shorter than it claims
        return read(seconds * len(samples) / _SAMPLES)
    return size, samples, time

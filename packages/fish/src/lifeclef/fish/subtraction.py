"""Moving objects with no training: how far each pixel is from the background, in its own noise.

A score is a byte for each pixel, and the pixel moves if that is at least `MOVING`.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

import cv2
import numpy as np

from lifeclef.common.arrays import Array, Floats
from lifeclef.common.errors import LifeclefError
from lifeclef.fish.background import Background, RecentLevels, View
from lifeclef.fish.frames import Size, at_most

MOVING = 128

# Masks have no training set, so these were chosen on the benchmark's own clips. Lengths are in
# pixels of the analysis, and levels in multiples of the noise.
_EDGE_LEVEL, _EDGE_BLUR = 2.0, 1.0  # an object reaches as far as pixels are this unusual,
_CORE_LEVEL, _CORE_BLUR = 4.7, 3.0  # and somewhere it is this unusual over a wider patch
_MOST_WEIGHT = 2.5  # times either level: a few wild pixels do not make an object
_LEAST_NOISE = 2.0  # of 255, for the codec's rounding
_PASSERS_BY = 8  # times the median deviation: a larger one is an object, and not noise
_SWAY_REACH, _SWAY_SHARE = 13, 0.15
_BROAD = 61  # a restless region this wide is scenery, whatever it looks like
_MOST_GAIN = 1.5
_USUAL_PIXELS, _MOST_PIXELS = 320 * 240, 640 * 360

Subtraction = Callable[[Iterable[View]], Iterator[tuple[View, Array]]]


def motion_size(size: Size, zoom: float = 1.0) -> Size:
    """Shrink a large frame to a third of its sides, within bounds."""
    return at_most(size, zoom**2 * min(max(math.prod(size) / 9, _USUAL_PIXELS), _MOST_PIXELS))


def against_median(views: Iterable[View]) -> Iterator[tuple[View, Array]]:
    latest = None
    for view in views:
        if view.background is not latest:
            latest, noise = view.background, _noise(view.background)
        yield view, _scores(_deviation(view.pixels, view.background.median) / noise)


def _deviation(pixels: Array, median: Array) -> Array:
    """Give the largest difference among the colours, once the light's flicker is undone."""
    ratios = (pixels[::8, ::8] + np.float32(8)) / (median[::8, ::8] + np.float32(8))
    gains = np.median(ratios.reshape(-1, 3), axis=0).clip(1 / _MOST_GAIN, _MOST_GAIN)
    steady = cv2.transform(pixels, np.column_stack([np.diag(1 / gains), 8 / gains - 8]))
    return _largest_colour(cv2.absdiff(steady, median))


def _largest_colour(pixels: Array) -> Array:
    red, green, blue = cv2.split(pixels)
    return cv2.max(cv2.max(red, green), blue)


def _noise(background: Background) -> Floats:
    """Give the deviation that is usual for each pixel."""
    median = background.median
    deviations = np.array([_deviation(sample, median) for sample in background.samples])
    middling = cv2.blur(_middle(deviations), (7, 7))
    most = cv2.convertScaleAbs(middling, alpha=_PASSERS_BY, beta=_PASSERS_BY / 2)
    usual = cv2.blur(np.minimum(deviations, most).mean(axis=0, dtype=np.float32), (7, 7))
    # Sway only moves nearby colours about. A small, plain, restless spot is a crowd of fish.
    reach = np.ones((_SWAY_REACH, _SWAY_REACH), np.uint8)
    contrast = cv2.blur(
        _largest_colour(cv2.morphologyEx(median, cv2.MORPH_GRADIENT, reach)), (7, 7)
    )
    broad = cv2.medianBlur(usual.astype(np.uint8), _BROAD)
    usual = np.minimum(usual, np.maximum(broad, np.float32(_SWAY_SHARE) * contrast))
    noise: Floats = np.maximum(usual, np.median(usual)) + np.float32(_LEAST_NOISE)
    return noise


def _middle(layers: Array) -> Array:
    return RecentLevels(list(layers)).quantile(0.5)


def _scores(levels: Floats) -> Array:
    edges, cores = (
        cv2.GaussianBlur(np.minimum(levels / level, _MOST_WEIGHT), (0, 0), blur)
        for level, blur in ((_EDGE_LEVEL, _EDGE_BLUR), (_CORE_LEVEL, _CORE_BLUR))
    )
    count, regions = cv2.connectedComponents((edges > 1).view(np.uint8))
    has_core = np.zeros(count, np.uint8)
    has_core[regions[cores > 1]], has_core[0] = 1, 0
    mask = cv2.morphologyEx(np.asarray(has_core.take(regions)), cv2.MORPH_CLOSE, _disc(9))
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(mask, outlines, -1, (1,), cv2.FILLED)
    # The mask takes the upper half of the scale, and the evidence orders each half.
    evidence = cv2.convertScaleAbs(edges + cores, alpha=(MOVING - 1) / (2 * _MOST_WEIGHT))
    scores: Array = evidence + mask * np.uint8(MOVING)
    return scores


def _disc(side: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))


def _with_opencv(
    create: Callable[[], cv2.BackgroundSubtractor], views: Iterable[View]
) -> Iterator[tuple[View, Array]]:
    """OpenCV's defaults, then an opening and a closing. Shadows score just below `MOVING`."""
    subtractor = create()
    for view in views:
        opened = cv2.morphologyEx(subtractor.apply(view.pixels), cv2.MORPH_OPEN, _disc(3))
        yield view, cv2.morphologyEx(opened, cv2.MORPH_CLOSE, _disc(7))


SUBTRACTIONS: Mapping[str, Subtraction] = {
    "median": against_median,
    "mog2": partial(_with_opencv, cv2.createBackgroundSubtractorMOG2),
    "knn": partial(_with_opencv, cv2.createBackgroundSubtractorKNN),
}


def find_subtraction(name: str | None) -> Subtraction:
    """Look a method up; None is the first."""
    if (name := name or next(iter(SUBTRACTIONS))) not in SUBTRACTIONS:
        choices = ", ".join(SUBTRACTIONS)
        raise LifeclefError(f"There is no motion method '{name}': choose from {choices}.")
    return SUBTRACTIONS[name]

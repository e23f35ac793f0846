"""Finding a leaf on its sheet. Masks are 0 or 1; a natural photo gives some region, never none."""

import cv2
import numpy as np

from lifeclef.common.arrays import Array
from lifeclef.plant.framing import border_of

_LAB_WEIGHTS = np.array([0.35, 1, 1], np.float32)  # lightness counts less, because of shadows
_LEAST_AREA = 50


def resized(pixels: Array, scale: float) -> Array:
    """Scale a picture, keeping each side between 16 and 2,048 pixels."""
    size = [int(np.clip(round(side * scale), 16, 2048)) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def segment(rgb: Array) -> Array:
    """Keep the largest region whose colour is far from the border's, by Otsu's threshold."""
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB).astype(np.float32)
    offsets = (lab - np.median(border_of(lab[2:-2, 2:-2]), axis=0)) * _LAB_WEIGHTS
    distances = np.sqrt(np.einsum("ijk,ijk->ij", offsets, offsets)).clip(0, 255).astype(np.uint8)
    level, _ = cv2.threshold(distances, 0, 1, cv2.THRESH_OTSU)
    if (is_far := distances > level).any() and not is_far.all():
        # Where no pixel lies between sheet and leaf, Otsu's level would hug the sheet's shadows.
        level = (distances[is_far].mean() + distances[~is_far].mean()) / 2
    mask = (distances > 0.85 * level).astype(np.uint8)  # a little lower keeps pale teeth
    return _largest_region(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)))


def without_stalk(mask: Array) -> Array:
    """Cut off the petiole, unless that would break up a compound leaf."""
    width = 2 * max(1, round(0.025 * np.sqrt(mask.sum()))) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    blade = _largest_region(cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc))
    if not 0.85 * mask.sum() < blade.sum() <= mask.sum():
        return mask
    with_teeth: Array = cv2.dilate(blade, disc) & mask
    return with_teeth


def outline_of(mask: Array) -> Array:
    """Give the largest region's contour, or the frame's if there is next to nothing."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    largest = max(contours, key=cv2.contourArea, default=None)
    if largest is None or cv2.contourArea(largest) < _LEAST_AREA:
        return outline_of(np.ones_like(mask))
    return largest


def _largest_region(mask: Array) -> Array:
    return cv2.drawContours(np.zeros_like(mask), [outline_of(mask)], -1, (1,), cv2.FILLED)

"""Measurements of a leaf's surface, inside its mask."""

import cv2
import numpy as np

from lifeclef.common.arrays import Array, Floats
from lifeclef.plant.contour import QUANTILES
from lifeclef.plant.segmentation import resized

_RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
_PATTERNS = 10  # 0 to 8 brighter neighbours in one arc, and all the rest


def texture(rgb: Array, mask: Array) -> Floats:
    """Give local binary patterns and the strength of the veins, at three scales."""
    left, top, width, height = cv2.boundingRect(mask)
    box = np.s_[top : top + height, left : left + width]
    grey, parts = cv2.cvtColor(rgb[box], cv2.COLOR_RGB2GRAY).astype(np.float32), []
    for side in (256, 128, 64):
        scale = side / max(width, height)
        levels: Array = cv2.GaussianBlur(resized(grey, scale), (0, 0), 0.7)
        inside = cv2.erode(resized(mask[box], scale), np.ones((5, 5), np.uint8)) > 0
        inside |= inside.sum() < 20  # a needle has no inside
        veins = cv2.Laplacian(levels, cv2.CV_32F)[inside] / (abs(levels[inside].mean()) + 10)
        parts.append(
            np.sqrt(np.bincount(_patterns(levels)[inside], minlength=_PATTERNS) / inside.sum())
        )
        parts.append(np.arcsinh(100 * np.quantile(veins, QUANTILES[::2])))
    return np.concatenate(parts)


def _patterns(levels: Array) -> Array:
    """Give each pixel's local binary pattern, in the form that turning does not change."""
    padded, (height, width) = np.pad(levels, 1, "edge"), levels.shape
    brighter = np.array([padded[y : y + height, x : x + width] > levels for y, x in _RING])
    changes = (brighter != np.roll(brighter, 1, axis=0)).sum(axis=0)
    return np.where(changes <= 2, brighter.sum(axis=0), _PATTERNS - 1)


def colour(rgb: Array, mask: Array) -> Array:
    """Give the mean and deviation of the Lab colour."""
    return np.concatenate(cv2.meanStdDev(cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB), mask=mask))[:, 0]

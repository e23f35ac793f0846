"""Dense SIFT, from blurred maps of gradient direction: far quicker than point by point."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lifeclef.common.arrays import Array, Floats
from lifeclef.learn.method import Extractor, Features
from lifeclef.learn.pixels import read_picture
from lifeclef.plant.segmentation import resized

_CELL = 4  # pixels in a cell, and the step of the grid
_DIRECTIONS = 8
LENGTH = 4 * 4 * _DIRECTIONS
FULL_SCALE = 512  # descriptors are stored as bytes; an entry seldom passes a half


@dataclass(frozen=True)
class DenseSift(Extractor):
    side: int = 300  # of the finest scale, if the picture were square
    scales: int = 5  # each has half the area of the one before
    least_contrast: float = 5  # leaving out the sheet and the sky is worth five points of top-1
    most: int = 4000

    def __call__(self, path: Path) -> Features:
        grey = np.asarray(read_picture(path, self.side).convert("L"), np.float32)
        scales = (self.side / np.sqrt(2**level * grey.size) for level in range(self.scales))
        histograms = np.concatenate([gradient_histograms(resized(grey, scale)) for scale in scales])
        histograms = histograms[histograms.sum(axis=1) > 16 * self.least_contrast]
        histograms = histograms[
            np.linspace(
                0, len(histograms), min(self.most, len(histograms)), endpoint=False, dtype=int
            )
        ]
        roots = np.sqrt(histograms.clip(0) / histograms.sum(axis=1, keepdims=True))  # RootSIFT
        return {"descriptors": (roots * FULL_SCALE).round().clip(max=255).astype(np.uint8)}


def gradient_histograms(grey: Array) -> Floats:
    """Give (patches, 128): eight directions in each of 4 x 4 cells, for every patch of the grid."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.6)
    across, down = (cv2.Sobel(smooth, cv2.CV_32F, dx, 1 - dx, ksize=1) for dx in (1, 0))
    strengths, angles = (part.ravel() for part in cv2.cartToPolar(across, down))
    fractions, lower = np.modf(angles * np.float32(_DIRECTIONS / (2 * np.pi)))
    maps, pixels = np.zeros((grey.size, _DIRECTIONS), np.float32), np.arange(grey.size)
    for offset, share in (0, 1 - fractions), (1, fractions):
        maps[pixels, (lower.astype(np.intp) + offset) % _DIRECTIONS] = strengths * share
    tent = np.bartlett(2 * _CELL + 1)[1:-1] / _CELL
    blurred: Array = cv2.sepFilter2D(maps.reshape(*grey.shape, _DIRECTIONS), -1, tent, tent)
    cells = blurred[_CELL // 2 :: _CELL, _CELL // 2 :: _CELL]
    return sliding_window_view(cells, (4, 4), axis=(0, 1)).reshape(-1, LENGTH)

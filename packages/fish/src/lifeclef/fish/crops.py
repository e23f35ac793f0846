"""Crops: pictures with one fish in the middle, which fills about half of each side."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from lifeclef.common.arrays import Array, Floats
from lifeclef.learn.method import Extractor, Features
from lifeclef.learn.pixels import read_picture

_MARGIN = 1.8  # a crop's side over its box's, as in the crops of Fish4Knowledge
_ENOUGH_SIDE = 336


class CropExtractor(Extractor):
    """Works on a crop in memory, as a track has them, as well as on a file."""

    @abstractmethod
    def describe(self, crop: Image.Image) -> Features: ...

    def __call__(self, path: Path) -> Features:
        return self.describe(read_picture(path, _ENOUGH_SIDE))


@dataclass(frozen=True)
class Glance:
    """The middle of a crop, as a square."""

    size: int  # in pixels
    share: float  # of the crop's sides
    mirror: bool = False

    def at(self, crop: Image.Image) -> Array:
        """Give (size, size, 3) bytes."""
        left, top = np.array(crop.size) * (1 - self.share) / 2
        box = (left, top, crop.width - left, crop.height - top)
        pixels = np.asarray(crop.resize((self.size, self.size), Image.Resampling.BICUBIC, box))
        return np.ascontiguousarray(pixels[:, ::-1]) if self.mirror else pixels


def cut(pixels: Array, box: Floats) -> Array:
    """Cut out a box of x, y, width and height, given as shares of the frame's sides."""
    rows, columns = pixels.shape[:2]
    x, y, width, height = (box[:4] * (columns, rows, columns, rows)).tolist()
    spans, beyond = [], []
    for start, side, room in ((y, height, rows), (x, width, columns)):
        reach = _MARGIN * (side + max(width, height)) / 4  # a slender fish is only half squashed
        first = min(math.floor(start + side / 2 - reach), room - 1)
        end = max(math.ceil(start + side / 2 + reach), 1)
        spans.append(slice(max(first, 0), end))
        beyond.append((max(-first, 0), max(end - room, 0)))
    inside = pixels[tuple(spans)]
    return np.pad(inside, [*beyond, (0, 0)]) if beyond != [(0, 0), (0, 0)] else inside.copy()

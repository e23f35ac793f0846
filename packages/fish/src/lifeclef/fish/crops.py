"""Crops: pictures with one fish in the middle, which fills about half of each side."""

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
    frame = np.array(pixels.shape[1::-1])
    sides, centre = box[2:4] * frame, (box[:2] + box[2:4] / 2) * frame
    reach = _MARGIN * (sides + sides.max()) / 4  # a slender fish is only half squashed
    start = np.minimum(np.floor(centre - reach).astype(int), frame - 1)
    end = np.maximum(np.ceil(centre + reach).astype(int), 1)
    (left, top), (right, bottom) = start.clip(0), np.minimum(end, frame)
    beyond = (top - start[1], end[1] - bottom), (left - start[0], end[0] - right), (0, 0)
    return np.pad(pixels[top:bottom, left:right], beyond)

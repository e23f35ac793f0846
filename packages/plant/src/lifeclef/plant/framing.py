"""Choosing the part of a picture that a network sees."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from lifeclef.common.arrays import Array
from lifeclef.learn.pixels import read_picture

_GRID = 64  # the subject is sought on a thumbnail of this side
# Of 255: how far from the sheet's colour a pixel is still the sheet, and from where it is not.
_SAME_LEVEL, _OTHER_LEVEL = 30, 40
_PLAIN_SHARE = 0.8  # of the border, for it to be a sheet
_MARGIN = 0.06
_TURNS = {"mirror": Image.Transpose.FLIP_LEFT_RIGHT, "diagonal": Image.Transpose.TRANSVERSE}


@dataclass(frozen=True)
class Framing:
    """A square view. `squash` runs from a centre crop (0) to squashing the whole picture in (1)."""

    size: int = 224
    squash: float = 0.5
    turn: Literal["none", "mirror", "diagonal"] = "none"

    def apply(self, picture: Image.Image) -> Array:
        """Give (size, size, 3) bytes."""
        if self.turn != "none":
            picture = picture.transpose(_TURNS[self.turn])
        sides, short = np.array(picture.size), min(picture.size)
        left, top = ((sides - short * (sides / short) ** self.squash) / 2).clip(0)
        box = (left, top, picture.width - left, picture.height - top)
        return np.asarray(picture.resize((self.size, self.size), Image.Resampling.BICUBIC, box))


def read_subject(path: Path, size: int) -> Image.Image:
    """Read a picture for views of `size`, with any plain sheet around its subject trimmed off."""
    wanted = size * 3 // 2
    picture = read_picture(path, wanted)
    box = find_subject(picture)
    extent = ((box[2:] - box[:2]) * picture.size).max()
    if extent < size and min(picture.size) >= wanted:  # a small leaf on a large scan
        picture = read_picture(path, round(min(picture.size) * wanted / extent))
    left, top, right, bottom = box * np.tile(picture.size, 2)
    return picture.crop((int(left), int(top), int(np.ceil(right)), int(np.ceil(bottom))))


def find_subject(picture: Image.Image) -> Array:
    """Give (left, top, right, bottom) as shares of the picture; all of it unless it has a sheet."""
    sheet = sheet_colour(picture)
    if not sheet.size:
        return np.array([0.0, 0, 1, 1])
    rows, columns = np.nonzero(np.abs(_thumbnail(picture) - sheet).max(axis=2) > _OTHER_LEVEL)
    if len(rows) < 16:
        return np.array([0.0, 0, 1, 1])
    box = np.array([columns.min() + 1, rows.min() + 1, columns.max() + 2, rows.max() + 2]) / _GRID
    margin = _MARGIN * ((box[2:] - box[:2]) * picture.size).max() / np.array(picture.size)
    padded: Array = np.concatenate([box[:2] - margin, box[2:] + margin]).clip(0, 1)
    return padded


def sheet_colour(picture: Image.Image) -> Array:
    """Give the colour of the picture's border if it is plain, and else nothing."""
    border = border_of(_thumbnail(picture))
    colour: Array = np.median(border, axis=0)
    is_plain = np.mean(np.abs(border - colour).max(axis=1) < _SAME_LEVEL) >= _PLAIN_SHARE
    return colour if is_plain else colour[:0]


def _thumbnail(picture: Image.Image) -> Array:
    """Scanners leave a dark line along the very edge, so that is cut off."""
    return np.asarray(picture.resize((_GRID, _GRID), Image.Resampling.BOX), np.float32)[1:-1, 1:-1]


def border_of(pixels: Array) -> Array:
    """Give the outermost pixels, as one list."""
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])

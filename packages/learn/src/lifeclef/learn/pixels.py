"""Any picture as upright 8-bit RGB, decoded no larger than needed."""

import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFile

from lifeclef.common.arrays import Array, Floats
from lifeclef.common.pictures import open_picture, upright

_BRIGHTEST = 0.999  # the quantile that is, so that a hot pixel does not count
_HALF = 128  # a high byte below this leaves the top bit unused


def read_picture(path: Path, short_side: int) -> Image.Image:
    """Decode a picture, shrunk by a whole factor that leaves it at least `short_side` pixels."""
    with open_picture(path) as picture:
        picture.draft("RGB", (short_side, short_side))  # a JPEG then decodes ten times faster
        is_deep_colour = picture.mode in ("RGB", "RGBA") and _has_16_bits(picture)
        picture = upright(picture)
        if is_deep_colour:
            picture = _brightened(picture, path)
        rgb = _to_rgb(picture)
        return rgb.reduce(max(1, min(rgb.size) // short_side))


def _has_16_bits(picture: Image.Image) -> bool:
    return any(
        re.search(r"RGB[AX]?;16[BLN]", str(tile.args)) for tile in getattr(picture, "tile", ())
    )


def _brightened(high: Image.Image, path: Path) -> Image.Image:
    """Of 16-bit colour, Pillow keeps only the high bytes. If those are dark, the low ones count."""
    pixels = np.array(high)
    if not _is_dark(pixels):
        return high
    with open_picture(path) as low:
        assert isinstance(low, ImageFile.ImageFile)
        low.tile = [tile._replace(args=_other_byte(tile.args)) for tile in low.tile]
        levels = pixels * np.uint16(256) + np.asarray(upright(low))
    return Image.fromarray(colour_bytes(levels))


def colour_bytes(levels: Array) -> Array:
    """Bring RGB or RGBA of 16 bits to 8, however many of the 16 are in use.

    >>> colour_bytes(np.array([[[0, 2048, 4095]]], np.uint16))
    array([[[  0, 128, 255]]], dtype=uint8)
    """
    pixels: Array = (levels >> 8).astype(np.uint8)
    if _is_dark(pixels):
        pixels[..., :3] = _to_bytes(levels[..., :3].astype(np.float32))
    return pixels


def _is_dark(high_bytes: Array) -> bool:
    return bool(np.quantile(high_bytes[..., :3], _BRIGHTEST) < _HALF)


def _other_byte(args: Any) -> Any:
    """Give a decoder the opposite byte order."""
    if isinstance(args, tuple):
        return (_other_byte(args[0]), *args[1:])
    is_big_endian = args[-1] == "B" or (args[-1] == "N" and sys.byteorder == "big")
    return args[:-1] + ("L" if is_big_endian else "B")


def _to_bytes(levels: Floats, is_whole: bool = True) -> Array:
    """Scanners and microscopes often fill only 10, 12 or 14 of the 16 bits."""
    brightest = max(float(np.quantile(levels, _BRIGHTEST)), 1)
    white = max(255, 2 ** int(brightest).bit_length() - 1) if is_whole else brightest
    scaled: Array = (levels * (255 / white)).round().clip(max=255).astype(np.uint8)
    return scaled


def _to_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        levels = np.nan_to_num(np.asarray(picture, np.float32)).clip(0)
        picture = Image.fromarray(_to_bytes(levels, is_whole=picture.mode != "F"))
    if picture.has_transparency_data:  # a cut-out lies on a white sheet
        picture = Image.alpha_composite(
            Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")
        )
    return picture if picture.mode == "RGB" else picture.convert("RGB")

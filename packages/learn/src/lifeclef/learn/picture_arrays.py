"""Pictures that are given as arrays, or as Pillow's images."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFile

from lifeclef.common.arrays import Array
from lifeclef.common.errors import LifeclefError
from lifeclef.learn.in_memory import as_array
from lifeclef.learn.pixels import colour_bytes

_CHANNELS = (1, 3, 4)  # grey, RGB and RGBA
_PNG_MODES = ("1", "L", "LA", "I;16", "P", "RGB", "RGBA")


def write_picture(picture: Any, stem: str) -> Path:
    """Write a picture without loss. One that was opened and never touched is its own file."""
    if isinstance(picture, tuple):  # a table of crops may have their video's rate
        picture = picture[0]
    if not isinstance(picture, Image.Image):
        pixels = as_pixels(picture)
        is_deep_colour = pixels.dtype == np.uint16 and pixels.ndim == 3  # which Pillow cannot hold
        picture = Image.fromarray(colour_bytes(pixels) if is_deep_colour else pixels)
    elif _is_untouched(picture):
        return Path(picture.filename)  # type: ignore[attr-defined]
    # TIFF is written at the speed of a copy, but PNG keeps EXIF and a palette's transparency.
    if picture.info and picture.mode in _PNG_MODES:
        path, options = Path(f"{stem}.png"), {"exif": picture.getexif(), "compress_level": 0}
    else:
        path, options = Path(f"{stem}.tif"), {"compression": "raw"}
    picture.save(path, **options)
    return path


def as_pixels(picture: object) -> Array:
    """Give grey, RGB or RGBA, of 8 bits or of 16.

    >>> as_pixels(np.array([[0.0, 0.5, 1.0]]))
    array([[  0, 128, 255]], dtype=uint8)
    """
    pixels = as_array(picture)
    if pixels.ndim != 2 and (pixels.ndim != 3 or pixels.shape[2] not in _CHANNELS):
        is_turned = pixels.ndim == 3 and pixels.shape[0] in _CHANNELS
        raise LifeclefError(
            f"its shape is {pixels.shape}, and a picture's is (height, width) or (height, width, "
            "3)" + "; move the channels last" * is_turned
        )
    pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
    if pixels.dtype.kind == "u" and pixels.itemsize == 2:
        return pixels.astype(np.uint16)
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind in "iu" or pixels.min() < 0 or pixels.max() > 1:
        raise LifeclefError(
            f"it holds {pixels.dtype} from {pixels.min():g} to {pixels.max():g}, and pixels are "
            "uint8, uint16, or floats from 0 to 1"
        )
    return np.rint(pixels * np.float32(255)).astype(np.uint8)


def _is_untouched(picture: Image.Image) -> bool:
    if not isinstance(picture, ImageFile.ImageFile) or not isinstance(picture.filename, str):
        return False
    return bool(picture.tile) and picture.tell() == 0 and Path(picture.filename).is_file()

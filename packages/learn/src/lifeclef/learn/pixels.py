"""Any picture as upright 8-bit RGB, decoded no larger than needed."""

from pathlib import Path

import numpy as np
from PIL import Image

from lifeclef.common.pictures import open_picture, upright


def read_picture(path: Path, short_side: int) -> Image.Image:
    """Decode a picture, shrunk by a whole factor that leaves it at least `short_side` pixels."""
    with open_picture(path) as picture:
        picture.draft("RGB", (short_side, short_side))  # a JPEG then decodes ten times faster
        rgb = _to_rgb(upright(picture))
        return rgb.reduce(max(1, min(rgb.size) // short_side))


def _to_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        levels = np.nan_to_num(np.asarray(picture, np.float32)).clip(0)
        # Scanners and microscopes often fill only 10, 12 or 14 of the 16 bits.
        brightest = max(np.quantile(levels, 0.999), 1)
        white = brightest if picture.mode == "F" else max(255, 2 ** int(brightest).bit_length() - 1)
        picture = Image.fromarray((levels * (255 / white)).round().clip(max=255).astype(np.uint8))
    if picture.has_transparency_data:  # a cut-out lies on a white sheet
        picture = Image.alpha_composite(
            Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")
        )
    return picture if picture.mode == "RGB" else picture.convert("RGB")

"""Any picture as upright 8-bit RGB, decoded no larger than needed."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from lifeclef.common.errors import LifeclefError
from lifeclef.common.pictures import open_picture


def read_picture(path: Path, short_side: int) -> Image.Image:
    """Decode a picture, shrunk by a whole factor that leaves it at least `short_side` pixels."""
    with open_picture(path) as picture:
        picture.draft("RGB", (short_side, short_side))  # a JPEG then decodes ten times faster
        try:
            picture.load()
        except (EOFError, OSError, SyntaxError, ValueError) as error:
            raise LifeclefError(f"it is truncated or damaged ({error})") from error
        ImageOps.exif_transpose(picture, in_place=True)
        rgb = _to_rgb(picture)
        return rgb.reduce(max(1, min(rgb.size) // short_side))


def _to_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        levels = np.nan_to_num(np.asarray(picture, np.float32)).clip(0)
        # Scanners and microscopes often fill only 12 of the 16 bits.
        white = next(top for top in (1, 255, 4095, 65_535, levels.max()) if levels.max() <= top)
        picture = Image.fromarray((levels * (255 / white)).round().astype(np.uint8))
    if picture.has_transparency_data:  # a cut-out lies on a white sheet
        picture = Image.alpha_composite(
            Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")
        )
    return picture if picture.mode == "RGB" else picture.convert("RGB")

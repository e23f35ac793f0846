"""Opening pictures safely, and reading their time, place and camera."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import pillow_heif
from PIL import ExifTags, Image

from lifeclef.common.errors import LifeclefError
from lifeclef.common.limits import PICTURE_PIXELS, Limit

_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "HEIF", "BMP")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener()
# Pillow's own guard would refuse real scans. It stays on, at our limit.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, PICTURE_PIXELS.most)


@contextmanager
def open_picture(path: Path, limit: Limit = PICTURE_PIXELS) -> Iterator[Image.Image]:
    """Read a picture's header. Its pixels are decoded when they are first used."""
    # Given a name, Pillow maps raw TIFFs into memory, and scrambles those that are turned.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            picture = Image.open(file, formats=_FORMATS)
        except Image.DecompressionBombError as error:
            raise limit.passed() from error
        except OSError as error:
            raise LifeclefError("it is not a picture, or is damaged") from error
        limit.check(picture.width * picture.height)
        yield picture


def upright(picture: Image.Image) -> Image.Image:
    """Decode a picture, and turn it as its EXIF says, however malformed the rest of that is."""
    try:
        picture.load()
    except (EOFError, OSError, SyntaxError, ValueError) as error:
        raise LifeclefError(f"it is truncated or damaged ({error})") from error
    with suppress(Exception):
        return picture.transpose(_TURNS[picture.getexif()[ExifTags.Base.Orientation]])
    return picture


def read_exif(path: Path) -> dict[str, Any]:
    """Give what is known of `camera`, `taken` (a datetime), `latitude` and `longitude`."""
    found: dict[str, Any] = {}
    # EXIF is often malformed, and whoever decodes a bad picture reports it.
    with suppress(Exception), open_picture(path) as picture:
        exif = Image.Image.getexif(picture)  # PNG's own would decode the pixels
        shot, tags = exif.get_ifd(ExifTags.IFD.Exif), ExifTags.Base
        camera = exif.get(tags.Make), exif.get(tags.Model), shot.get(tags.BodySerialNumber)
        found["camera"] = " ".join(str(part).strip("\0 ") for part in camera if part)
        with suppress(ValueError):
            # Without a camera, DateTime is only when some program saved the file.
            taken = shot.get(tags.DateTimeOriginal) or (found["camera"] and exif.get(tags.DateTime))
            found["taken"] = datetime.strptime(re.sub(r"\D", "", str(taken))[:14], "%Y%m%d%H%M%S")
        gps, tag = exif.get_ifd(ExifTags.IFD.GPSInfo), ExifTags.GPS
        latitude = _degrees(gps[tag.GPSLatitude], gps[tag.GPSLatitudeRef])
        longitude = _degrees(gps[tag.GPSLongitude], gps[tag.GPSLongitudeRef])
        has_fix = (latitude, longitude) != (0, 0)
        if has_fix and abs(latitude) <= 90 and abs(longitude) <= 180:
            found |= {"latitude": latitude, "longitude": longitude}
    return found


def _degrees(parts: tuple[float, float, float], hemisphere: str) -> float:
    is_negative = hemisphere[:1].upper() in ("S", "W")
    degrees, minutes, seconds = map(float, parts)
    return round((degrees + minutes / 60 + seconds / 3600) * (-1 if is_negative else 1), 7)

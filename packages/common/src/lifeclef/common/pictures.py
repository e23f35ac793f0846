"""Opening pictures safely, and reading their time, place and camera."""

import warnings
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import pillow_heif
from PIL import ExifTags, Image

from lifeclef.common.errors import LifeclefError

# The largest cameras give 400 million, and a herbarium sheet at 1,200 dpi about 300 million.
MAX_PIXELS = 500_000_000
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "HEIF", "BMP")

pillow_heif.register_heif_opener()
# Pillow's own guard would refuse real scans. It stays on, at our limit.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def open_picture(path: Path) -> Image.Image:
    """Read a picture's header. Its pixels are decoded when they are first used."""
    too_large = LifeclefError(f"it has more than {MAX_PIXELS:,} pixels; scale it down")
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = Image.open(path, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except OSError as error:
        if error.errno:  # of the file system, not of the picture
            raise
        raise LifeclefError("it is not a picture, or is damaged") from error
    if picture.width * picture.height > MAX_PIXELS:
        picture.close()
        raise too_large
    return picture


def read_exif(path: Path) -> dict[str, Any]:
    """Give what is known of `camera`, `taken` (a datetime), `latitude` and `longitude`."""
    found: dict[str, Any] = {}
    # EXIF is often malformed, and whoever decodes a bad picture reports it.
    with (
        suppress(Exception),
        warnings.catch_warnings(action="ignore"),
        open_picture(path) as picture,
    ):
        exif = Image.Image.getexif(picture)  # PNG's own would decode the pixels
        shot, tags = exif.get_ifd(ExifTags.IFD.Exif), ExifTags.Base
        camera = exif.get(tags.Make), exif.get(tags.Model), shot.get(tags.BodySerialNumber)
        found["camera"] = " ".join(str(part).strip("\0 ") for part in camera if part)
        with suppress(ValueError):
            taken = str(shot.get(tags.DateTimeOriginal) or exif.get(tags.DateTime))
            found["taken"] = datetime.strptime(taken[:19], "%Y:%m:%d %H:%M:%S")
        gps, tag = exif.get_ifd(ExifTags.IFD.GPSInfo), ExifTags.GPS
        latitude = _degrees(gps[tag.GPSLatitude], gps[tag.GPSLatitudeRef] == "S")
        longitude = _degrees(gps[tag.GPSLongitude], gps[tag.GPSLongitudeRef] == "W")
        if (
            abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude)
        ):  # 0, 0: no fix
            found |= {"latitude": latitude, "longitude": longitude}
    return found


def _degrees(parts: tuple[float, float, float], is_negative: bool) -> float:
    degrees, minutes, seconds = map(float, parts)
    return round((degrees + minutes / 60 + seconds / 3600) * (-1 if is_negative else 1), 7)

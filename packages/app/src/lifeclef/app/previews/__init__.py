"""A sighting as something to see and hear: a photo, a spectrogram with its sound, a boxed fish."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from lifeclef.common.errors import LifeclefError
from lifeclef.learn.pixels import read_picture

Row = Mapping[Any, Any]  # of `Sightings.rows`; `path` and `medium` are enough for a whole file
_QUALITY = 70


@dataclass(frozen=True)
class Preview:
    picture: bytes  # JPEG
    sound: bytes = b""  # MP3, of just what the picture shows


def preview(row: Row, size: tuple[int, int] = (320, 240), seconds: float = 6) -> Preview:
    """Render a sighting no larger than `size`. Of a longer sound, the loudest `seconds` are taken.

    A file that is missing or damaged raises a `LifeclefError`.
    """
    if not row["path"] or not row["medium"]:
        raise LifeclefError("its file was not found")
    try:
        if row["medium"] == "sound":
            from lifeclef.app.previews import sounds

            samples = sounds.excerpt(Path(row["path"]), _span(row), seconds)
            return Preview(as_jpeg(sounds.spectrogram(samples, size)), sounds.mp3(samples))
        if row["medium"] == "video":
            from lifeclef.app.previews.videos import boxed_fish

            return Preview(as_jpeg(next(boxed_fish(row["path"], [row], size))))
        picture = read_picture(Path(row["path"]), max(size))
    except OSError as error:
        raise LifeclefError(f"it cannot be read ({error.strerror or error})") from error
    picture.thumbnail(size, Image.Resampling.LANCZOS)
    return Preview(as_jpeg(picture))


def as_jpeg(picture: Image.Image) -> bytes:
    """Encode pixels alone: EXIF, with its position, stays behind."""
    file = io.BytesIO()
    picture.info.clear()
    picture.save(file, "JPEG", quality=_QUALITY, optimize=True)
    return file.getvalue()


def _span(row: Row) -> tuple[float, float] | None:
    return None if pd.isna(row.get("start")) else (row["start"], row["end"])

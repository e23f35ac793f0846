"""Boxes and names drawn on the video, and on the frame of each MaxN, for a person to check."""

import colorsys
import math
import re
import zlib
from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from lifeclef.common.arrays import Array
from lifeclef.common.boxes.reading import read_annotated_video
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.file_names import match_files
from lifeclef.common.outputs import refuse_input, staged_file
from lifeclef.common.tables import Data, PathLike, Source
from lifeclef.fish.counts import MOMENT, counted_as, peaks
from lifeclef.fish.encoding import write_video
from lifeclef.fish.frames import EVERY_FRAME, Excerpt, Reading, Size, Video, fitted
from lifeclef.fish.picture_folders import picture_folder
from lifeclef.fish.seeking import frames_at
from lifeclef.fish.videos import find_footage, find_video, renumbered, report_damage
from lifeclef.learn.progress import track
from lifeclef.learn.skipped import Skipped, skip

_LEAST_PIXELS, _MOST_PIXELS = 640 * 480, 1920 * 1080  # names must be legible, and files small


def draw(
    boxes: Source,
    video: PathLike,
    out: PathLike,
    *,
    excerpt: Excerpt = EVERY_FRAME,
    overwrite: bool = False,
) -> list[Skipped]:
    """Write an MP4 of one video with its detections or annotations. Damage is returned."""
    if Path(out).suffix.lower() != ".mp4":
        raise LifeclefError(f"{out} will be an MP4 file: give it a name that ends in .mp4.")
    reading = Reading(find_video(video), excerpt, threads=0)
    refuse_input(
        Path(out), Path(video), *([] if isinstance(boxes, pd.DataFrame) else [Path(boxes)])
    )
    rows = _boxes_of(boxes, list(reading.deployment.chapters))
    places, frames = rows.groupby("frame").indices, iter(reading)
    with staged_file(Path(out), overwrite) as scratch:
        first = next(frames)
        size = _drawn_size(first.size)

        def painted() -> Iterator[tuple[float, Array]]:
            for frame in track(chain([first], frames), reading.expected_frames(), "Drawing"):
                own = rows.iloc[places.get(frame.number, [])]
                yield (
                    frame.time - first.time,
                    np.asarray(_paint(frame.pixels(size), own, frame.size)),
                )

        write_video(scratch, painted(), size)
    return report_damage(reading.deployment, reading.problems)


def stills(boxes: Source, videos: Data, out: PathLike, *, overwrite: bool = False) -> list[Skipped]:
    """Write the frame of each species' MaxN in each deployment, with the fish that it counts."""
    deployments, skipped = find_footage(videos).deployments, []
    chapters = [video for one in deployments for video in one.chapters]
    rows = _boxes_of(boxes, chapters)
    with picture_folder(Path(out), "* MaxN * frame *.png", chapters, overwrite) as scratch:
        for deployment in track(deployments, len(deployments), "Drawing"):
            own = pd.concat(rows[rows["video"] == video.name] for video in deployment.chapters)
            moments = peaks(own).reset_index()
            for video in deployment.chapters:
                wanted = moments[moments["video"] == video.name]
                try:
                    pictures = frames_at(video, wanted["frame"].tolist())
                    for peak, pixels in zip(wanted.to_dict("records"), pictures, strict=True):
                        name = "{video} {species} MaxN {fish} frame {frame}.png".format_map(peak)
                        shown = own.loc[(own[MOMENT] == pd.Series(peak)[MOMENT]).all(axis=1)]
                        _still(pixels, shown).save(scratch / re.sub(r"[^\w #.\-]", "_", name))
                except LifeclefError as error:
                    skipped.append(skip(video.name, str(error)))
    return skipped


def _boxes_of(source: Source, videos: list[Video]) -> pd.DataFrame:
    """Read the boxes of some videos, under those videos' names and in order of frames."""
    found = read_annotated_video(source)
    names = match_files(found.names, [video.name for video in videos])
    if not names:
        ours = list_some([video.name for video in videos], 3)
        raise LifeclefError(f"The boxes are of {list_some(found.names, 3)}, and not of {ours}.")
    rows = renumbered(found.renamed(names), videos).rows.sort_values("frame", kind="stable")
    return rows.assign(species=counted_as(rows))


def _drawn_size(size: Size) -> Size:
    return fitted(size, min(max(math.prod(size), _LEAST_PIXELS), _MOST_PIXELS), 2)


def _still(pixels: Array, boxes: pd.DataFrame) -> Image.Image:
    picture = Image.fromarray(pixels)
    return _paint(np.asarray(picture.resize(_drawn_size(picture.size))), boxes, picture.size)


def _paint(pixels: Array, boxes: pd.DataFrame, original: Size) -> Image.Image:
    picture = Image.fromarray(pixels)
    pen, font = ImageDraw.Draw(picture), _font(round(math.sqrt(math.prod(picture.size)) / 45))
    scale = np.divide(picture.size, original)
    for box in boxes.to_dict("records") if len(boxes) else ():
        left, top = scale * (box["x"], box["y"])
        right, bottom = (left, top) + scale * (box["width"], box["height"])
        colour = _colour(box["species"])
        pen.rectangle((left, top, right, bottom), outline=colour, width=2)
        label = " ".join(box["species"].split())
        label = f"{box['track']} {label}" if box["track"] >= 0 else label
        across = max(0, min(left, picture.width - pen.textlength(label, font)))
        place = (across, top - 2) if top > 1.5 * font.size else (across, bottom + font.size + 4)
        pen.text(place, label, colour, font, "ld", stroke_width=2, stroke_fill="black")
    return picture


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return cast(ImageFont.FreeTypeFont, ImageFont.load_default(size))


def _colour(species: str) -> tuple[int, ...]:
    """A species keeps its colour from one video to the next."""
    hue = zlib.crc32(species.encode()) / 2**32
    return tuple(round(255 * level) for level in colorsys.hsv_to_rgb(hue, 0.45, 1))

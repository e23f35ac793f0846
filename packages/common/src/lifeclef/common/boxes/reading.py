"""Reading boxes in video, whichever program wrote them."""

import posixpath
from pathlib import Path

import pandas as pd

from lifeclef.common import cells, media
from lifeclef.common.annotation_files import Kind, Parser, holds_annotations, read_annotations
from lifeclef.common.annotations import Annotations
from lifeclef.common.boxes import box_tables, coco, fishclef, mot, viame
from lifeclef.common.columns import BOXES
from lifeclef.common.tables import HEAD_BYTES, Source, read_header


def read_boxes(source: Source) -> pd.DataFrame:
    """Read `video, frame, track, x, y, width, height, species, optional`, and the video's `path`.

    The source is FishCLEF XML, Fish4Knowledge contours, VIAME CSV, MOT, COCO, our detections
    table, a folder of those, or a data frame. Frames count from 0, and `x, y` is the top-left
    pixel, which may lie outside the picture. Without a track, `track` is -1; without a name,
    `species` is "". An `optional` box is too faint to be demanded. Detections also have `score`
    and `probability`.
    """
    return read_annotated_video(source).rows


def read_annotated_video(source: Source) -> Annotations:
    """Read boxes as `read_boxes` does, with the videos and frames that were annotated.

    `files` has `video` and `path`, and `listed` has `video` and `frame`.
    """
    return read_annotations(source, VIDEO)


def has_boxes(source: Source) -> bool:
    """See, from the beginnings of its files, whether DATA is annotated video."""
    return holds_annotations(source, VIDEO)


def _parser_of(source: Source) -> Parser | None:
    if isinstance(source, pd.DataFrame) or Path(source).suffix.lower() in cells.WORKBOOK_SUFFIXES:
        return _parser_of_table(source)
    path = Path(source)
    head = cells.read_text(path, HEAD_BYTES)
    if fishclef.ROOT.match(head):
        return lambda _: fishclef.parse_xml(path)
    if coco.BEGINNING.match(head) or coco.RESULTS.match(head):
        return lambda _: coco.parse_coco(path)
    if path.suffix.lower() in (".xml", ".json"):
        return None
    if mot.MOT_LINE.match(head):
        return lambda _: mot.parse_mot(path)
    if viame.VIAME_LINE.match(head.lstrip()):
        return lambda _: viame.parse_viame(path)
    return _parser_of_table(path)


def _parser_of_table(source: Source) -> Parser | None:
    return box_tables.parse_table if box_tables.is_box_table(read_header(source, BOXES)) else None


def _videos_among(names: list[str]) -> list[str]:
    """A folder of pictures is a video too."""
    suffixes = {name: media.split_suffix(name)[1] for name in names}
    folders = (posixpath.dirname(name) for name in names if suffixes[name] in media.PICTURES)
    videos = [name for name in names if suffixes[name] in media.VIDEOS]
    return videos + [folder for folder in dict.fromkeys(folders) if folder]


VIDEO = Kind(
    "FishCLEF XML, Fish4Knowledge contours, VIAME CSV or COCO JSON",
    {".xml", ".json", ".csv", ".tsv", ".txt", *cells.WORKBOOK_SUFFIXES},
    _parser_of,
    box_tables.parse_table,
    _videos_among,
)

"""Reading boxes in video, whichever program wrote them."""

import posixpath
from pathlib import Path

import pandas as pd

from lifeclef.common import media
from lifeclef.common.annotation_files import Kind, Parser, holds_annotations, read_annotations
from lifeclef.common.annotations import Annotations
from lifeclef.common.boxes import box_tables, coco, fishclef, mot, viame
from lifeclef.common.columns import BOXES
from lifeclef.common.documents import read_head
from lifeclef.common.layouts import without_header
from lifeclef.common.tables import Source, read_header
from lifeclef.common.workbooks import WORKBOOK_SUFFIXES, is_workbook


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
    if isinstance(source, pd.DataFrame):
        return _parser_of_table(source)
    path = Path(source)
    head = "" if is_workbook(path) else read_head(path)
    if fishclef.ROOT.match(head):
        return lambda _: fishclef.parse_xml(path)
    if coco.BEGINNING.match(head) or coco.RESULTS.match(head):
        return lambda _: coco.parse_coco(path)
    if path.suffix.lower() in (".xml", ".json"):
        return None
    layout = without_header(path)
    if layout.begins_with(mot.MOT_LINE):
        return lambda _: mot.parse_mot(path)
    if layout.begins_with(viame.VIAME_LINE) or any(map(viame.HEADER.match, layout.title)):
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
    {".xml", ".json", ".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES},
    _parser_of,
    box_tables.parse_table,
    _videos_among,
)

"""The XML of FishCLEF 2015, and the contours of Fish4Knowledge."""

import html
import re
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd

from lifeclef.common import documents, limits
from lifeclef.common.annotations import Annotations
from lifeclef.common.boxes.box_tables import (
    BOX,
    NO_TRACK,
    boxes_from_cells,
    frame_numbers,
)
from lifeclef.common.errors import LifeclefError
from lifeclef.common.file_names import without_suffix
from lifeclef.common.queries import file_stem
from lifeclef.common.tables import Table

ROOT = re.compile(r"(?is)\s*(<!--.*?-->\s*|<[?!][^>]*>[\s\]>]*)*+<video\b")
# `species_id` is left alone: one id stands for up to three species in the official test set.
_ATTRIBUTES = {
    "track": ("trackingId",),
    "x": ("x",),
    "y": ("y",),
    "width": ("w",),
    "height": ("h",),
    "species": ("fish_species", "species_name"),
    "optional": ("optional",),
    "score": ("score",),
    "probability": ("probability",),
}


def parse_xml(path: Path) -> Annotations:
    """Read one video's boxes. Its `id` names the whole recording, so the file's name counts."""
    try:
        root = documents.parse_xml(documents.read_text(path, limits.XML_BYTES))
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2].lower()
            element.attrib = {name.lower(): value for name, value in element.items()}
        frames = list(root.iter("frame"))
        boxes = [
            (frame.get("id", ""), *_describe(fish))
            for frame in frames
            for fish in frame.iter("object")
            if fish.get("objecttype", "fish").lower() == "fish"  # the rest is scenery
        ]
        key_frames = _key_frames(root, path)
    except (LookupError, ValueError) as error:
        raise LifeclefError(f"{path} cannot be read as FishCLEF XML: {error}.") from error
    rows = pd.DataFrame(boxes, range(1, len(boxes) + 1), ["frame", *_ATTRIBUTES], dtype="str")
    rows = rows.drop(
        columns=[name for name in ("score", "probability") if (rows[name] == "").all()]
    )
    if key_frames is None:
        ids = pd.DataFrame({"frame": [frame.get("id", "") for frame in frames]}, dtype="str")
        key_frames = frame_numbers(Table(ids.set_axis(ids.index + 1), str(path), "frame")).tolist()
    return boxes_from_cells(Table(rows, str(path), "object"), key_frames)


def _describe(fish: Element) -> list[str]:
    cells = {
        column: next(filter(None, (fish.get(name.lower(), "").strip() for name in names)), "")
        for column, names in _ATTRIBUTES.items()
    }
    if not cells["x"] and (contour := fish.findtext("contour", "").strip()):
        points = np.array(contour.replace(",", " ").split(), dtype=float).reshape(-1, 2)
        box = *points.min(axis=0), *(np.ptp(points, axis=0) + 1)  # its points are pixels
        cells |= dict(zip(BOX, map(str, box), strict=True))
    return list(cells.values())


def _key_frames(root: Element, path: Path) -> list[int] | None:
    """Give the frames that Fish4Knowledge says were annotated. Others outline scenery."""
    spans = [
        range(int(span.attrib["start"]), int(span.attrib["end"]) + 1)
        for span in root.iter("keyframe")
    ]
    limits.LISTED_FRAMES.check(sum(map(len, spans)), path)
    return [frame for span in spans for frame in span] if spans else None


def xml_documents(boxes: Annotations) -> dict[str, str]:
    """Give each video's XML, in whole pixels. Tracks and scores go in attributes of our own."""
    rows = boxes.rows
    names = {name: html.escape(name or "NULL") for name in rows["species"].unique()}
    objects = '    <object fish_species="' + rows["species"].map(names).astype("str") + '"'
    cells = rows.assign(**{name: rows[name].round().astype(int) for name in BOX})
    for column in cells.columns.intersection([*BOX, "track", "score", "probability"]):
        attribute = f' {_ATTRIBUTES[column][0]}="' + cells[column].astype("str") + '"'
        objects += attribute.fillna("").mask((column == "track") & (rows["track"] == NO_TRACK), "")
    objects += rows["optional"].map({True: ' optional="1"/>\n', False: "/>\n"}).astype("str")
    frames: dict[str, dict[int, list[str]]] = {name: {} for name in boxes.names}
    for video, frame in boxes.listed.sort_values("frame").to_numpy().tolist():
        frames[video][frame] = []
    for video, frame, line in rows[["video", "frame"]].assign(line=objects).to_numpy().tolist():
        frames[video][frame].append(line)
    return {video: _document(video, its_frames) for video, its_frames in frames.items()}


def _document(video: str, frames: dict[int, list[str]]) -> str:
    body = "".join(f'  <frame id="{n}">\n{"".join(fish)}  </frame>\n' for n, fish in frames.items())
    name = html.escape(without_suffix(file_stem(video)))
    return f'<?xml version="1.0" encoding="utf-8"?>\n<video id="{name}">\n{body}</video>\n'

"""Tables of boxes. Every other format is turned into one, and checked here."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from lifeclef.common.annotations import UNNAMED, Annotations
from lifeclef.common.arrays import Ints
from lifeclef.common.columns import BOXES, column_key, find_columns
from lifeclef.common.tables import Source, Table, named_species, read_table, without_no_values
from lifeclef.common.values import as_flags, as_numbers

BOX = ["x", "y", "width", "height"]
COLUMNS = ("video", "frame", "track", *BOX, "species", "optional")
NO_TRACK = -1
NO_NAME = "unknown"  # for formats in which every box needs a species; it is read as none
_NOTHING = ("", "0", "0.0", "0,0")
_NEEDED = ("frame", *BOX)


def is_box_table(header: list[str]) -> bool:
    """Tell a table of boxes from one of crops or predictions, which may say where each was cut."""
    keys = set(map(column_key, header))
    lists_files = "video" not in keys and bool(keys & {"path", "query"})
    has_boxes = find_columns(header, BOXES).keys() >= set(_NEEDED)
    return has_boxes and not lists_files and "rank" not in keys


def parse_table(source: Source) -> Annotations:
    """Read our detections table, or annotations laid out like it."""
    table = read_table(source, BOXES, [(name,) for name in _NEEDED])
    is_empty = table.rows[BOX].isin(_NOTHING).all(axis="columns")  # a frame with no fish
    found = boxes_from_cells(replace(table, rows=table.rows[~is_empty]))
    if not is_empty.any():
        return found
    points = table.rows[is_empty].assign(**dict.fromkeys(BOX, "0"))
    empty = boxes_from_cells(replace(table, rows=points))
    files, listed = pd.concat([found.files, empty.files]), pd.concat([found.listed, empty.listed])
    return Annotations(found.rows, files.drop_duplicates(), listed)


def boxes_from_cells(table: Table, also_listed: Iterable[int] = ()) -> Annotations:
    """Check cells that have our columns' names, and give them their types.

    `also_listed` are annotated frames of a file's one video, with or without a box.
    """
    rows = table.rows.copy(deep=False)
    if "video" in rows:
        table.refuse(rows["video"] == "", "video", "but every row needs one.")
    rows = rows.assign(
        video=rows.get("video", UNNAMED),
        frame=frame_numbers(table),
        track=_track_numbers(rows["track"]) if "track" in rows else NO_TRACK,
        **{name: table.numbers(name) for name in BOX},
        species=named_species(rows) if "species" in rows else "",
        optional=as_flags(rows["optional"]) if "optional" in rows else False,
    )
    for side in ("width", "height"):
        table.refuse(rows[side] < 0, side, "which is less than nothing.")
    for column in rows.columns.intersection(["score", "probability"]):
        rows[column] = table.numbers(column, optional=True)
    if "score" in rows or "probability" in rows:
        rows["score"] = rows.get("score", rows.get("probability"))
        rows["probability"] = rows.get("probability", rows["score"])
    else:  # annotators sometimes save a box twice
        rows = rows.drop_duplicates(["video", "frame", *BOX, "species"])
    names = rows["video"].unique() if "video" in table.rows else [UNNAMED]
    others = pd.DataFrame({"video": UNNAMED, "frame": np.fromiter(also_listed, np.int64)})
    return Annotations(
        rows[[*COLUMNS, *(name for name in rows if name not in COLUMNS)]],
        pd.DataFrame({"video": names}, dtype="str"),
        pd.concat([others, rows[["video", "frame"]]]),
    )


def frame_numbers(table: Table) -> Ints:
    """Read the column `frame`."""
    frames = table.numbers("frame")
    is_bad = (frames < 0) | (frames != np.floor(frames)) | (frames > np.iinfo(np.int32).max)
    table.refuse(is_bad, "frame", "which is not 0, 1, 2...")
    return frames.astype(np.int64)


def _track_numbers(cells: "pd.Series[str]") -> Ints:
    """Tracks keep their numbers, or are numbered if they have names."""
    codes, names = pd.factorize(without_no_values(cells))
    numbers = as_numbers(pd.Series(names).replace("", str(NO_TRACK)))
    if not (numbers == np.floor(numbers)).all():
        numbers = np.where(names == "", NO_TRACK, np.arange(len(names)))
    tracks: Ints = numbers.astype(np.int64)[codes]
    return tracks

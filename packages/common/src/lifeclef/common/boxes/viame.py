"""The CSV of VIAME and DIVE."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common.annotations import Annotations
from lifeclef.common.boxes.box_tables import NO_NAME, NO_TRACK, boxes_from_cells
from lifeclef.common.csv_writing import csv_lines
from lifeclef.common.layouts import without_header
from lifeclef.common.tables import Table, read_headerless, recode
from lifeclef.common.values import LIKE_A_NUMBER

HEADER = re.compile(r"(?i)#.{0,100}track-id")
# The header, or a track, a picture's name, and seven numbers.
VIAME_LINE = re.compile(rf"{HEADER.pattern}|{LIKE_A_NUMBER}\t[^\t]*(\t{LIKE_A_NUMBER}){{7}}")
_RATE = re.compile(r"(?im)^# *metadata.*?\bfps: *(\d+(?:[.,]\d+)?)")
_SAME_RATE = 1.01  # 30 and 29.97 are one rate, rounded
_HEADER = (
    "# 1: Detection or Track-id,2: Video or Image Identifier,3: Unique Frame Identifier,"
    "4-7: Img-bbox(TL_x,TL_y,BR_x,BR_y),8: Detection or Length Confidence,"
    "9: Target Length (0 or -1 if invalid),"
    "10-11+: Repeated Species,Confidence Pairs or Attributes\n"
)
_FIXED = ("track", "picture", "frame", "x", "y", "right", "bottom", "score", "length")


def parse_viame(path: Path) -> Annotations:
    """Read one video's boxes, each under its likeliest species."""
    layout = without_header(path)
    grid = read_headerless(path).rows if layout.top else pd.DataFrame({0: []}, dtype="str")
    grid = grid[~grid[0].str.startswith("#")]
    pairs = max(1, (grid.shape[1] - len(_FIXED) + 1) // 2)
    grid = grid.reindex(columns=range(len(_FIXED) + 2 * pairs), fill_value="").astype("str")
    names, scores = grid.iloc[:, len(_FIXED) :: 2], grid.iloc[:, len(_FIXED) + 1 :: 2]
    words = names.to_numpy().astype(str)
    is_pair = (words != "") & ~np.strings.startswith(words, "(")
    is_pair = np.logical_and.accumulate(is_pair, axis=1)  # attributes follow the pairs
    confidences = Table(scores.where(is_pair, "").add_prefix("score of column "), str(path), "line")
    numbers = np.column_stack(
        [confidences.numbers(n, optional=True) for n in confidences.rows.columns]
    )
    best = np.arange(len(grid)), np.nan_to_num(numbers, nan=-np.inf).argmax(axis=1)
    table = Table(grid.iloc[:, : len(_FIXED)].set_axis(_FIXED, axis="columns"), str(path), "line")
    rows = table.rows[["track", "frame", "x", "y"]].assign(
        width=table.numbers("right") - table.numbers("x"),
        height=table.numbers("bottom") - table.numbers("y"),
        species=pd.array(np.where(is_pair[best], words[best], ""), dtype="str"),
    )
    score = table.numbers("score", optional=True)
    if ((score > 0) & (score < 1)).any() or (numbers[best] < 1).any():  # people are always sure
        rows = rows.assign(score=table.rows["score"], probability=numbers[best].astype(str))
    found = boxes_from_cells(Table(rows, table.source, table.unit))
    rate = _RATE.search("\n".join([*layout.title, *map(" ".join, layout.top)]))
    files = found.files.assign(annotated_fps=float(rate[1].replace(",", ".")) if rate else np.nan)
    return replace(found, files=files)


def in_decoded_frames(rows: pd.DataFrame, videos: pd.DataFrame) -> pd.DataFrame:
    """Renumber frames that DIVE counted at a rate of its own.

    `videos` has `video`, the reader's `annotated_fps`, and the video's true `fps`.
    """
    rates = videos.set_index("video").reindex(columns=["fps", "annotated_fps"]).astype(float)
    steps = rates["fps"] / rates["annotated_fps"]
    steps = steps.where(np.isfinite(steps) & (steps > _SAME_RATE), 1.0)
    frames = rows["frame"] * recode(rows["video"], steps, "float64")
    return rows.assign(frame=frames.round().astype(np.int64))


def viame_tables(boxes: Annotations) -> dict[str, str]:
    """Give each video's CSV. A box without a track becomes a track of its own."""
    rows = boxes.rows
    is_alone = rows["track"] == NO_TRACK
    scores = rows.reindex(columns=["score", "probability"]).fillna(1.0)
    columns = [
        rows["track"].mask(is_alone, rows["track"].max() + is_alone.cumsum()),
        pd.Series("", rows.index),
        *(rows[name] for name in ("frame", "x", "y")),
        (rows["x"] + rows["width"]).round(6),
        (rows["y"] + rows["height"]).round(6),
        scores["score"],
        pd.Series(-1, rows.index),
        rows["species"].replace("", NO_NAME),
        scores["probability"],
    ]
    lines = csv_lines(pd.concat(columns, axis="columns", ignore_index=True))[1:]
    rates = boxes.files.reindex(columns=["annotated_fps", "fps"]).bfill(axis="columns").iloc[:, 0]
    return {
        name: _HEADER + f"# metadata,fps: {rate:g}\n" * (rate > 0) + text
        for (name, text), rate in zip(
            boxes.join_by_recording(lines).items(), rates.tolist(), strict=True
        )
    }

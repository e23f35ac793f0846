"""The CSV of VIAME and DIVE, and MOTChallenge's, which looks like it and means something else."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common.annotations import Annotations
from lifeclef.common.boxes.box_tables import boxes_from_cells
from lifeclef.common.tables import Table, read_headerless

# A comment that names the columns, or a track, a picture's name, and seven numbers.
VIAME_LINE = re.compile(
    r'(?is)"?#.{0,2000}?track-id'
    r'|("?#[^\n]*\n\s*)*"?\d+"?([,;\t])[^,;\t\n]*(\2[ "]*-?[\d.]+[ "]*){7}'
)
MOT_LINE = re.compile(r"\s*\d+, *-?\d+(, *-?[\d.]+){4,8} *(\r|\n|$)")
_FIXED = ("track", "picture", "frame", "x", "y", "right", "bottom", "score", "length")


def parse_viame(path: Path) -> Annotations:
    """Read one video's boxes, each under its likeliest species."""
    grid = read_headerless(path).rows
    grid = grid[~grid[0].str.startswith("#")]
    pairs = max(1, (grid.shape[1] - len(_FIXED) + 1) // 2)
    grid = grid.reindex(columns=range(len(_FIXED) + 2 * pairs), fill_value="").astype("str")
    names, scores = grid.iloc[:, len(_FIXED) :: 2], grid.iloc[:, len(_FIXED) + 1 :: 2]
    is_pair = ((names != "") & ~names.apply(lambda cells: cells.str.startswith("("))).to_numpy()
    is_pair = np.logical_and.accumulate(is_pair.astype(bool), axis=1)  # attributes follow the pairs
    confidences = Table(scores.where(is_pair, "").add_prefix("score of column "), str(path), "line")
    numbers = np.column_stack(
        [confidences.numbers(n, optional=True) for n in confidences.rows.columns]
    )
    best = np.arange(len(grid)), np.nan_to_num(numbers, nan=-np.inf).argmax(axis=1)
    table = Table(grid.iloc[:, : len(_FIXED)].set_axis(_FIXED, axis="columns"), str(path), "line")
    rows = table.rows[["track", "frame", "x", "y"]].assign(
        width=table.numbers("right") - table.numbers("x"),
        height=table.numbers("bottom") - table.numbers("y"),
        species=pd.array(np.where(is_pair[best], names.to_numpy()[best], ""), dtype="str"),
    )
    score = table.numbers("score", optional=True)
    if ((score > 0) & (score < 1)).any() or (numbers[best] < 1).any():  # people are always sure
        rows = rows.assign(score=table.rows["score"], probability=numbers[best].astype(str))
    return boxes_from_cells(Table(rows, table.source, table.unit))


def parse_mot(path: Path) -> Annotations:
    """Read `frame, track, left, top, width, height, confidence`, all counted from 1."""
    columns = ["frame", "track", "x", "y", "width", "height", "score"]
    grid = read_headerless(path, [","]).rows.reindex(columns=range(len(columns)), fill_value="1")
    table = Table(grid.set_axis(columns, axis="columns"), str(path), "line")
    rows = table.rows.assign(**{name: table.numbers(name) - 1 for name in ("frame", "x", "y")})
    if np.isin(score := table.numbers("score"), (-1, 0, 1)).all():  # in truth, 0 means "ignore"
        rows = rows.drop(columns="score").assign(optional=np.where(score == 0, "1", "0"))
    return boxes_from_cells(Table(rows, table.source, table.unit))

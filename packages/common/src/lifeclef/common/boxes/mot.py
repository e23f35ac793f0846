"""MOTChallenge's text, which looks like VIAME's and means something else."""

import re
from pathlib import Path

import numpy as np

from lifeclef.common.annotations import Annotations
from lifeclef.common.boxes.box_tables import boxes_from_cells
from lifeclef.common.limits import LISTED_FRAMES
from lifeclef.common.tables import Table, read_headerless
from lifeclef.common.values import LIKE_A_NUMBER

MOT_LINE = re.compile(rf"{LIKE_A_NUMBER}(\t{LIKE_A_NUMBER}){{5,9}}\t*$")


def parse_mot(path: Path) -> Annotations:
    """Read `frame, track, left, top, width, height, confidence`, all counted from 1.

    Every frame is annotated, up to the last that has a box.
    """
    columns = ["frame", "track", "x", "y", "width", "height", "score"]
    grid = read_headerless(path).rows.reindex(columns=range(len(columns)), fill_value="1")
    table = Table(grid.set_axis(columns, axis="columns"), str(path), "line")
    rows = table.rows.assign(**{name: table.numbers(name) - 1 for name in ("frame", "x", "y")})
    if np.isin(score := table.numbers("score"), (-1, 0, 1)).all():  # in truth, 0 means "ignore"
        rows = rows.drop(columns="score").assign(optional=np.where(score == 0, "1", "0"))
    table.refuse(rows["frame"] >= LISTED_FRAMES.most, "frame", "which is days of video.")
    return boxes_from_cells(Table(rows, table.source, table.unit), range(int(rows["frame"].max())))

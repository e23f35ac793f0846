"""The soundscape files of BirdCLEF and Kaggle."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common.annotations import Annotations
from lifeclef.common.columns import EVENTS
from lifeclef.common.sound.event_tables import COLUMNS, events_from_cells, split_row_ids
from lifeclef.common.tables import Source, Table, read_headerless, read_table

_SPAN = r"(\d+:\d\d:\d\d) ?- ?(\d+:\d\d:\d\d)"
BIRDCLEF_LINE = re.compile(rf"\s*[^\r\n]+[;,\t][ \"]*{_SPAN}")


def parse_birdclef(path: Path) -> Annotations:
    """Read `MediaId;start-end;ClassId;probability`, or the truth's `MediaId;ClassId;start-end`."""
    table = read_headerless(path)
    is_run = bool(re.fullmatch(_SPAN, table.rows[1].iloc[0]))
    columns = ["file", "time", "species", "probability"] if is_run else ["file", "species", "time"]
    rows = table.rows.reindex(columns=range(len(columns)), fill_value="")
    rows = rows.set_axis(columns, axis="columns")
    table = Table(rows, table.source, table.unit)
    codes, spans = pd.factorize(rows["time"])
    times = pd.Series(spans).str.extract(f"^{_SPAN}$").iloc[codes].set_axis(rows.index)
    table.refuse(times[0].isna(), "time", "which is not of the form hh:mm:ss-hh:mm:ss.")
    table.refuse(rows["species"] == "", "species", "but every line needs one.")
    if is_run:
        table.numbers("probability")
    rows = rows.drop(columns="time").assign(start=times[0], end=times[1])
    return events_from_cells(Table(rows, table.source, table.unit))


def parse_kaggle_matrix(source: Source) -> Annotations:
    """Read `row_id` and a column for each species: a run's scores, or a solution's 0 and 1."""
    table = read_table(source, {"row_id": EVENTS["row_id"]}, [("row_id",)])
    table.refuse(table.rows["row_id"].duplicated(), "row_id", "which an earlier row has.")
    windows = split_row_ids(table)
    species = table.rows.columns.drop(["row_id", "Usage"], errors="ignore")
    scores = np.column_stack([table.numbers(name) for name in species])
    row, column = np.nonzero(scores)
    rows = windows.iloc[row].assign(species=species[column], low=np.nan, high=np.nan)
    rows = rows[list(COLUMNS)]
    if not np.isin(scores, (0, 1)).all():
        rows["probability"] = scores[row, column]
    return Annotations(rows, windows[["file"]].drop_duplicates(), windows)

"""Writing Raven's selection tables. They are read like any table of events."""

import logging
import posixpath

import numpy as np
import pandas as pd

from lifeclef.common.annotations import Annotations
from lifeclef.common.csv_writing import csv_lines
from lifeclef.common.errors import LifeclefError
from lifeclef.common.queries import plain_path

log = logging.getLogger(__name__)

_ALL_BIRDS = {"low": 0, "high": 15_000}  # hertz: Raven draws no box without them


def selection_tables(events: Annotations) -> dict[str, str]:
    """Give each recording's table."""
    numbers = events.rows.groupby("file", sort=False).cumcount() + 1
    header, *lines = csv_lines(_selections(events.rows, numbers), "\t")
    return {name: f"{header}\n{text}" for name, text in events.join_by_recording(lines).items()}


def combined_table(events: Annotations) -> str:
    """Give one table, whose times run on through the recordings as a Raven file sequence's do."""
    rows, files = events.rows, events.files.set_index("file")
    lengths = files.reindex(columns=["duration"])["duration"].shift(fill_value=0)
    if lengths.isna().any():
        raise LifeclefError(
            "One Raven table needs each recording's duration, and that of "
            f"{events.names[lengths.isna().argmax() - 1]} is not known. Give a folder as --out, "
            "for a table each."
        )
    if len(files) > 1 and not events.lists_empty_files:
        log.warning(
            "There is no table of the analysed files, so the times run through only the recordings "
            "that have a detection."
        )
    offsets = rows["file"].map(lengths.cumsum()).astype(float)
    moved = rows.assign(start=rows["start"] + offsets, end=rows["end"] + offsets)
    table = _selections(moved, pd.Series(np.arange(len(rows)) + 1, rows.index))
    table["Begin Path"] = rows["path"].mask(rows["path"] == "", rows["file"])
    table["File Offset (s)"] = rows["start"].round(6)
    return "\n".join([*csv_lines(table, "\t"), ""])


def _selections(rows: pd.DataFrame, numbers: "pd.Series[int]") -> pd.DataFrame:
    rows = rows.fillna(_ALL_BIRDS)
    names = {name: posixpath.basename(plain_path(name)) for name in rows["file"].unique()}
    columns = {
        "Selection": numbers,
        "View": "Spectrogram 1",
        "Channel": 1,
        "Begin Time (s)": rows["start"].round(6),
        "End Time (s)": rows["end"].round(6),
        "Low Freq (Hz)": rows["low"],
        "High Freq (Hz)": rows["high"],
        "Species": rows["species"],
        **({"Confidence": rows["probability"]} if "probability" in rows else {}),
        "Begin File": rows["file"].map(names),
    }
    return pd.DataFrame(columns)

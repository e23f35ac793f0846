"""The soundscape files of BirdCLEF and Kaggle."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common.annotations import Annotations
from lifeclef.common.arrays import Ints, count_within
from lifeclef.common.csv_writing import csv_lines
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.queries import file_stem
from lifeclef.common.run_formats import refuse_marks
from lifeclef.common.runs import DEFAULT_TOP
from lifeclef.common.sound.event_tables import (
    COLUMNS,
    WINDOW_SECONDS,
    events_from_cells,
    split_row_ids,
)
from lifeclef.common.sound.spans import best_of_each, window_counts, windows_of
from lifeclef.common.tables import Source, Table, read_headerless, read_table

_SPAN = r"(\d+:\d\d:\d\d) ?- ?(\d+:\d\d:\d\d)"
BIRDCLEF_LINE = re.compile(rf".+\t{_SPAN}")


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
    table = read_table(source, {"row_id": ()}, [("row_id",)])
    table.refuse(table.rows["row_id"].duplicated(), "row_id", "which an earlier row has.")
    windows = split_row_ids(table)
    species = table.rows.columns.drop(["row_id", "Usage"], errors="ignore")
    scores = np.column_stack([table.numbers(name) for name in species])
    is_solution = np.isin(scores, (0, 1)).all()
    row, column = np.nonzero((scores == 1) | ~is_solution)
    rows = windows.iloc[row].assign(species=species[column], low=np.nan, high=np.nan)
    rows = rows[list(COLUMNS)]
    if not is_solution:
        rows["probability"] = scores[row, column]
    return Annotations(rows, windows[["file"]].drop_duplicates(), windows)


def birdclef_run(events: Annotations) -> str:
    """Give each window's likeliest species."""
    scores = _window_scores(events)
    scores = scores.sort_values(["place", "probability"], ascending=[True, False], kind="stable")
    scores = scores[count_within(scores["place"].to_numpy()) <= DEFAULT_TOP]
    if not scores["probability"].between(0, 1).all():
        raise LifeclefError("This format takes probabilities, and the run has other scores.")
    ids = _media_ids(events)
    for names in (ids, scores["species"]):
        refuse_marks(names, ";")
    spans = {
        window: f"{_clock(window)}-{_clock(window + 1)}" for window in scores["window"].unique()
    }
    columns = scores["file"].map(ids), scores["window"].map(spans), scores["species"]
    lines = zip(*(cells.tolist() for cells in (*columns, scores["probability"])), strict=True)
    return "".join(f"{id_};{span};{species};{score}\n" for id_, span, species, score in lines)


def kaggle_run(events: Annotations, classes: Sequence[str] | None = None) -> str:
    """Give a row for every window, and a column for each of `classes` or of the run's species."""
    scores, counts = _window_scores(events), _window_counts(events)
    species = pd.Index(classes or sorted(scores["species"].unique()))
    if species.empty:
        raise LifeclefError("Nothing was detected. Name the columns with --classes.")
    matrix = np.zeros((counts.sum(), len(species)))
    columns = species.get_indexer(pd.Index(scores["species"]))
    matrix[scores["place"], columns] = scores["probability"]
    ids = [
        f"{id_}_{(window + 1) * WINDOW_SECONDS}"
        for id_, count in zip(_media_ids(events), counts, strict=True)
        for window in range(count)
    ]
    table = pd.DataFrame(matrix, pd.Index(ids, name="row_id"), species).reset_index()
    return "\n".join([*csv_lines(table), ""])


def _window_counts(events: Annotations) -> Ints:
    """A recording of unknown length is taken to end with its last event or listed window."""
    files = events.files.set_index("file").reindex(columns=["duration"])
    spans = pd.concat([events.rows[["file", "end"]], events.listed[["file", "end"]]])
    last = spans[np.isfinite(spans["end"])].groupby("file")["end"].max()
    stated = window_counts(files["duration"].fillna(0).to_numpy(float))
    reached = np.ceil(last.reindex(files.index).fillna(0).to_numpy(float) / WINDOW_SECONDS)
    return np.where(files["duration"].isna(), reached.clip(1), stated).astype(np.int64)


def _window_scores(events: Annotations) -> pd.DataFrame:
    """Give each species' highest probability in each window. `place` numbers all windows."""
    rows = events.rows[events.rows["species"] != ""]
    row, window = windows_of(rows)
    rows = rows.reindex(columns=["file", "species", "probability"]).fillna({"probability": 1.0})
    rows, counts = rows.iloc[row], _window_counts(events)
    file = pd.Index(events.names).get_indexer(pd.Index(rows["file"]))
    rows = rows.assign(window=window, place=(counts.cumsum() - counts)[file] + window)
    rows = rows[window < counts[file]]
    taxon, species = pd.factorize(rows["species"])
    pairs = rows["place"].to_numpy() * len(species) + taxon
    return rows.iloc[best_of_each(pairs, rows["probability"].to_numpy())]


def _media_ids(events: Annotations) -> "pd.Series[str]":
    ids = pd.Series(list(map(file_stem, events.names)), events.names, dtype="str")
    if len(shared := ids[ids.duplicated(keep=False)]):
        raise LifeclefError(
            f"Several files would share one id: {list_some(shared.index)}. This format has no "
            "folders, so export each recorder's detections apart."
        )
    return ids


def _clock(window: int) -> str:
    minutes, seconds = divmod(window * WINDOW_SECONDS, 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"

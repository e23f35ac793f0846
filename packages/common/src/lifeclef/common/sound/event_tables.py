"""Tables of timed events: ours, Raven's, BirdNET's and Kaggle's labels. The others end here too."""

import numpy as np
import pandas as pd

from lifeclef.common.annotations import UNNAMED, Annotations
from lifeclef.common.arrays import Floats
from lifeclef.common.columns import EVENTS, column_key, find_columns
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.limits import MOST_SECONDS
from lifeclef.common.tables import Source, Table, named_species, read_table, without_no_values
from lifeclef.common.values import as_numbers

COLUMNS = ("file", "start", "end", "species", "low", "high")
WINDOW_SECONDS = 5  # the grid of BirdCLEF and Kaggle
NO_CALL = "nocall"
_CLOCK = r"^(?:(\d+):)?(\d+):(\d+(?:[.,]\d*)?)$"
_MARKS_SEEN = 1_000
_SPENT = ("duration", "file_offset", "row_id", "seconds")


def is_event_table(header: list[str]) -> bool:
    """Tell a table of events from one of whole recordings, or of ranked predictions."""
    found, keys = find_columns(header, EVENTS).keys(), set(map(column_key, header))
    # A table of recordings may give each one's time of day, length and row number too.
    has_length = "duration" in found and not keys & {"starttime", "begintime"}
    has_span = "start" in found and ("end" in found or has_length)
    is_kaggle = bool(found & {"row_id", "seconds"} and keys & {"birds", "bird"})
    is_kaggle |= "row_id" in found and "file" not in found
    has_label = bool(found & {"species", "class_id"}) or "selection" in keys
    return (has_span or is_kaggle) and has_label and not keys & {"rank", "query"}


def parse_table(source: Source, *, is_one_table: bool = True) -> Annotations:
    """Read a table that has a header, or else several whose times each count from their file's."""
    table = read_table(source, EVENTS, [("start", "row_id", "seconds")])
    header = set(map(column_key, table.header))
    rows = _with_species(table)
    if "probability" in rows and "probability" not in header and _is_grade(rows["probability"]):
        rows = rows.rename(columns={"probability": "grade"})
    if "start" not in rows:
        return _from_kaggle_rows(Table(rows, table.source))
    if not {"end", "duration"} & set(rows):
        table.require("end")
    if "selection" in header:
        rows = _one_view(rows) if len(rows) else rows.drop(columns="file", errors="ignore")
        is_sequence = "begintimes" in header and "file" in rows and rows["file"].nunique() > 1
        if is_sequence and is_one_table and "file_offset" not in rows:
            raise LifeclefError(
                f"{table.source} spans several files, but does not say where each begins. In "
                "Raven, add the measurement File Offset (s). If the times already count from each "
                "file's start, rename Begin Time (s) to start."
            )
    return events_from_cells(Table(rows, table.source), lists_windows="primarylabel" in header)


def _with_species(table: Table) -> pd.DataFrame:
    """Take the species from the most trusted label column that has any."""
    rows = table.rows
    order = [column_key(name) for name in ("species", *EVENTS["species"], "class_id")]
    labels = {column_key(str(name)): cells for name, cells in rows.items()}
    columns = [labels[key] for key in order if key in labels]
    if not columns and len(rows):
        raise LifeclefError(
            f"{table.source} has no column 'species': its columns are "
            f"{list_some(table.header, 12)}. Add one, even if every sound is of one species."
        )
    return rows.assign(species=next((cells for cells in columns if (cells != "").any()), ""))


def _is_grade(cells: "pd.Series[str]") -> bool:
    """People call their own marks Confidence or Score too: "high", or 1 to 5."""
    marks = without_no_values(pd.Series(cells.head(_MARKS_SEEN).unique()))
    numbers = pd.Series(as_numbers(marks[marks != ""]))
    is_scale = (numbers % 1 == 0).all() and numbers.max() > 1
    return bool(len(numbers) and (numbers.isna().all() or is_scale))


def _one_view(rows: pd.DataFrame) -> pd.DataFrame:
    """Raven writes a selection once for each view. A waveform's row may lack its frequencies."""
    named = {column_key(str(name)): name for name in rows}
    if "view" not in named:
        return rows
    if not rows[named["selection"]].is_unique:
        is_waveform = rows[named["view"]].str.lower().str.startswith("waveform")
        same = [named["selection"], *rows.columns.intersection(["file", "start", "species"])]
        rows = rows.iloc[np.argsort(is_waveform, kind="stable")].drop_duplicates(same).sort_index()
    return rows.drop(columns=[named["view"], named["selection"]])


def split_row_ids(table: Table) -> pd.DataFrame:
    """Give `file, start, end` of Kaggle's rows, which name a window by the second of its end."""
    if "row_id" in table.rows:
        parts = table.rows["row_id"].str.extract(r"^(.+)_(\d+)$")
        table.refuse(parts[0].isna(), "row_id", "which is not of the form <file>_<end second>.")
        files, ends = parts[0], parts[1].astype(float)
    else:
        files = table.rows.get("file", pd.Series(UNNAMED, table.rows.index))
        ends = pd.Series(table.numbers("seconds"), table.rows.index)
    return pd.DataFrame({"file": files, "start": (ends - WINDOW_SECONDS).clip(0), "end": ends})


def _from_kaggle_rows(table: Table) -> Annotations:
    cells = table.rows["species"]
    is_codes = (cells == cells.str.lower()) | (cells == cells.str.upper())  # not "Parus major"
    species = cells.mask(is_codes, cells.str.replace(r"\s+", ";", regex=True)).replace("", NO_CALL)
    rows = split_row_ids(table).assign(species=species)
    if "probability" in table.rows:
        rows["probability"] = table.rows["probability"]
    return events_from_cells(Table(rows, table.source), lists_windows=True)


def events_from_cells(table: Table, *, lists_windows: bool = False) -> Annotations:
    """Check cells that have our columns' names, and give them their types.

    With `lists_windows`, rows that all lie on the grid are the only spans that were annotated.
    """
    rows = table.rows.copy(deep=False)
    if "file" in rows:
        table.refuse(rows["file"] == "", "file", "but every row needs one.")
    names = rows["file"].unique().tolist() if "file" in rows and len(rows) else []
    rows["file"], rows["species"] = rows.get("file", UNNAMED), named_species(table.rows)
    start, end = _spans(table)
    rows = rows.assign(start=start, end=end)
    for column in ("low", "high", "probability"):
        if column in rows:
            rows[column] = table.numbers(column, optional=True)
    for column in ("low", "high"):  # Audacity writes -1 for no limit
        rows[column] = rows[column].where(rows[column] >= 0) if column in rows else np.nan
    files = pd.DataFrame({"file": names if "file" in table.rows else [UNNAMED]}, dtype="str")
    if {"duration", "end"} <= set(table.rows):
        files["duration"] = files["file"].map(_file_durations(table, rows))
    listed = files[["file"]].assign(start=0.0, end=np.inf)
    if lists_windows and (start % WINDOW_SECONDS == 0).all() and (end % WINDOW_SECONDS == 0).all():
        listed = rows[["file", "start", "end"]]
    return Annotations(_one_species_a_row(rows[~np.isnan(start)]), files, listed)


def _spans(table: Table) -> tuple[Floats, Floats]:
    start = _seconds(table, "start")
    last = "end" if "end" in table.rows else "duration"
    end = _seconds(table, last) + (0 if last == "end" else start)
    species = table.rows["species"]
    is_untimed = np.isnan(start) & np.isnan(end)
    if is_untimed.any():  # such a row says that its recording holds nothing
        is_untimed &= without_no_values(species).str.lower().isin(("", NO_CALL)).to_numpy()
    table.refuse(np.isnan(start) & ~is_untimed, "start", "but an event needs its time.")
    table.refuse(np.isnan(end) & ~is_untimed, last, "but an event needs its time.")
    table.refuse(start < 0, "start", "before the recording begins.")
    table.refuse(end < start, last, "so the event ends before it starts.")
    if "file_offset" not in table.rows:
        table.refuse(end > MOST_SECONDS, last, "but times are seconds from the file's start.")
    else:
        offset = _seconds(table, "file_offset")
        table.refuse(np.isnan(offset), "file_offset", "but an event needs its time.")
        # Raven rounds offsets, so in a file that starts the table the times are the better.
        end = np.where(np.abs(offset - start) < 1e-3, end, np.round(offset + end - start, 6))
        start = np.where(np.abs(offset - start) < 1e-3, start, offset)
    return start, end


def _seconds(table: Table, column: str) -> Floats:
    """Read seconds, mm:ss or hh:mm:ss."""
    cells = table.rows[column]
    if cells.dtype.kind == "f":
        return cells.to_numpy()
    if not (is_clock := cells.str.contains(":", regex=False).to_numpy()).any():
        return table.numbers(column, optional=True)
    seconds = Table(table.rows[[column]].mask(is_clock[:, None], ""), table.source, table.unit)
    codes, clocks = pd.factorize(cells)
    parts = pd.Series(clocks).str.replace(",", ".").str.extract(_CLOCK).astype(float)
    clock = (parts[0].fillna(0) * 3600 + parts[1] * 60 + parts[2]).to_numpy()[codes]
    table.refuse(is_clock & np.isnan(clock), column, "which is neither seconds nor hh:mm:ss.")
    return np.where(is_clock, clock, seconds.numbers(column, optional=True))


def _file_durations(table: Table, rows: pd.DataFrame) -> "pd.Series[float]":
    """In our tables `duration` is the file's, but in others it may be the event's."""
    durations = pd.Series(_seconds(table, "duration"), rows.index)
    of_file = durations.groupby(rows["file"])
    is_own = np.isclose(durations, rows["end"] - rows["start"], atol=0.01).all()
    is_files = (
        not is_own and (of_file.nunique() <= 1).all() and not (durations < rows["start"]).any()
    )
    return of_file.max() * (1 if is_files else np.nan)


def _one_species_a_row(rows: pd.DataFrame) -> pd.DataFrame:
    cells = rows["species"].unique().tolist()
    if any(";" in cell for cell in cells):
        rows = rows.assign(species=rows["species"].str.split(";")).explode("species")
        rows = rows.assign(species=rows["species"].astype("str").str.strip())
        rows = rows[rows["species"] != ""].drop(columns="class_id", errors="ignore")
    silent = [name for name in rows["species"].unique() if column_key(name) == NO_CALL]
    rows = rows[~rows["species"].isin(silent)]
    if "probability" in rows and len(rows) and rows["probability"].isna().all():
        rows = rows.drop(columns="probability")
    if "probability" not in rows:
        rows = rows.drop_duplicates(list(COLUMNS))
    return rows[[*COLUMNS, *(name for name in rows if name not in (*COLUMNS, *_SPENT))]]

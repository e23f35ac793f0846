"""The one table reader: it finds the header and the separator, and keeps every cell as text."""

import io
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from lifeclef.common import cells
from lifeclef.common.arrays import Bools, Floats
from lifeclef.common.columns import Vocabulary, column_key, find_columns
from lifeclef.common.errors import LifeclefError, list_some

PathLike = str | os.PathLike[str]
Source = PathLike | pd.DataFrame
Data = Source | Iterable[Source]

# What R, pandas, Excel and Xeno-canto write for "no value".
NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "unknown", "not specified")
_TITLE_ROWS = 50  # the header is sought this far down
_WORTH_THREADS = 10_000  # rows
HEAD_BYTES = 200_000  # enough for a header that names every bird


class MissingColumnError(LifeclefError):
    """No row of the table is a header with the columns that are needed."""

    def __init__(self, message: str, *, has_header: bool) -> None:
        super().__init__(message)
        self.has_header = has_header


@dataclass(frozen=True)
class Table:
    """Cells as text, indexed by their row in the file, and the means to complain about them."""

    rows: pd.DataFrame
    source: str
    unit: str = "row"
    header: Sequence[str] = ()  # as it is written

    def require(self, column: str) -> None:
        """Fail unless the table has a column."""
        if column not in self.rows:
            raise _missing(self.source, column, self.header, has_header=True)

    def fail(self, position: int, problem: str) -> NoReturn:
        """Raise an error that names the row at `position`."""
        raise LifeclefError(f"{self.source}, {self.unit} {self.rows.index[position]}: {problem}")

    def refuse(self, is_bad: "Bools | pd.Series[bool]", column: str, problem: str) -> None:
        """Fail on the first bad row, if there is one, quoting its cell."""
        if is_bad.any():
            position = int(np.argmax(is_bad))
            cell = self.rows[column].iloc[position]
            self.fail(position, f"{column} is {cell if cell != '' else 'empty'}, {problem}")

    def numbers(self, column: str, *, optional: bool = False) -> Floats:
        """Read a column of finite numbers, with decimal points or commas; NaN marks a gap."""
        text = self.rows[column]
        try:
            numbers = text.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
        except ValueError:
            plain = text.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-")
            numbers = pd.to_numeric(plain, errors="coerce").to_numpy(float)
        is_bad = ~np.isfinite(numbers)
        if optional and is_bad.any():
            is_bad &= ~text.astype("str").str.lower().isin(NO_VALUE).to_numpy()
        self.refuse(is_bad, column, "which is not a number.")
        return numbers


def read_table(source: Source, vocabulary: Vocabulary, required: Sequence[Sequence[str]]) -> Table:
    """Read a CSV file, a workbook or a data frame.

    Columns of `vocabulary` take our names, and the others keep theirs. Each entry of `required`
    lists columns of which at least one must be there.
    """
    name = describe(source)
    header, read_body = _find_header(source, vocabulary)
    header = [cell.strip() for cell in header]
    found = find_columns(header, vocabulary)
    for choices in required:
        if not found.keys() & choices:
            has_header = bool(found) or isinstance(source, pd.DataFrame)
            raise _missing(name, choices[0], header, has_header=has_header)
    rows = _name_columns(Table(tidy_cells(read_body()), name), header, found)
    return Table(rows, name, header=header)


def _missing(source: str, column: str, header: Sequence[str], has_header: bool) -> Exception:
    found = f"its columns are {list_some(header, 12)}." if any(header) else "it is empty."
    return MissingColumnError(f"{source} has no column '{column}': {found}", has_header=has_header)


def read_header(source: Source, vocabulary: Vocabulary) -> list[str]:
    """Give a table's header as it is written, without reading the rows."""
    return [cell.strip() for cell in _find_header(source, vocabulary, HEAD_BYTES)[0]]


def read_headerless(path: PathLike, separators: Sequence[str] = cells.SEPARATORS) -> Table:
    """Read a file whose columns are known by position, and so are named 0, 1, 2..."""
    path = Path(path)
    if path.suffix.lower() in cells.WORKBOOK_SUFFIXES:
        grid = cells.read_workbook(path)
    else:
        text = cells.read_text(path)
        lines = _first_lines(text)
        separator = max(separators, key=lambda mark: sum(mark in line for line in lines))
        grid = cells.split_cells(text, separator, str(path))
    rows = tidy_cells(grid)
    if rows.empty:
        raise LifeclefError(f"{path} is empty.")
    while (rows.iloc[:, -1] == "").all():  # lines that end in the separator
        rows = rows.iloc[:, :-1]
    return Table(rows, str(path), unit="line")


def as_sources(data: Data) -> Sequence[Source]:
    """Take one source or several."""
    sources = [data] if isinstance(data, str | os.PathLike | pd.DataFrame) else list(data)
    if not sources:
        raise LifeclefError("No data was given.")
    return sources


def without_no_values(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Empty the cells that only say that they are empty."""
    marks = [cell for cell in cells.unique() if cell and cell.lower() in NO_VALUE]
    return cells.mask(cells.isin(marks), "") if marks else cells


def recode(cells: pd.Series, mapping: "Mapping[str, Any] | pd.Series", dtype: Any) -> pd.Series:
    """Map text as `Series.map` does, but look each distinct cell up only once."""
    codes, distinct = pd.factorize(cells)
    return pd.Series(pd.Series(distinct).map(mapping).astype(dtype).array.take(codes), cells.index)


def describe(source: Source) -> str:
    """Name a source in a message."""
    return "The data frame" if isinstance(source, pd.DataFrame) else str(source)


def tidy_cells(grid: pd.DataFrame) -> pd.DataFrame:
    """Strip padding and the guard that `csv_writing` puts before formulas, and drop empty rows."""

    def tidy(column: "pd.Series[str]") -> "pd.Series[str]":
        if _is_bare(column):
            return column
        text = column.str.strip()
        is_guarded = text.str.startswith("'").any()
        return text.str.replace(r"^'('*[=+\-@])", r"\1", regex=True) if is_guarded else text

    with ThreadPoolExecutor() as threads:  # Arrow releases the GIL
        each = threads.map if len(grid) > _WORTH_THREADS else map
        columns = list(each(tidy, (column for _, column in grid.items())))
    is_empty = np.ones(len(grid), dtype=bool)
    for column in columns:
        if is_empty.any():
            is_empty &= (column == "").to_numpy()
    grid = pd.DataFrame(dict(enumerate(columns)), copy=False)
    return grid[~is_empty] if is_empty.any() else grid


def _is_bare(column: "pd.Series[str]") -> bool:
    """See from its bytes, at no cost, that a column has no space or apostrophe."""
    buffers = (chunk.buffers()[2] for chunk in pa.chunked_array(column).chunks)
    # As signed bytes, all beyond ASCII is negative.
    return all(np.frombuffer(b or b"", np.int8).min(initial=127) > ord("'") for b in buffers)


def _frame_as_text(frame: pd.DataFrame) -> pd.DataFrame:
    def as_text(column: pd.Series) -> "pd.Series[str]":
        if column.dtype.kind in "fiu":  # Arrow is quick, and writes the id 7.0 as 7
            column = pa.array(column, from_pandas=True).cast(pa.large_string()).to_pandas()
        return column.astype("str").fillna("").reset_index(drop=True)

    columns = {position: as_text(column) for position, (_, column) in enumerate(frame.items())}
    return pd.DataFrame(columns).set_axis(range(1, len(frame) + 1))


def _first_lines(text: str) -> list[str]:
    return list(islice(io.StringIO(text[:HEAD_BYTES], newline=""), _TITLE_ROWS)) or [""]


def _find_header(
    source: Source, vocabulary: Vocabulary, most_bytes: int = -1
) -> tuple[list[str], Callable[[], pd.DataFrame]]:
    """Give the row that names the most known columns, and a way to read the rows below it."""
    known = {column_key(name) for ours, others in vocabulary.items() for name in (ours, *others)}

    def merit(row: Sequence[str]) -> tuple[int, bool]:
        names = [cell for cell in row if column_key(cell) in known]
        return len(find_columns(names, vocabulary)) if names else 0, sum(map(bool, row)) > 1

    if isinstance(source, pd.DataFrame):
        return [str(column) for column in source.columns], lambda: _frame_as_text(source)
    path = Path(source)
    if path.suffix.lower() in cells.WORKBOOK_SUFFIXES:
        grid = cells.read_workbook(path)
        top = grid.head(_TITLE_ROWS).to_numpy().tolist() or [[]]
        row = max(range(len(top)), key=lambda row: merit(top[row]))
        return top[row], lambda: grid.iloc[row + 1 :]
    text = cells.read_text(path, most_bytes)
    lines = _first_lines(text)
    row, separator = max(
        ((row, separator) for row in range(len(lines)) for separator in cells.SEPARATORS),
        key=lambda choice: merit(cells.split_line(lines[choice[0]], choice[1])),
    )
    if separator not in lines[row]:
        separator = "\t"  # one column: a comma or a semicolon is then part of the cell
    text = text[sum(map(len, lines[:row])) :]
    header = cells.split_line(lines[row], separator)
    return header, lambda: cells.split_cells(text, separator, str(path), row + 1).iloc[1:]


def _name_columns(table: Table, header: list[str], found: dict[str, list[int]]) -> pd.DataFrame:
    grid = table.rows
    last_named = max(position for position, cell in enumerate(header) if cell)
    for position in range(last_named + 1, grid.shape[1]):
        if (filled := grid[position] != "").any():
            table.fail(
                int(filled.argmax()),
                "there are more cells than the header has names. Quote cells that hold the "
                "separator, or name the last column.",
            )
    positions = {}
    for name, (first, *others) in found.items():
        if not all(grid[first].equals(grid[other]) for other in others):
            raise LifeclefError(f"{table.source} has two columns '{header[first]}'. Remove one.")
        positions[name] = first
    for position, cell in enumerate(header):
        if cell and position not in positions.values():
            positions.setdefault(cell, position)
    in_order = sorted(positions, key=positions.__getitem__)
    return pd.DataFrame({name: grid[positions[name]] for name in in_order}, copy=False)

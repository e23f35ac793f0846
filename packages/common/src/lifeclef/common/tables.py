"""The one table reader: it finds the header and the separator, and keeps every cell as text."""

import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from lifeclef.common import cells, layouts, media
from lifeclef.common.arrays import Bools, Floats
from lifeclef.common.columns import Vocabulary, find_columns
from lifeclef.common.data_frames import as_text, is_array, with_known_index
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.json_tables import read_json_table
from lifeclef.common.layouts import Required
from lifeclef.common.values import as_numbers, doubtful_number

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
Source = PathLike | pd.DataFrame
Data = Source | Iterable[Source]

# What R, pandas, Excel and Xeno-canto write for "no value".
NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "unknown", "not specified")
_AS_WRITTEN = frozenset({"path", "query", "file", "video", "id"})  # these come back in the answers
_NEVER_THOUSANDS = ("latitude", "longitude", "probability")
_TOTAL = re.compile(r"(?i)(grand )?totals?:?")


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
        numbers = as_numbers(text)
        is_bad = ~np.isfinite(numbers)
        if optional and is_bad.any():
            is_bad &= ~text.astype("str").str.lower().isin(NO_VALUE).to_numpy()
        self.refuse(is_bad, column, "which is not a number.")
        if column not in _NEVER_THOUSANDS and (cell := doubtful_number(text, self.rows)):
            problem = "which may be thousands or a fraction. Write numbers as 1234.5."
            self.refuse(text == cell, column, problem)
        return numbers

    def require_rows(self) -> None:
        """Fail if there is only a header."""
        if self.rows.empty:
            raise LifeclefError(f"{self.source} has a header but no rows.")


def read_table(source: Source, vocabulary: Vocabulary, required: Required) -> Table:
    """Read a CSV file, a workbook, JSON that stands for a table, or a data frame.

    Columns of `vocabulary` take our names, and the others keep theirs. Each entry of `required`
    lists columns of which at least one must be there.
    """
    name = describe(source)
    header, place = _find_header(source, vocabulary, required)
    found = find_columns(header, vocabulary)
    for choices in required:
        if not found.keys() & choices:
            has_header = bool(found) or isinstance(place, pd.DataFrame)
            raise _missing(name, choices[0], header, has_header=has_header)
    if not any(header):
        raise LifeclefError(f"{name} is empty.")
    if isinstance(place, pd.DataFrame):
        if "path" in found and any(map(is_array, place.iloc[:1, found["path"][0]])):
            raise LifeclefError(
                f"{name} holds arrays in '{header[found['path'][0]]}', which only train, predict "
                "and detect take. To score them, put their names in a column 'query' instead."
            )
        grid = cells.tidy_cells(as_text(place))
    else:
        grid = _without_total(cells.tidy_cells(place.grid().iloc[1:]))
    return Table(_name_columns(Table(grid, name), header, found), name, header=header)


def read_header(source: Source, vocabulary: Vocabulary) -> list[str]:
    """Give a table's header as it is written, without reading the rows."""
    return _find_header(source, vocabulary)[0]


def _find_header(
    source: Source, vocabulary: Vocabulary, required: Required = ()
) -> tuple[list[str], layouts.Layout | pd.DataFrame]:
    if not isinstance(source, pd.DataFrame):
        if Path(source).suffix.lower() != ".json":
            layout = layouts.with_header(Path(source), vocabulary, required)
            return layout.top[0], layout
        source = read_json_table(Path(source))
    source = with_known_index(source, vocabulary)
    return [str(column).strip() for column in source.columns], source


def _missing(source: str, column: str, header: Sequence[str], has_header: bool) -> Exception:
    found = f"its columns are {list_some(header, 12)}." if any(header) else "it is empty."
    return MissingColumnError(f"{source} has no column '{column}': {found}", has_header=has_header)


def read_headerless(path: PathLike, separators: Sequence[str] = cells.SEPARATORS) -> Table:
    """Read a file whose columns are known by position, and so are named 0, 1, 2..."""
    rows = _without_total(cells.tidy_cells(layouts.without_header(Path(path), separators).grid()))
    if rows.empty:
        raise LifeclefError(f"{path} is empty.")
    filled = np.flatnonzero([(column != "").any() for _, column in rows.items()])
    rows = rows.iloc[:, filled[0] : filled[-1] + 1]  # a margin, or lines that end in the separator
    ids, *others = (column for _, column in rows.items())
    rows = pd.DataFrame(dict(enumerate([ids, *map(cells.one_spelling, others)])), copy=False)
    return Table(rows, str(path), unit="line")


def _without_total(grid: pd.DataFrame) -> pd.DataFrame:
    label = next(filter(None, (column.iloc[-1] for _, column in grid.items() if len(grid))), "")
    return grid.iloc[:-1] if _TOTAL.fullmatch(label) else grid


def as_sources(data: Data) -> Sequence[Source]:
    """Take one source or several. Among several, a shell's `*` may have brought `Thumbs.db`."""
    if isinstance(data, str | os.PathLike | pd.DataFrame):
        return [data]
    sources = [one for one in data if not re.search(media.CLUTTER, describe(one))]
    if not sources:
        raise LifeclefError("No data was given.")
    return sources


def without_no_values(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Empty the cells that only say that they are empty."""
    marks = [cell for cell in cells.unique() if cell and cell.lower() in NO_VALUE]
    return cells.mask(cells.isin(marks), "") if marks else cells


def named_species(rows: pd.DataFrame) -> "pd.Series[str]":
    """Empty the cells of `species` that name none. NA is a code, unless R wrote it for other gaps.

    >>> rows = pd.DataFrame({"species": ["NA", "?"], "count": ["1", "2"]})
    >>> named_species(rows).tolist(), named_species(rows.assign(count=["1", "NA"])).tolist()
    (['NA', ''], ['', ''])
    """
    names, is_code = without_no_values(rows["species"]), rows["species"] == "NA"
    others = (other for _, other in rows.items() if not other.equals(rows["species"]))
    if not is_code.any() or any((other == "NA").any() for other in others):
        return names
    log.info("NA is taken for a species. If it means that there is none, empty those cells.")
    return names.mask(is_code, "NA")


def recode(cells: pd.Series, mapping: "Mapping[str, Any] | pd.Series", dtype: Any) -> pd.Series:
    """Map text as `Series.map` does, but look each distinct cell up only once."""
    codes, distinct = pd.factorize(cells)
    return pd.Series(pd.Series(distinct).map(mapping).astype(dtype).array.take(codes), cells.index)


def describe(source: Source) -> str:
    """Name a source in a message."""
    return "The data frame" if isinstance(source, pd.DataFrame) else str(source)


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
    columns = {name: grid[positions[name]] for name in in_order}
    columns |= {name: cells.one_spelling(columns[name]) for name in columns.keys() - _AS_WRITTEN}
    return pd.DataFrame(columns, copy=False)

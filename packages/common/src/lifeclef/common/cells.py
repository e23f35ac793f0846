"""From text to a grid of cells, before any header or type is known."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from lifeclef.common import limits
from lifeclef.common.documents import HEAD_BYTES, read_head
from lifeclef.common.errors import LifeclefError
from lifeclef.common.names import plain_text

SEPARATORS = ("\t", ";", ",", "|")
TITLE_ROWS = 50  # the table is sought this far down
_WORTH_THREADS = 10_000  # rows
_GUARDED = r"^'('*[=+\-@])"
# A quotation mark that opens a cell, but does not close at its end.
_LOOSE_QUOTE = re.compile(r'[\t\r\n]"(?!(?:(?:[^"\t]|"")*+|(?:[^"\r\n]|"")*+)"(?:[\t\r\n]|\Z))')

csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS.most))


def top_lines(path: Path) -> list[str]:
    """Read the lines among which a table begins."""
    lines = first_lines(read_head(path)) or [""]
    limits.CELL_CHARACTERS.check(len(lines[-1].encode()) + 4, path)  # the head ends in that line
    return lines


def first_lines(text: str, count: int = TITLE_ROWS) -> list[str]:
    return list(islice(io.StringIO(text[:HEAD_BYTES], newline=""), count))


def split_row(lines: Iterable[str], separator: str) -> list[str]:
    """Give the cells of the row that begins at the first line."""
    return next(csv.reader(lines, delimiter=separator, skipinitialspace=True), [])


def split_cells(text: str, separator: str, source: str, first_row: int = 1) -> pd.DataFrame:
    """Split text into a grid, with rows numbered from `first_row`. Short rows are padded."""
    is_quoted = _is_quoted(text, separator)
    try:
        if is_quoted and (text.count('"') % 2 or f'{separator} "' in text):
            raise pa.ArrowInvalid
        grid = _split_regular(text, separator, is_quoted)
    except pa.ArrowInvalid:
        rows = split_rows(text, separator, source, first_row)
        grid = pd.DataFrame(dict(enumerate(zip_longest(*rows, fillvalue=""))), dtype="str")
    return grid.set_axis(range(first_row, first_row + len(grid)))


def _is_quoted(text: str, separator: str) -> bool:
    """Raven, Audacity and GBIF write tabs and quote nothing, so their quotation marks are text."""
    if '"' not in text:
        return False
    return separator != "\t" or text.startswith('"') or not _LOOSE_QUOTE.search(text)


def _split_regular(text: str, separator: str, is_quoted: bool) -> pd.DataFrame:
    """Arrow is twenty times faster than `csv`, but takes only rows of one length."""
    width = max(1, len(split_row(first_lines(text, 1), separator)))
    names = [str(column) for column in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text.encode()),
        pyarrow.csv.ReadOptions(column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char=is_quoted and '"',
            newlines_in_values=is_quoted,
            ignore_empty_lines=False,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
        ),
    )
    grid: pd.DataFrame = table.to_pandas()
    return grid.set_axis(range(len(names)), axis="columns")


def split_rows(text: str, separator: str, source: str, first_row: int = 1) -> list[list[str]]:
    """Split text into rows, each of its own length."""
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if _is_quoted(text, separator) else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    rows: list[list[str]] = []
    try:
        rows.extend(reader)
    except csv.Error as error:
        place = f"{source}, row {first_row + len(rows)}"
        if "field limit" in str(error):
            raise limits.CELL_CHARACTERS.passed(place) from error
        raise LifeclefError(
            f"{place}: a quotation mark is not closed where its cell ends. Close it, or write it "
            'as "" inside a quoted cell.'
        ) from error
    width = max(map(len, rows), default=0)
    limits.COLUMNS.check(width, source)
    limits.FILLED_CELLS.check(width * len(rows), source)
    return rows


def tidy_cells(grid: pd.DataFrame) -> pd.DataFrame:
    """Strip padding and the guard that `csv_writing` puts before formulas, and drop empty rows."""

    def tidy(column: "pd.Series[str]") -> "pd.Series[str]":
        if _lowest_byte(column) > ord("'"):  # it has no space or apostrophe
            return column
        text = column.str.strip()
        is_guarded = text.str.startswith("'").any()
        return text.str.replace(_GUARDED, r"\1", regex=True) if is_guarded else text

    with ThreadPoolExecutor() as threads:  # Arrow releases the GIL
        each = threads.map if len(grid) > _WORTH_THREADS else map
        columns = list(each(tidy, (column for _, column in grid.items())))
    is_empty = np.ones(len(grid), dtype=bool)
    for column in columns:
        if is_empty.any():
            is_empty &= (column == "").to_numpy()
    grid = pd.DataFrame(dict(enumerate(columns)), copy=False)
    return grid[~is_empty] if is_empty.any() else grid


def tidy_row(row: Sequence[str]) -> list[str]:
    """Do to one row what `tidy_cells` does to all."""
    cells = map(str.strip, row)
    return [re.sub(_GUARDED, r"\1", cell) if cell[:1] == "'" else cell for cell in cells]


def one_spelling(column: "pd.Series[str]") -> "pd.Series[str]":
    """Make each cell `plain_text`."""
    if _lowest_byte(column) >= 0:
        return column
    codes, texts = pd.factorize(column)
    plain = list(map(plain_text, texts.tolist()))
    return pd.Series(pd.array(plain, "str").take(codes), column.index)


def _lowest_byte(column: "pd.Series[str]") -> int:
    """This costs next to nothing. As signed bytes, all beyond ASCII is negative."""
    buffers = (chunk.buffers()[2] for chunk in pa.chunked_array(column).chunks)
    return min((np.frombuffer(b or b"", np.int8).min(initial=127) for b in buffers), default=127)

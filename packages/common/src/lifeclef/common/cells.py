"""From a file to a grid of text cells, before any header or type is known."""

import csv
import io
import logging
import re
from itertools import zip_longest
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from lifeclef.common.errors import LifeclefError

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # it warns of binary files

SEPARATORS = (";", "\t", ",", "|")
WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})


def read_text(path: Path, most_bytes: int = -1) -> str:
    """Read UTF-8, UTF-16 or Windows-1252 text."""
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes)
    except OSError as error:
        raise LifeclefError(f"{path} cannot be read: {error.strerror}.") from error
    text = content.decode() if content.isascii() else _decoded(content)
    if "\0" in text[:4096]:
        raise LifeclefError(f"{path} is not a text file, a workbook or a known kind of media file.")
    return text


def _decoded(content: bytes) -> str:
    from bs4.dammit import UnicodeDammit  # slow to import

    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def read_workbook(path: Path) -> pd.DataFrame:
    """Read a workbook's first sheet. Rows are numbered from 1."""
    from python_calamine import CalamineError

    try:
        grid = pd.read_excel(path, header=None, dtype=str, na_filter=False, engine="calamine")
    except (CalamineError, OSError) as error:
        raise LifeclefError(f"{path} cannot be read as a workbook: {error}.") from error
    return grid.set_axis(range(1, len(grid) + 1)).astype("str")


def split_line(line: str, separator: str) -> list[str]:
    """Split one line into cells."""
    line = line[: csv.field_size_limit()]
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def split_cells(text: str, separator: str, source: str, first_row: int = 1) -> pd.DataFrame:
    """Split text into a grid, with rows numbered from `first_row`. Short rows are padded."""
    has_quotes = '"' in text
    if has_quotes and (text.count('"') % 2 or f'{separator} "' in text):
        grid = _split_irregular(text, separator, source, first_row)
    else:
        try:
            grid = _split_regular(text, separator, has_quotes)
        except pa.ArrowInvalid:
            grid = _split_irregular(text, separator, source, first_row)
    return grid.set_axis(range(first_row, first_row + len(grid)))


def _split_regular(text: str, separator: str, has_quotes: bool) -> pd.DataFrame:
    """Arrow is twenty times faster than `csv`, but takes only rows of one length."""
    first_line = re.split(r"[\r\n]", text[: csv.field_size_limit()], maxsplit=1)[0]
    names = [str(column) for column in range(max(1, len(split_line(first_line, separator))))]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text.encode()),
        pyarrow.csv.ReadOptions(column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
        ),
    )
    grid: pd.DataFrame = table.to_pandas()
    return grid.set_axis(range(len(names)), axis="columns")


def _split_irregular(text: str, separator: str, source: str, first_row: int) -> pd.DataFrame:
    lines = io.StringIO(text, newline="")
    rows: list[list[str]] = []
    try:
        rows.extend(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise LifeclefError(
            f"{source}, row {first_row + len(rows)}: a quotation mark is not closed where its "
            'cell ends. Close it, or write it as "" inside a quoted cell.'
        ) from error
    return pd.DataFrame(dict(enumerate(zip_longest(*rows, fillvalue=""))), dtype="str")

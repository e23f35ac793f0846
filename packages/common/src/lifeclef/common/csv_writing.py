"""Writing tables as CSV, in which no text is a formula."""

from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lifeclef.common.outputs import staged_text

_FORMULA = r"^'*[=+\-@]"
_NUMBER = r"[+\-]?[\d.,]+"
_ROWS_AT_ONCE = 200_000
_PLAIN_DIGITS = 1e10  # Arrow gives larger numbers an exponent


def csv_bytes(rows: pd.DataFrame, *, header: bool) -> Iterator[bytes]:
    """Yield rows as UTF-8, some at a time.

    Text that a spreadsheet would run gets a leading apostrophe, which `read_table` removes.
    """
    if header:
        yield f"{_header(rows, ',')}\n".encode()
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        lines = _lines(rows.iloc[start : start + _ROWS_AT_ONCE], ",")
        whole = pa.LargeListArray.from_arrays([0, len(lines)], lines)
        yield pc.binary_join(whole, _text("\n"))[0].as_buffer().to_pybytes() + b"\n"


def append_csv(rows: pd.DataFrame, file: TextIO) -> None:
    """Write rows, after a header if the file is empty."""
    file.writelines(part.decode() for part in csv_bytes(rows, header=file.tell() == 0))


def csv_lines(rows: pd.DataFrame, separator: str = ",") -> list[str]:
    """Give the header, and a line for each row."""
    return [_header(rows, separator), *_lines(rows, separator).to_pylist()]


def _header(rows: pd.DataFrame, separator: str) -> str:
    return separator.join(_cells(pd.Series(rows.columns, dtype="str"), separator).to_pylist())


def _lines(rows: pd.DataFrame, separator: str) -> pa.Array:
    """Arrow joins cells ten times faster than `to_csv`."""
    columns = [_cells(column, separator) for _, column in rows.items()]
    lines = pc.binary_join_element_wise(*columns, _text(separator), null_handling="replace")
    return lines if len(columns) > 1 else pc.if_else(pc.equal(lines, ""), _text('""'), lines)


def _cells(column: pd.Series, separator: str) -> pa.Array:
    if column.dtype.kind in "biuf":
        column = column.astype("float32") if column.dtype == "float16" else column
        cells = pa.chunked_array([pa.array(column, from_pandas=True)]).combine_chunks()
        if column.dtype.kind != "f":
            return cells.cast(pa.large_string())
        is_whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), _PLAIN_DIGITS))
        points = pc.if_else(is_whole, _text(".0"), _text(""))  # so that it is read back as a float
        return pc.binary_join_element_wise(cells.cast(pa.large_string()), points, _text(""))
    codes, names = pd.factorize(column if column.dtype == "category" else column.astype("str"))
    text = pd.Series(names).astype("str")
    text = text.mask(text.str.contains(_FORMULA) & ~text.str.fullmatch(_NUMBER), "'" + text)
    needs_quotes = text.str.contains(f'[{separator}"\r\n]')
    text = text.mask(needs_quotes, '"' + text.str.replace('"', '""') + '"')
    return pa.array(text.tolist(), pa.large_string()).take(pa.array(codes, mask=codes < 0))


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def write_csv(rows: pd.DataFrame, path: Path, overwrite: bool = False) -> None:
    """Write a whole table."""
    with staged_text(path, overwrite) as file:
        append_csv(rows, file)

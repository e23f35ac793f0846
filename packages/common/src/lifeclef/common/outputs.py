"""Writing results: whole or not at all, never over the user's files unasked, never as formulas."""

import os
import secrets
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lifeclef.common.errors import LifeclefError

_FORMULA = r"^'*[=+\-@]"
_NUMBER = r"[+\-]?[\d.,]+"
_ROWS_AT_ONCE = 200_000
_PLAIN_DIGITS = 1e10  # Arrow gives larger numbers an exponent


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Fail unless `path` is free, is an empty folder, or may be overwritten."""
    is_taken = any(path.iterdir()) if path.is_dir() else path.exists()
    if is_taken and not overwrite:
        raise LifeclefError(f"{path} already exists. Choose another name, or pass --overwrite.")


def refuse_input(path: Path, *inputs: Path) -> None:
    """Fail if an output would replace what it is made from, which `--overwrite` never means."""
    if any(path.resolve() == source.resolve() for source in inputs):
        raise LifeclefError(f"{path} is also the input. Choose another name to write to.")


def require_folder(path: Path) -> None:
    """Fail unless `path` is a folder, or could be made one."""
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if not nearest.is_dir():
        raise LifeclefError(f"{nearest} is a file. Give the name of a folder to write.")
    if not os.access(nearest, os.W_OK):
        raise LifeclefError(f"{nearest} cannot be written to. Choose another place.")


@contextmanager
def staged_file(path: Path, overwrite: bool) -> Iterator[Path]:
    """Give a scratch name to write to, which becomes `path` if the block ends well."""
    if path.is_dir():
        raise LifeclefError(f"{path} is a folder. Give the name of a file to write.")
    refuse_existing(path, overwrite)
    require_folder(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(_scratch_name())
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def staged_folder(path: Path, overwrite: bool) -> Iterator[Path]:
    """Give a scratch folder whose entries move to `path` if the block ends well.

    Files below `path` that the block does not write are left alone.
    """
    require_folder(path)
    scratch = (path if path.is_dir() else path.parent) / _scratch_name()
    scratch.mkdir(parents=True)
    try:
        yield scratch
        for entry in scratch.iterdir():
            refuse_existing(path / entry.name, overwrite)
        # Ctrl-C reaches only the main thread, so it cannot stop this halfway.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(_move_entries, scratch, path).result()
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _scratch_name() -> str:
    return f".lifeclef-{secrets.token_hex(6)}.partial"


def _move_entries(scratch: Path, folder: Path) -> None:
    if not folder.exists():
        scratch.rename(folder)
        return
    for entry in list(scratch.iterdir()):
        if entry.is_dir():
            _move_entries(entry, folder / entry.name)
        else:
            entry.replace(folder / entry.name)


@contextmanager
def staged_text(path: Path, overwrite: bool) -> Iterator[TextIO]:
    """Open a UTF-8 file that appears at `path` if the block ends well."""
    with (
        staged_file(path, overwrite) as scratch,
        scratch.open("w", -1, "utf-8", newline="") as file,
    ):
        yield file


def append_csv(rows: pd.DataFrame, file: TextIO) -> None:
    """Write rows, after a header if the file is empty.

    Text that a spreadsheet would run gets a leading apostrophe, which `read_table` removes.
    """
    if file.tell() == 0:
        file.write(_header(rows, ",") + "\n")
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        lines = _lines(rows.iloc[start : start + _ROWS_AT_ONCE], ",")
        whole = pa.LargeListArray.from_arrays([0, len(lines)], lines)
        file.write(pc.binary_join(whole, _text("\n"))[0].as_py() + "\n")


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

"""Cells of text as numbers and as yes or no, however people and spreadsheets write them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from lifeclef.common.arrays import Bools, Floats

# Spreadsheets translate TRUE.
TRUE = ("true", "1", "1.0", "yes", "vrai", "wahr", "verdadero", "verdadeiro", "vero", "waar")
_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
LIKE_A_NUMBER = r"[-\N{MINUS SIGN}]?[\d.,]+(?:[eE][+-]?\d+)?"  # for recognising formats
_SPACES = "[ '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}]"
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234
_GROUPED = r"[+-]?[1-9]\d{{0,2}}({mark}\d{{3}})+({decimal}\d*)?"
_WITH_THOUSANDS = {
    ".": re.compile(_GROUPED.format(mark=",", decimal=r"\.")),
    ",": re.compile(_GROUPED.format(mark=r"\.", decimal=",")),
}  # by their decimal mark
_FRACTION = re.compile(rf"[+\-\u2212]?(?:\d|{_SPACES})*([.,])\d+(?:[eE][+-]?\d+)?")
_SAMPLE = 200  # cells of a column


def as_flags(cells: "pd.Series[str]") -> Bools:
    """Read yes or no.

    >>> as_flags(pd.Series(["TRUE", "Vrai", "1", "false", ""]))
    array([ True,  True,  True, False, False])
    """
    return cells.isin([cell for cell in cells.unique() if cell.lower() in TRUE]).to_numpy()


def as_numbers(cells: pd.Series) -> Floats:
    """Read numbers with decimal points or commas. Whatever is no number is NaN.

    >>> as_numbers(pd.Series(["1,5", "2 000,25", "1,234.5", "1,500", "north"])).tolist()
    [1.5, 2000.25, 1234.5, 1500.0, nan]
    """
    try:
        return _cast(cells)
    except ValueError:
        text = cells.astype("str").fillna("").str.replace("\N{MINUS SIGN}", "-")
    plain = text.str.replace(",", ".")
    is_number = plain.str.fullmatch(_NUMBER)
    if text[~is_number].str.contains(r"\d").any():
        plain = _ungrouped(text).str.replace(",", ".")
        is_number = plain.str.fullmatch(_NUMBER)
    return _cast(plain.where(is_number))


def _cast(cells: pd.Series) -> Floats:
    numbers: Floats = cells.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    return numbers


def _ungrouped(text: "pd.Series[str]") -> "pd.Series[str]":
    """Remove the mark between thousands, if any cell shows that it can be nothing else."""
    for mark, decimal in (_SPACES, "[.,]"), (",", r"\."), (r"\.", ","):
        is_grouped = text.str.fullmatch(_GROUPED.format(mark=mark, decimal=decimal))
        if not text[is_grouped].str.fullmatch(_EITHER_WAY.pattern).all():
            text = text.mask(is_grouped, text.str.replace(mark, "", regex=True))
    return text


def doubtful_number(cells: pd.Series, table: pd.DataFrame) -> str | None:
    """Find a cell like 1,234 whose table suggests that the mark may part thousands.

    >>> table = pd.DataFrame({"start": ["1,200", "3"], "score": ["0.5", "0.25"]})
    >>> doubtful_number(table["start"], table)
    '1,200'
    >>> doubtful_number(table["start"], table.assign(score=["0,5", "0,25"]))
    """
    sample = _sample(cells)
    cell = next(filter(_EITHER_WAY.fullmatch, sample), None)
    if cell is None or cell[-4] in map(_decimal_mark, sample):
        return None
    mark, other = cell[-4], "." if cell[-4] == "," else ","
    if any(_decimal_mark(one) == other and _WITH_THOUSANDS[other].fullmatch(one) for one in sample):
        return None  # its own column shows thousands, and `as_numbers` reads them
    shown = {_decimal_mark(one) for _, column in table.items() for one in _sample(column)}
    has_whole = any(one.isdigit() and one != "0" for one in sample)
    may_be_metres = all(len(one) == len("652,345") for one in filter(None, sample))
    is_suggested = other in shown or (mark == "," and (has_whole or may_be_metres))
    return cell if is_suggested and mark not in shown else None


def _decimal_mark(cell: str) -> str:
    """Give the decimal mark that a cell is sure of.

    >>> [_decimal_mark(cell) for cell in ("0,125", "1,125", "6,861,234", "23.04.2020")]
    [',', '', '.', '']
    """
    if _EITHER_WAY.fullmatch(cell):
        return ""
    if match := _FRACTION.fullmatch(cell):
        return match[1]
    return next((mark for mark, form in _WITH_THOUSANDS.items() if form.fullmatch(cell)), "")


def _sample(cells: pd.Series) -> Sequence[str]:
    if cells.dtype != "str":
        return []
    column = pa.chunked_array(cells)  # a slice with steps would copy all of it
    spread = (column[row].as_py() for row in range(0, len(cells), 1 + len(cells) // _SAMPLE))
    return [cell for cell in spread if isinstance(cell, str)]

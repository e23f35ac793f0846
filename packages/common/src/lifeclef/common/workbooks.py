"""A workbook's sheets as rows of text."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial, reduce
from pathlib import Path
from typing import IO, Any

import pandas as pd

from lifeclef.common import limits
from lifeclef.common.archives import open_archive, unpacked_bytes
from lifeclef.common.errors import LifeclefError

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
_STATED_CORNER = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'[<:]c r="([A-Z]+)(\d+)"[^>/]*>\s*<(?!/)')
_CHUNK_BYTES = 1_000_000


@dataclass(frozen=True)
class Sheet:
    name: str
    others: list[str]  # the names of the workbook's other sheets
    _cells: Any

    def rows(self, most: int | None = None) -> list[list[str]]:
        rows = self._cells.to_python(skip_empty_area=False, nrows=most)
        return [[cell if type(cell) is str else _as_text(cell) for cell in row] for row in rows]

    def grid(self) -> pd.DataFrame:
        """Give all cells, with rows numbered from 1."""
        rows = self.rows()
        return pd.DataFrame(rows, range(1, len(rows) + 1), dtype="str")


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOK_SUFFIXES


def read_sheets(path: Path) -> Iterator[Sheet]:
    """Load the visible sheets, one at a time."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        limits.WORKBOOK_BYTES.check(path.stat().st_size, path)
        if zipfile.is_zipfile(path):
            _check_size(path)
        # Excel's files are often misnamed, but only by name does calamine say why it refuses one.
        source = path if path.suffix.lower() == ".ods" else io.BytesIO(path.read_bytes())
        with CalamineWorkbook.from_object(source) as workbook:
            names = [
                sheet.name
                for sheet in workbook.sheets_metadata
                if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            ]
            if not names:
                raise LifeclefError(f"{path} has no sheet that is visible.")
            for name in names:
                others = [other for other in names if other != name]
                yield Sheet(name, others, workbook.get_sheet_by_name(name, load_merged_cells=False))
    except (CalamineError, OSError, zipfile.BadZipFile, zlib.error) as error:
        raise LifeclefError(f"{path} cannot be read as a workbook: {error}.") from error


def _as_text(cell: object) -> str:
    """Write a cell as CSV would have it.

    >>> _as_text(7.0), _as_text(0.5), _as_text(timedelta(hours=25, seconds=1.5))
    ('7', '0.5', '25:00:01.5')
    """
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
        return clock.rstrip("0").rstrip(".")
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _check_size(path: Path) -> None:
    """One stray value in a far corner would be loaded as billions of cells."""
    with open_archive(path) as archive:
        limits.WORKBOOK_BYTES.check(unpacked_bytes(archive), path)
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                with archive.open(name) as sheet:
                    limits.FILLED_CELLS.check(_area(sheet), path)


def _area(sheet: IO[bytes]) -> int:
    """The size that a sheet states counts cells that are only coloured, so it may be too large."""
    corners: list[tuple[bytes, bytes]] = []
    for chunk in iter(partial(sheet.read, _CHUNK_BYTES), b""):
        stated = [] if corners else _STATED_CORNER.findall(chunk)
        if stated and _area_to(stated) <= limits.FILLED_CELLS.most:
            return _area_to(stated)
        if cells := _FILLED_CELL.findall(chunk):
            widest = max({letters for letters, _ in cells}, key=_column_number)
            corners.append((widest, cells[-1][1]))
    return _area_to(corners) if corners else 0


def _area_to(corners: list[tuple[bytes, bytes]]) -> int:
    width = max(_column_number(letters) for letters, _ in corners)
    return width * max(int(row) for _, row in corners)


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)

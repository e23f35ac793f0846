"""Where a table lies in its file: its sheet, its separator, and the title rows above it."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path

import pandas as pd

from lifeclef.common import cells, limits
from lifeclef.common.columns import Vocabulary, column_key, find_columns, known_keys
from lifeclef.common.documents import read_text
from lifeclef.common.errors import list_some
from lifeclef.common.workbooks import Sheet, is_workbook, read_sheets

log = logging.getLogger(__name__)

Required = Sequence[Sequence[str]]  # each entry lists columns of which one must be there
Rows = list[list[str]]
_SURE_TITLE = re.compile(r"^(# |sep=)|:([,;]|$)")
# Above a bare list, width tells nothing.
_NAMES_A_LIST = re.compile(r"(?i)(^| )(list|checklist|survey|report)(,? |$)")
_HEADER_LINES = 5  # a header's cell may be wrapped


@dataclass(frozen=True)
class Layout:
    """A table from its first row on: its header, if it has one."""

    path: Path
    top: Rows  # its first rows, tidied
    skipped: int  # rows above those
    separator: str = ""
    sheet: Sheet | None = None
    margin: int = 0  # empty columns to the left, which `top` lacks
    title: Sequence[str] = ()  # the lines above a table that has no header

    def begins_with(self, pattern: re.Pattern[str]) -> bool:
        """Match the first row, with tabs between its cells."""
        return bool(self.top and pattern.match("\t".join(self.top[0])))

    def grid(self) -> pd.DataFrame:
        """Read all cells. Rows keep their numbers in the file."""
        if self.sheet is None:
            return cells.split_cells(self._text(), self.separator, str(self.path), self.skipped + 1)
        if self.sheet.others:
            others = list_some(self.sheet.others)
            log.info("%s: reading the sheet %s, and not %s.", self.path, self.sheet.name, others)
        return self.sheet.grid().iloc[self.skipped :]

    def rows(self) -> Rows:
        """Read all cells, tidied, without pandas: for a small table that is far quicker."""
        if self.sheet is None:
            rows = cells.split_rows(self._text(), self.separator, str(self.path), self.skipped + 1)
        else:
            rows = self.sheet.rows()[self.skipped :]
        return list(map(cells.tidy_row, rows))

    def _text(self) -> str:
        text = read_text(self.path)
        return text[sum(map(len, cells.first_lines(text, self.skipped))) :]


def with_header(path: Path, vocabulary: Vocabulary, required: Required = ()) -> Layout:
    """Find the row that names the most known columns. `top` has only that row."""
    merit = partial(_merit, vocabulary, known_keys(vocabulary), required)
    if is_workbook(path):

        def in_sheet(sheet: Sheet) -> Layout:
            rows = sheet.rows(cells.TITLE_ROWS) or [[]]
            row = max(range(len(rows)), key=lambda row: merit(rows[row]))
            return Layout(path, [cells.tidy_row(rows[row])], row, sheet=sheet)

        def fit(layout: Layout) -> float:
            has_required, known, _ = merit(layout.top[0])
            return 1 if required and has_required else known / (known + 1 if required else 2)

        return _first_that_fits(path, in_sheet, fit)
    lines = cells.top_lines(path)
    choices = (
        (cells.split_row(lines[row : row + _HEADER_LINES], separator), row, separator)
        for row, line in enumerate(lines)
        # In a table of one column, a comma or a semicolon is part of the cell.
        for separator in [mark for mark in cells.SEPARATORS if mark in line] or ["\t"]
    )
    uses = {mark: sum(mark in line for line in lines) for mark in cells.SEPARATORS}
    header, row, separator = max(choices, key=lambda choice: (merit(choice[0]), uses[choice[2]]))
    limits.COLUMNS.check(len(header), path)
    return Layout(path, [cells.tidy_row(header)], row, separator)


def _merit(
    vocabulary: Vocabulary, known: frozenset[str], required: Required, row: Sequence[str]
) -> tuple[bool, int, bool]:
    names = [cell for cell in row if not cell[:1].isdigit() and column_key(cell) in known]
    is_wide = sum(map(bool, row)) > 1
    is_code = not is_wide and list(map(column_key, names)) == ["sp"]  # in a list of species
    found = find_columns(names, vocabulary) if names and not is_code else {}
    return all(found.keys() & choices for choices in required), len(found), is_wide


def without_header(path: Path, separators: Sequence[str] = cells.SEPARATORS) -> Layout:
    """Find the rows of a file whose columns are known by position."""
    if is_workbook(path):

        def in_sheet(sheet: Sheet) -> Layout:
            return _below_title(path, sheet.rows(cells.TITLE_ROWS), sheet=sheet)

        least = min(2, len(separators))  # columns: a list has one
        return _first_that_fits(path, in_sheet, lambda found: _usual_width(found.top) / least)
    lines = cells.top_lines(path)
    filled = [line for line in lines if line.strip()]
    # A title may have commas, as may the numbers of a table with semicolons.
    lower = filled[len(filled) // 2 :]
    separator = max(separators, key=lambda mark: sum(mark in line for line in lower))
    rows = [cells.split_row([line], separator) for line in lines]
    limits.COLUMNS.check(max(map(len, rows)), path)
    return _below_title(path, rows, separator)


def _below_title(path: Path, rows: Rows, separator: str = "", sheet: Sheet | None = None) -> Layout:
    rows = list(map(cells.tidy_row, rows))
    title = list(takewhile(partial(_is_title, min(3, _usual_width(rows))), rows))
    filled = [row for row in rows[len(title) :] if any(row)]
    margin = min((next(n for n, cell in enumerate(row) if cell) for row in filled), default=0)
    top, lines = [row[margin:] for row in filled], [" ".join(row).strip() for row in title]
    return Layout(path, top, len(title), separator, sheet, margin, lines)


def _usual_width(rows: Rows) -> int:
    widths = [sum(map(bool, row)) for row in rows if any(row)]
    return max(widths[len(widths) // 2 :], default=0)


def _is_title(width: int, row: Sequence[str]) -> bool:
    """A title is short and in words. A row that only lacks some cells begins with its id.

    >>> [_is_title(3, row) for row in (["Survey 2020"], ["Date:", "1 May"], ["a1.wav", "x"], [])]
    [True, True, False, True]
    """
    filled = [cell for cell in row if cell]
    if (
        not filled
        or _SURE_TITLE.search(filled[0])
        or (len(filled) == 1 and _NAMES_A_LIST.search(filled[0]))
    ):
        return True
    is_id = any(map(str.isdigit, filled[0])) and " " not in filled[0]
    is_file = "." in filled[0][-5:-1] and " " not in filled[0][-5:]
    return len(filled) < width and not is_id and not is_file


def _first_that_fits(
    path: Path, in_sheet: Callable[[Sheet], Layout], fit: Callable[[Layout], float]
) -> Layout:
    """Notes often come before the data. Take the first sheet whose `fit` is 1, or else the best."""
    best = None
    for layout in map(in_sheet, read_sheets(path)):
        if fit(layout) >= 1:
            return layout
        best = max(best or layout, layout, key=fit)
    assert best is not None
    return best

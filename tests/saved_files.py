"""The ways in which people, systems and spreadsheets save a table."""

import codecs
import csv
import io
import unicodedata
from dataclasses import dataclass, replace
from datetime import date

import openpyxl


@dataclass(frozen=True)
class Sample:
    """A clean file. Its cells are text, numbers or dates."""

    name: str
    header: list | None
    rows: list
    separator: str = ","
    above: tuple = ()
    line_end: str = "\n"
    encoding: str = "utf-8"
    quoting: int = csv.QUOTE_MINIMAL
    sheets_before: int | None = None  # of a workbook

    def with_cells(self, kind, change):
        rows = [[change(c) if isinstance(c, kind) else c for c in row] for row in self.rows]
        return replace(self, rows=rows)

    def with_header(self, change):
        return replace(self, header=self.header and list(map(change, self.header)))

    def with_rows(self, change):
        rows = list(map(change, self.rows))
        return replace(self, rows=rows, header=self.header and change(self.header))

    def save(self, folder):
        rows, path = (
            [*self.above, *[self.header] * bool(self.header), *self.rows],
            folder / self.name,
        )
        if self.sheets_before is not None:
            return _save_workbook(rows, path.with_suffix(".xlsx"), self.sheets_before)
        text = io.StringIO()
        dialect = {"delimiter": self.separator, "lineterminator": self.line_end}
        csv.writer(text, quoting=self.quoting, **dialect).writerows(rows)
        path.write_bytes(codecs.encode(text.getvalue(), self.encoding))
        return path


def _save_workbook(rows, path, sheets_before):
    book = openpyxl.Workbook(write_only=True)
    for _ in range(sheets_before):
        book.create_sheet("Notes")
    sheet = book.create_sheet("Data")
    for row in rows:
        sheet.append(row)
    book.save(path)
    return path


def _with(**changes):
    return lambda sample: replace(sample, **changes)


def _dates(spelling):
    return lambda sample: sample.with_cells(date, lambda day: day.strftime(spelling))


def _decimal_commas(sample):
    return sample.with_cells(float, lambda number: str(number).replace(".", ","))


def _french_excel(sample):
    sample = _dates("%d/%m/%Y")(_decimal_commas(sample))
    return replace(sample, separator=";", encoding="cp1252", line_end="\r\n", above=TITLE)


def _empty_rows(sample):
    first, *others = sample.rows
    return replace(sample, above=([],), rows=[first, [], [""] * len(first), *others, [], [" "]])


def _in_the_corner(sample):
    return replace(sample.with_rows(lambda row: [None, *row]), above=TITLE, sheets_before=1)


TITLE = (["Survey of the forêt, spring 2020"], ["Exported:", "1 June"], [])
WAYS = {
    "commas": _with(separator=","),
    "semicolons": _with(separator=";"),
    "tabs": _with(separator="\t"),
    "decimal commas": lambda sample: replace(_decimal_commas(sample), separator=";"),
    "quoted decimal commas": lambda sample: replace(_decimal_commas(sample), separator=","),
    "all quoted": _with(quoting=csv.QUOTE_ALL),
    "byte-order mark": _with(encoding="utf-8-sig"),
    "windows": _with(encoding="cp1252", line_end="\r\n"),
    "excel's unicode": _with(encoding="utf-16", separator="\t", line_end="\r\n"),
    "old mac": _with(line_end="\r"),
    "empty rows": _empty_rows,
    "title": _with(above=TITLE),
    "separator hint": _with(above=(["sep=", ""],), separator=";"),
    "padded header": lambda sample: sample.with_header(lambda name: f" {name}  "),
    "header in capitals": lambda sample: sample.with_header(str.upper),
    "padded cells": lambda sample: sample.with_cells(object, lambda cell: f" {cell} "),
    "empty last column": lambda sample: sample.with_rows(lambda row: [*row, ""]),
    "day first": _dates("%d.%m.%Y"),
    "month first": _dates("%m/%d/%y"),
    "month by name": _dates("%d %b %Y"),
    "excel's day numbers": lambda s: s.with_cells(date, lambda d: (d - date(1899, 12, 30)).days),
    "backslashes": lambda sample: sample.with_cells(str, lambda cell: cell.replace("/", "\\")),
    "accents apart": lambda s: s.with_cells(str, lambda cell: unicodedata.normalize("NFD", cell)),
    "xlsx": _with(sheets_before=0),
    "xlsx, moved, after an empty sheet": _in_the_corner,
    "french excel": _french_excel,
}

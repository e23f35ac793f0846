"""The editions' own run files: their layouts and rules, and reading and writing them."""

import re
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Array
from lifeclef.common.cells import one_spelling
from lifeclef.common.columns import SPECIES_SETS
from lifeclef.common.documents import read_head
from lifeclef.common.errors import LifeclefError
from lifeclef.common.runs import codes_of, rank_rows, run_from_table
from lifeclef.common.tables import PathLike, Source, Table, read_headerless, read_table
from lifeclef.common.workbooks import is_workbook

# The separator, if it is a comma, or a space between cells that R has quoted.
_AFTER_PICTURE = re.compile(r'(?i)\.jpe?g(?: ?"?(,)| ?"( ))')
_NUMBERS = ("rank", "probability")


class RunFormat(Protocol):
    """An official layout."""

    @property
    def layout(self) -> str:
        """A line of the file, in the edition's words."""

    def read(self, path: PathLike) -> Table:
        """Split a file into a run's columns, still as text."""

    def check(self, table: Table) -> pd.DataFrame:
        """Hold what `read` gave to the edition's rules, and make it a run."""

    def write(self, run: pd.DataFrame) -> str:
        """Lay out a run whose ids are official, and whose ranks run 1, 2, 3..."""


@dataclass(frozen=True)
class LineFormat:
    """A line for each query and species."""

    layout: str
    columns: tuple[str, ...]
    most_ranks: int | None = None
    ranks_count_up: bool = False  # 1, 2, 3... with no gap and no tie
    is_probability: bool = False  # the score lies in [0, 1]
    order: Literal["rank", "probability"] = "rank"
    may_have_header: bool = False

    @property
    def separator(self) -> str:
        return ";" if ";" in self.layout else " "

    def read(self, path: PathLike) -> Table:
        table = self._read_spaced(path) if self.separator == " " else self._read_separated(path)
        rows = table.rows.set_axis(self.columns, axis="columns")
        numbers = rows.iloc[0][[name for name in _NUMBERS if name in rows]]
        if not numbers.str.contains(r"\d").any():
            if not self.may_have_header:
                table.fail(0, f"there is no header in '{self.layout}'. lifeclef export writes it.")
            rows = rows.iloc[1:]
        return Table(rows, table.source, table.unit)

    def _read_separated(self, path: PathLike) -> Table:
        table = read_headerless(path)
        is_bad = (table.rows.iloc[:, len(self.columns) :] != "").any(axis="columns").to_numpy()
        is_bad = is_bad | (table.rows.iloc[:, 1:] == "").all(axis="columns").to_numpy()
        is_bad = is_bad | (table.rows.shape[1] < len(self.columns))
        self._refuse_lines(table, is_bad)
        return table

    def _read_spaced(self, path: PathLike) -> Table:
        """A name has two words or three, so the numbers are found from the end."""
        found = None if is_workbook(Path(path)) else _AFTER_PICTURE.search(read_head(Path(path)))
        table = read_headerless(path, [found[1] or found[2]] if found else ["\t", ";"])
        lines = _joined(table.rows, " ").str.replace(r"\s+", " ", regex=True).str.strip()
        is_title = ~lines.str.match(r"\S+\.\w+\s").cummax()  # all before the first picture
        if not is_title.all():
            table, lines = replace(table, rows=table.rows[~is_title]), lines[~is_title]
        rows = lines.str.extract(r"^(\S+)\s+(.+?)\s+(\S+)\s+(\S+)\s*$")
        self._refuse_lines(table, rows[0].isna().to_numpy())
        rows[1] = one_spelling(rows[1])
        return Table(rows, table.source, table.unit)

    def _refuse_lines(self, table: Table, is_bad: Array) -> None:
        if is_bad.any():
            position = int(is_bad.argmax())
            line = self.separator.join(filter(None, table.rows.iloc[position]))
            table.fail(position, f"'{line[:80]}' is not of the form '{self.layout}'.")

    def check(self, table: Table) -> pd.DataFrame:
        run = run_from_table(table)
        queries, scores = codes_of(run["query"]), run["probability"].to_numpy()
        if self.is_probability:
            table.refuse((scores < 0) | (scores > 1), "probability", "outside 0 to 1.")
        if "rank" not in self.columns:
            return run
        ranks = table.numbers("rank")
        table.refuse(ranks < 1, "rank", f"but ranks start at 1. The order is '{self.layout}'.")
        if self.most_ranks or self.ranks_count_up:
            places = rank_rows(queries, ranks, np.arange(len(run)))
        if self.most_ranks:
            is_past = np.maximum(ranks, places) > self.most_ranks
            table.refuse(is_past, "rank", f"but a query has at most {self.most_ranks} species.")
        if self.ranks_count_up:
            table.refuse(ranks != places, "rank", "but a query's ranks must run 1, 2, 3...")
        if self.order == "probability":
            run["rank"] = rank_rows(queries, -scores, ranks)
        return run

    def write(self, run: pd.DataFrame) -> str:
        if self.most_ranks:
            run = run[run["rank"] <= self.most_ranks]
        if self.is_probability and not run["probability"].between(0, 1).all():
            raise LifeclefError("This format takes probabilities, and the run has other scores.")
        refuse_marks(run["query"], self.separator + "\r\n")
        refuse_marks(run["species"], ";\r\n")
        return "\n".join(_joined(run[list(self.columns)], self.separator).tolist()) + "\n"


@dataclass(frozen=True)
class SetFormat:
    """A header, then a line for each survey with all of its species."""

    layout: str = "surveyId,predictions"

    def read(self, path: Source) -> Table:
        table = read_table(path, SPECIES_SETS, [("query",), ("species_set",)])
        table.refuse(table.rows["query"].duplicated(), "query", "which an earlier row has.")
        species = table.rows["species_set"].str.findall(r"[^\s,\[\]']+")
        rows = table.rows[["query"]].assign(species=species).explode("species").fillna("")
        rows = rows.astype("str").drop_duplicates()
        ranks = rows.groupby("query", sort=False).cumcount().to_numpy() + 1
        return Table(rows.assign(rank=ranks.astype(str)), table.source)

    def check(self, table: Table) -> pd.DataFrame:
        return run_from_table(Table(table.rows[table.rows["species"] != ""], table.source))

    def write(self, run: pd.DataFrame) -> str:
        refuse_marks(run["query"], ",\r\n")
        refuse_marks(run["species"], " ,\r\n")
        surveys = run.groupby("query", sort=False)["species"].agg(" ".join)
        return "\n".join([self.layout, *(f"{id_},{names}" for id_, names in surveys.items()), ""])


def _joined(cells: pd.DataFrame, separator: str) -> "pd.Series[str]":
    columns = (column.astype("str") for _, column in cells.items())
    return reduce(lambda line, column: line + separator + column, columns)


def refuse_marks(ids: pd.Series, marks: str) -> None:
    """Official files have no quoting."""
    for text in ids.unique():
        if found := set(text) & set(marks):
            raise LifeclefError(f"'{text}' holds {found.pop()!r}, which this format cannot carry.")

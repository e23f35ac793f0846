"""A folder's many small tables of events, parsed together: pandas takes 20 ms for any table."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common.annotation_files import Namer, Part
from lifeclef.common.annotations import UNNAMED, Annotations
from lifeclef.common.columns import EVENTS, column_key, find_columns
from lifeclef.common.errors import LifeclefError
from lifeclef.common.layouts import Rows, with_header, without_header
from lifeclef.common.sound import audacity
from lifeclef.common.sound.event_tables import is_event_table, parse_table
from lifeclef.common.workbooks import is_workbook

_SMALL_BYTES = 100_000  # beyond this, Arrow gains more than pandas costs
_FRACTION = re.compile(r"0[.,]\d*[1-9]")
# What these mean is judged from all of one table's rows.
_JUDGED = frozenset({"duration", "row_id", "seconds"})


@dataclass(frozen=True)
class _Draft:
    """The cells of a table that is about one recording."""

    header: list[str]
    rows: Rows
    file_column: int | None = None

    @property
    def recording(self) -> str:
        is_named = self.rows and self.file_column is not None
        return self.rows[0][self.file_column or 0] if is_named else UNNAMED

    @property
    def shape(self) -> tuple[object, ...]:
        """Tables of one shape mean the same together as apart."""
        return (*self.header, *map(any, zip(*self.rows, strict=True)))


def parse_together(folder: Path, files: Sequence[str], name_of: Namer) -> Iterator[Part]:
    """Parse those of `files` that can be. The others, and any that are wrong, are left out."""
    alike: defaultdict[object, list[tuple[str, str, _Draft]]] = defaultdict(list)
    seen = set()
    for file in files:
        with suppress(LifeclefError, OSError):
            if draft := _draft(folder / file):
                name = name_of(file, draft.recording, [draft.recording])
                if name not in seen:
                    seen.add(name)
                    alike[draft.shape].append((file, name, draft))
    for tables in alike.values():
        their_files, names, drafts = zip(*tables, strict=True)
        with suppress(LifeclefError):
            yield Part(their_files, _parsed(drafts, names))


def _draft(path: Path) -> _Draft | None:
    if is_workbook(path) or path.stat().st_size > _SMALL_BYTES:
        return None
    layout = with_header(path, EVENTS)
    if not is_event_table(header := layout.top[0]):
        if not audacity.are_labels(layout := without_header(path)):
            return None
        header, labels = audacity.label_rows(layout)
        return _if_plain(header, list(labels.values()))
    rows = [row + [""] * (len(header) - len(row)) for row in layout.rows()[1:] if any(row)]
    return _if_plain(header, rows)


def _if_plain(header: list[str], rows: Rows) -> _Draft | None:
    found = {name: places[0] for name, places in find_columns(header, EVENTS).items()}
    if found.keys() & _JUDGED or "primarylabel" in map(column_key, header):
        return None
    if any(len(row) > len(header) or "NA" in row or ";" in "".join(row) for row in rows):
        return None
    if "file" in found and (len(names := {row[found["file"]] for row in rows}) > 1 or "" in names):
        return None
    scores = [row[found["probability"]] for row in rows if "probability" in found]
    may_be_grades = any(scores) and not any(map(_FRACTION.match, scores))
    return None if may_be_grades else _Draft(header, rows, found.get("file"))


def _parsed(drafts: Sequence[_Draft], names: Sequence[str]) -> Annotations:
    first = drafts[0]
    rows = [row for draft in drafts for row in draft.rows]
    cells = pd.DataFrame(rows, columns=first.header, dtype="str")
    if rows:
        column = "file" if first.file_column is None else first.header[first.file_column]
        cells[column] = np.repeat(np.array(names, object), [len(draft.rows) for draft in drafts])
        return parse_table(cells, is_one_table=False)
    silent = parse_table(cells)
    files = pd.DataFrame({"file": names if silent.names else ()}, dtype="str")
    return replace(silent, files=files, listed=files.assign(start=0.0, end=np.inf))

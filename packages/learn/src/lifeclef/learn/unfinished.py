"""Writing a long run's tables. Until they are whole, they and its journal lie in OUT.unfinished."""

import logging
import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from lifeclef.common.csv_writing import csv_bytes
from lifeclef.common.errors import LifeclefError
from lifeclef.common.origin import origin_bytes, origin_file
from lifeclef.common.outputs import refuse_existing, refuse_input, require_folder
from lifeclef.common.tables import Data, PathLike, as_sources
from lifeclef.learn.journal import Journal
from lifeclef.learn.skipped import Skipped, skipped_list

log = logging.getLogger(__name__)

_JOURNAL, _MOVING = "journal.sqlite", "moving"
_CHECKED_AT_ONCE = 1 << 20  # bytes


@dataclass(frozen=True)
class Written:
    """What a run that wrote its table has to say."""

    skipped: list[Skipped]  # they are also listed beside the table
    unknown_share: float | None = None  # if it was to be estimated
    queries: int = 0  # that were answered, or the recordings that were scanned
    found: Counter[str] = field(default_factory=Counter)  # accepted or detected, by species


@dataclass
class Unfinished:
    """A run's tables are written anew each time, from its journal as far as that goes."""

    out: Path
    journal: Journal
    open_draft: Callable[[Path], BinaryIO]
    drafts: dict[Path, BinaryIO] = field(default_factory=dict)  # by the name that each will get
    skipped: list[Skipped] = field(default_factory=list)

    def append(self, rows: pd.DataFrame, table: Path | None = None) -> None:
        """Add rows to the main table, or to one that goes beside it."""
        draft = self.draft(table or self.out)
        draft.writelines(csv_bytes(rows, header=not draft.tell()))

    def append_once(self, key: str, make: Callable[[], Iterable[pd.DataFrame]]) -> None:
        """Add rows to the main table, unless they already stand there.

        This serves where the table is so large that writing it is much of the work.
        """
        draft = self.draft(self.out)
        start = draft.tell()
        key = f"{key} {start}"
        if known := self.journal.get(key):
            if _checksum(draft, int(known["end"])) == known["checksum"]:
                return
            draft.seek(start)
        for rows in make():
            self.append(rows)
        end = draft.tell()
        draft.seek(start)
        self.journal.put(key, {"end": np.array(end), "checksum": np.array(_checksum(draft, end))})

    def draft(self, path: Path) -> BinaryIO:
        if path not in self.drafts:
            self.drafts[path] = self.open_draft(path)
        return self.drafts[path]


def unfinished_folder(out: PathLike) -> Path:
    """Name the folder that an interrupted run leaves.

    >>> unfinished_folder("may.csv").name
    'may.csv.unfinished'
    """
    return Path(f"{Path(out)}.unfinished")


@contextmanager
def writing(
    out: PathLike,
    model: str,
    data: Data,
    *,
    overwrite: bool,
    companions: Sequence[Path] = (),
    also_read: Iterable[object] = (),
) -> Iterator[Unfinished]:
    """Give a run to add rows to. Its tables appear if the block ends well.

    `model` is the folder or name that it was opened by, if any, and `companions` are the tables
    that may go beside `out`. No table may replace `data`, nor a path in `also_read`.
    """
    out, folder = Path(out), unfinished_folder(out)
    tables = [out, skipped_list(out), *companions]
    sources = _paths(as_sources(data))
    if out.is_dir():
        raise LifeclefError(f"{out} is a folder. Give the name of a file to write.")
    if (mark := folder / _MOVING).exists():  # what stands there is this run's, unless it is newer
        overwrite |= not out.exists() or out.stat().st_mtime_ns <= mark.stat().st_mtime_ns
    if (note := origin_file(out)).is_file() and b'"digest"' not in note.read_bytes():
        refuse_existing(note, overwrite)  # it is not the note of a table that has been deleted
    for table in tables:
        refuse_input(table, *sources, *_paths(also_read))
        refuse_existing(table, overwrite)
    require_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    journal = Journal(folder / _JOURNAL)
    try:
        with closing(journal), ExitStack() as files:
            run = Unfinished(out, journal, lambda path: files.enter_context(_open(folder, path)))
            yield run
            if run.skipped:
                run.append(pd.DataFrame(map(vars, run.skipped)), skipped_list(out))
            run.draft(origin_file(out)).write(origin_bytes(out, model, sources))
            for table in tables:
                refuse_existing(table, overwrite)
            _move_into_place(run, folder, tables)
    except BaseException as error:
        if journal.is_empty and not (folder / _MOVING).exists():
            _remove(folder)
        elif isinstance(error, KeyboardInterrupt | OSError):
            log.info("What is done is saved in %s: the same command goes on from there.", folder)
        raise
    _remove(folder)


def _paths(sources: Iterable[object]) -> list[Path]:
    return [Path(source) for source in sources if isinstance(source, str | os.PathLike)]


def _draft_of(folder: Path, table: Path) -> Path:
    return folder / f"{table.name}.partial"


def _open(folder: Path, table: Path) -> BinaryIO:
    draft = _draft_of(folder, table)
    draft.touch()
    return draft.open("r+b")


def _checksum(file: BinaryIO, end: int) -> int:
    """Read on to `end`, if the file goes so far."""
    checksum = 0
    while block := file.read(min(_CHECKED_AT_ONCE, end - file.tell())):
        checksum = zlib.crc32(block, checksum)
    return checksum


def _move_into_place(run: Unfinished, folder: Path, tables: list[Path]) -> None:
    """The main table comes last, so that where it is, the others are too."""
    for draft in run.drafts.values():
        draft.truncate()
        os.fsync(draft.fileno())  # the journal is about to go
        draft.close()
    (folder / _MOVING).touch()
    for table in (*tables[1:], origin_file(run.out), run.out):
        if table in run.drafts:
            _draft_of(folder, table).replace(table)
        else:
            table.unlink(missing_ok=True)


def _remove(folder: Path) -> None:
    """Delete only what a run puts there."""
    for file in (*folder.glob("*.partial"), *folder.glob(f"{_JOURNAL}*"), folder / _MOVING):
        file.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()

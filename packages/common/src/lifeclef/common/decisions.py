"""What a person decided about a model's answers, in an SQLite file beside their table.

A decision names what was judged (a file, a span of it, or the boxes of a track) and never a row,
so it outlives the table. Decisions are only added; taking one back uncovers the one before it.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from lifeclef.common.errors import LifeclefError
from lifeclef.common.tables import PathLike

FORMAT_VERSION = 1
_APPLICATION = 0x4C434C46  # "LCLF", in the header's field for the program that owns the file
_PATIENCE = 30  # seconds to wait for another program that is writing
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS decisions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    made TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    file TEXT NOT NULL, proposed TEXT NOT NULL, verdict TEXT NOT NULL, species TEXT NOT NULL,
    start REAL, end REAL, boxes TEXT NOT NULL, probability REAL, fingerprint TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS thresholds (
    species TEXT PRIMARY KEY, threshold REAL NOT NULL, precision REAL NOT NULL,
    sample TEXT NOT NULL, model TEXT NOT NULL
);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_FIELDS = "file, proposed, verdict, species, start, end, boxes, probability, fingerprint"

# "rejected" says only that it is not the species proposed; "nothing", that no organism is there.
Verdict = Literal["confirmed", "corrected", "rejected", "nothing", "skipped"]


class Box(NamedTuple):
    video: str
    frame: int
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Decision:
    file: str  # the query, the recording or a track's first video, as the table names it
    proposed: str
    verdict: Verdict
    species: str = ""  # what it is, if confirmed or corrected
    span: tuple[float, float] | None = None  # seconds
    boxes: tuple[Box, ...] = ()
    probability: float | None = None  # that the model gave
    fingerprint: str = ""  # tells the file from another of the same name
    number: int = 0  # given by the store, in the order of deciding


@dataclass(frozen=True)
class Threshold:
    """The least probability at which a species is believed at this site."""

    species: str
    threshold: float  # infinite if none is high enough
    precision: float  # that it was chosen for
    sample: tuple[tuple[str, float], ...] = ()  # the files and probabilities that it rests on
    model: str = ""  # whose scores those are: its digest or its name, if known


def decisions_file(table: PathLike) -> Path:
    """Name the store of a table, or of a folder of tables.

    >>> decisions_file("may.csv").name
    'may.review.sqlite'
    """
    path = Path(table)
    if path.is_dir():
        return path.resolve().with_name(f"{path.resolve().name}.review.sqlite")
    return path.with_suffix(".review.sqlite")


@dataclass(frozen=True)
class Store:
    """Each change is on disk when its call returns. Several programs may share a store."""

    path: Path

    def create(self) -> None:
        """Make the store if there is none, and check that it can be written."""
        with self._open(to_write=True) as database:
            database.execute("UPDATE thresholds SET precision = precision")

    def add(self, decision: Decision) -> Decision:
        """Keep a decision, and give it back with its number."""
        values = (
            *(decision.file, decision.proposed, decision.verdict, decision.species),
            *(decision.span or (None, None)),
            *(json.dumps(decision.boxes), decision.probability, decision.fingerprint),
        )
        with self._open(to_write=True) as database:
            insert = f"INSERT INTO decisions ({_FIELDS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
            return replace(decision, number=database.execute(insert, values).lastrowid or 0)

    def take_back(self, number: int) -> None:
        with self._open(to_write=True) as database:
            database.execute("DELETE FROM decisions WHERE number = ?", [number])

    def decisions(self, after: int = 0) -> list[Decision]:
        """Give the decisions in their order, those that were later changed too."""
        rows = self._read(
            f"SELECT {_FIELDS}, number FROM decisions WHERE number > ? ORDER BY number", after
        )
        return [_as_decision(row) for row in rows]

    def count(self) -> int:
        return sum(row[0] for row in self._read("SELECT count(*) FROM decisions"))

    def set_threshold(self, threshold: Threshold) -> None:
        values = threshold.species, threshold.threshold, threshold.precision
        with self._open(to_write=True) as database:
            insert = "INSERT OR REPLACE INTO thresholds VALUES (?, ?, ?, ?, ?)"
            database.execute(insert, [*values, json.dumps(threshold.sample), threshold.model])

    def drop_threshold(self, species: str) -> None:
        with self._open(to_write=True) as database:
            database.execute("DELETE FROM thresholds WHERE species = ?", [species])

    def thresholds(self) -> list[Threshold]:
        rows = self._read("SELECT * FROM thresholds ORDER BY species")
        return [
            Threshold(species, threshold, precision, tuple(map(tuple, json.loads(sample))), model)
            for species, threshold, precision, sample, model in rows
        ]

    def _read(self, query: str, *values: int) -> list[sqlite3.Row]:
        if not self.path.exists():
            return []
        with self._open(to_write=False) as database:
            return [] if _is_blank(database) else database.execute(query, values).fetchall()

    @contextmanager
    def _open(self, to_write: bool) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, _PATIENCE)) as database, database:
                database.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
                if not _is_blank(database):
                    self._check_format(database)
                elif to_write:
                    database.executescript(_SCHEMA)
                yield database
        except sqlite3.Error as error:
            action = "written" if to_write else "read"
            raise LifeclefError(
                f"The decisions in {self.path} cannot be {action}: {error}. "
                "--decisions names another file."
            ) from error

    def _check_format(self, database: sqlite3.Connection) -> None:
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
            raise LifeclefError(f"{self.path} belongs to another program. Choose another name.")
        if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise LifeclefError(
                f"{self.path} has format {version}, and this lifeclef reads up to "
                f"{FORMAT_VERSION}. Upgrade lifeclef."
            )


def _as_decision(row: sqlite3.Row) -> Decision:
    file, proposed, verdict, species, start, end, boxes, probability, digest, number = row
    span, track = None if start is None else (start, end), tuple(map(Box._make, json.loads(boxes)))
    return Decision(file, proposed, verdict, species, span, track, probability, digest, number)


def _is_blank(database: sqlite3.Connection) -> bool:
    return database.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def standing(decisions: Iterable[Decision]) -> list[Decision]:
    """Leave out the decisions that were made again. A skip changes no other decision."""
    latest: dict[object, Decision] = {}
    for decision in decisions:
        key = decision.file, decision.fingerprint, decision.span, decision.boxes, decision.proposed
        latest[key, decision.verdict == "skipped"] = decision
    return sorted(latest.values(), key=lambda decision: decision.number)

"""What a run has worked out so far, kept on disk for when it is interrupted."""

import logging
import sqlite3
from pathlib import Path
from typing import Any

from lifeclef.common.errors import LifeclefError, counted
from lifeclef.learn.cache import recipe_key
from lifeclef.learn.method import Features
from lifeclef.learn.packing import pack, unpack

log = logging.getLogger(__name__)

_SET_UP = """
PRAGMA locking_mode = EXCLUSIVE;  -- keeps a second run out, and makes WAL work on network disks
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS results (job TEXT, key TEXT, arrays BLOB, PRIMARY KEY (job, key));
"""
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class Journal:
    """Arrays by job and key. Each is on disk when `put` returns."""

    def __init__(self, path: Path) -> None:
        self._path, self._job = path, ""
        self._open()
        self.is_empty = not self._run("SELECT 1 FROM results")

    def begin(self, *job: object) -> None:
        """Give all that the results depend on besides their files, as things with a `repr`.

        Another job's results are kept, since it may be this one that was mistyped.
        """
        self._job = recipe_key(job)
        (count,) = self._run("SELECT count(*) FROM results WHERE job = ?", self._job) or (0,)
        if count:
            log.info("Going on from an interrupted run, which saved %s.", counted(count, "result"))
        elif not self.is_empty:
            log.info("The interrupted run had another model or other options: starting afresh.")

    def get(self, key: str) -> Features | None:
        found = self._run("SELECT arrays FROM results WHERE job = ? AND key = ?", self._job, key)
        return unpack(found[0]) if found and isinstance(found[0], bytes) else None

    def put(self, key: str, arrays: Features) -> None:
        self._run("REPLACE INTO results VALUES (?, ?, ?)", self._job, key, pack(arrays))
        self.is_empty = False

    def close(self) -> None:
        self._database.close()

    def _open(self) -> None:
        try:
            self._database = sqlite3.connect(self._path, timeout=0, isolation_level=None)
            self._database.executescript(_SET_UP)
        except sqlite3.DatabaseError as error:
            self._recover(error)

    def _run(self, statement: str, *values: object) -> Any:
        try:
            return self._database.execute(statement, values).fetchone()
        except sqlite3.DatabaseError as error:
            self._recover(error)
            return None

    def _recover(self, error: sqlite3.DatabaseError) -> None:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise LifeclefError(f"Another run is at work in {self._path.parent}.") from error
        if not error.sqlite_errorname.startswith(_DAMAGED):
            raise OSError(f"{self._path} cannot be written ({error})") from error
        self.close()
        log.warning("%s is damaged: what it held is worked out again.", self._path)
        for file in self._path.parent.glob(f"{self._path.name}*"):
            file.unlink()
        self._open()

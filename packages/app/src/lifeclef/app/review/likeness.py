"""More like this: the claims nearest to one, by vectors that are made once and cached."""

import logging
import sqlite3
import threading
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lifeclef.app.review.desk import OPEN
from lifeclef.app.review.exhibits import Exhibits
from lifeclef.common.arrays import Bools, Floats, Ints
from lifeclef.learn.cache import cache_folder, digest, file_state
from lifeclef.learn.vectors import unit

if TYPE_CHECKING:
    from lifeclef.app.review.describing import Describer

log = logging.getLogger(__name__)

_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB NOT NULL)"
_MOST_GUIDES = 50  # claims that were named like the first, and so steer the search


class Likeness:
    """Vectors are made in the background from the first search on, and used as they come."""

    def __init__(self, exhibits: Exhibits, task: str, model: str) -> None:
        self.exhibits, self.desk = exhibits, exhibits.desk
        self._task, self._model = task, model
        self.tried = 0  # claims, of which some may have given no vector
        self._problem = ""
        self._has = np.zeros(len(self.desk.claims), bool)
        self._vectors = np.zeros((len(self._has), 0), np.float32)
        self._compared = 0, self._vectors  # and how many claims had a vector when it was made
        self._first = 0
        self._thread: threading.Thread | None = None
        self._stop = threading.Event()

    def nearest(self, claim: int) -> Ints:
        """Give the open claims that are described so far: this one, and then the likest."""
        self._first = claim
        if self._thread is None:
            self._thread = threading.Thread(target=self._describe_all, daemon=True)
            self._thread.start()
        has, is_open = self._has.copy(), self.desk.states == OPEN
        if not has[claim]:
            return np.array([claim] if is_open[claim] else [], np.int64)
        if has.sum() != self._compared[0]:
            self._compared = int(has.sum()), _centred(self._vectors, has)
        vectors = self._compared[1]
        likeness = vectors @ vectors[self._guides(claim)].mean(axis=0)
        likeness[claim] = np.inf
        left = np.flatnonzero(has & is_open)
        return left[np.argsort(-likeness[left], kind="stable")]

    def problem(self, claim: int) -> str:
        """Say why nothing like a claim will be found, if that is so."""
        is_lost = self.tried == len(self._has) and not self._has[claim]
        return self._problem or "Its file cannot be read, so nothing is like it." * is_lost

    def close(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()

    def _guides(self, claim: int) -> list[int]:
        outcomes = self.desk.outcomes
        name = outcomes[claim].species if claim in outcomes else ""
        alike = [n for n, one in outcomes.items() if name and one.species == name and n != claim]
        return [claim, *alike[-_MOST_GUIDES:]]

    def _describe_all(self) -> None:
        from lifeclef.app.review.describing import load_describer

        try:
            describer = load_describer(self._task, self._model)
            cache = cache_folder() / "likeness" / f"{digest(describer.key)}.sqlite"
            cache.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(cache, 30, isolation_level=None)) as database:
                database.executescript(
                    f"PRAGMA journal_mode = WAL; PRAGMA synchronous = 1; {_TABLE}"
                )
                waiting = self._by_file()
                files = iter(list(waiting))
                while waiting and not self._stop.is_set():
                    file = self.desk.claims.files[self._first]
                    while file not in waiting:
                        file = next(files)
                    self._describe_file(describer, database, waiting.pop(file))
        except Exception as error:  # or the page would wait for ever
            self._problem = f"The records cannot be compared: {error}"

    def _by_file(self) -> dict[str, list[int]]:
        """What the model took for the same species is likeliest to be alike, so it comes first."""
        labels, files = self.desk.labels, defaultdict(list)
        for claim in np.argsort(labels != labels[self._first], kind="stable").tolist():
            files[self.desk.claims.files[claim]].append(claim)
        return files

    def _describe_file(
        self, describer: "Describer", database: sqlite3.Connection, claims: list[int]
    ) -> None:
        state, before = file_state(Path(self.desk.path(claims[0]))), self.tried
        lacking = []
        for claim in claims:
            exhibit = self.exhibits[claim]
            key = digest(f"{state} {exhibit.span} {[box[1:] for box in exhibit.boxes]}")
            if row := database.execute(
                "SELECT vector FROM vectors WHERE key = ?", [key]
            ).fetchone():
                self._keep(claim, np.frombuffer(row[0], np.float32))
            elif exhibit.exists():
                lacking.append((claim, key, exhibit))
        try:
            for place, vector in (
                describer.describe([one for *_, one in lacking]) if lacking else ()
            ):
                claim, key, _ = lacking[place]
                database.execute("REPLACE INTO vectors VALUES (?, ?)", [key, vector.tobytes()])
                self._keep(claim, vector)
                if self._stop.is_set():
                    return
        except Exception as error:  # a bad file costs only itself
            log.warning(
                "%s is compared with nothing: %s.", self.desk.claims.files[claims[0]], error
            )
        self.tried = before + len(claims)

    def _keep(self, claim: int, vector: Floats) -> None:
        if not self._vectors.size:
            self._vectors = np.zeros((len(self._has), len(vector)), np.float32)
        self._vectors[claim] = np.nan_to_num(vector)
        self._has[claim] = True
        self.tried += 1


def _centred(vectors: Floats, has: Bools) -> Floats:
    """What all the records of a site share, such as its water or its hum, makes none alike."""
    some = vectors[np.flatnonzero(has)[:: 1 + has.sum() // 2000]]
    centred = unit(vectors - some.mean(axis=0))
    centred[~has] = 0
    return centred

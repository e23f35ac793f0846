"""A table under review: its claims, and what has been decided about each."""

import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Floats, Ints
from lifeclef.common.boxes.box_tables import BOX
from lifeclef.common.claims import Claims, Outcome
from lifeclef.common.decisions import Box, Decision, Store, Threshold, Verdict, decisions_file
from lifeclef.common.errors import LifeclefError
from lifeclef.common.groups import Groups
from lifeclef.common.media import SOUNDS, split_suffix
from lifeclef.common.names import fold
from lifeclef.common.reviewed import thresholds_in_force
from lifeclef.common.sightings import Sightings, read_sightings
from lifeclef.common.tables import NO_VALUE, Data, MissingColumnError, PathLike

Medium = Literal["picture", "sound", "video"]
OPEN, SKIPPED, RIGHT, WRONG = range(4)
_STATES = {"skipped": SKIPPED, "confirmed": RIGHT}
SHOWN_SECONDS = 15  # of a sound, at first: its loudest part
_LONGEST_NAME = 200
_NO_ORGANISM = {"noise", "background", "silence", "nothing", "rain", "wind", "traffic", "engine"}


def open_desk(table: PathLike, data: Data | None = None, store: PathLike | None = None) -> "Desk":
    """Read predictions or detections, find their media in `data`, and open their decisions."""
    try:
        sightings = read_sightings(table, data)
    except MissingColumnError as error:
        raise LifeclefError(f"{error} Give a table that predict or detect wrote.") from error
    if sightings.table.empty:
        raise LifeclefError(f"{table} holds no detections, so there is nothing to review.")
    if sightings.are_places:
        raise LifeclefError(
            f"{table} ranks the species of points, so there is nothing to see or hear. If its "
            "queries are ids of files, give the folder or the table of those with --data."
        )
    if (sightings.files["path"] == "").all():
        raise LifeclefError(
            f"The files that {table} names, such as {sightings.files['name'].iloc[0]}, were not "
            "found. Give the folder or the table that it was made from with --data."
        )
    source = sightings.source or Path(table)
    return Desk(sightings, source, Store(Path(store) if store else decisions_file(source)))


class Desk:
    """Claims go by their numbers. Hold `lock` to use a desk from several threads."""

    def __init__(self, sightings: Sightings, source: Path, store: Store) -> None:
        self.sightings, self.source, self.store = sightings, source, store
        self.paths: dict[str, str] = dict(
            zip(*(sightings.files[c].tolist() for c in ("name", "path")), strict=True)
        )
        self.claims = Claims(sightings.table, self.paths)
        self.labels, names = pd.factorize(self.claims.heads["species"])
        self.species: list[str] = names.tolist()  # that were proposed; "" for tracks with no name
        self.of_species = Groups(self.labels)
        self.probabilities, self.unknowns = self._numbers("probability"), self._numbers("unknown")
        self.lock = threading.RLock()
        self.decisions: list[Decision] = []
        self.outcomes: dict[int, Outcome] = {}
        self.states: Ints = np.full(len(self.claims), OPEN)
        self._thresholds: tuple[list[Threshold], dict[str, Threshold]] = [], {}
        self.refresh()
        self.claims.originals.warn_of_changes(self.decisions)

    @cached_property
    def medium(self) -> Medium:
        if self.sightings.kind == "rankings":
            path = next(filter(None, self.paths.values()))
            return "sound" if split_suffix(path)[1] in SOUNDS else "picture"
        return "sound" if self.sightings.kind == "events" else "video"

    @cached_property
    def listed_species(self) -> list[str]:
        """Give every species in the table, at any rank."""
        return sorted(set(self.sightings.table["species"].unique().tolist()) - {""})

    def path(self, claim: int) -> str:
        return self.paths[self.claims.files[claim]]

    def rows(self, claim: int) -> pd.DataFrame:
        """Give a query's ranks, a sound's row, or a track's boxes."""
        return self.claims.rows.iloc[self.claims.members[claim]]

    def span(self, claim: int) -> tuple[float, float] | None:
        if self.sightings.kind != "events":
            return None
        start, end = (float(self.claims.heads[name].iloc[claim]) for name in ("start", "end"))
        return start, end

    def boxes(self, claim: int) -> tuple[Box, ...]:
        if self.sightings.kind != "boxes":
            return ()
        rows = self.rows(claim)
        columns = (rows[name].tolist() for name in ("video", "frame", *BOX))
        return tuple(Box(*box) for box in zip(*columns, strict=True))

    def decide(self, claim: int, verdict: Verdict, species: str = "") -> Decision:
        """Store a decision. A correction to the species proposed is a confirmation.

        Of a span too long to be shown whole, "nothing" only rejects the species.
        """
        file, proposed = self.claims.files[claim], self.claims.species[claim]
        if verdict == "corrected" and fold(species) in _NO_ORGANISM:
            verdict = "nothing"
        start, end = self.span(claim) or (0, 0)
        if verdict == "nothing" and end - start > SHOWN_SECONDS:
            verdict = "rejected"
        if verdict in ("confirmed", "corrected"):
            species = proposed if verdict == "confirmed" else self._spelling(species)
            if not species:
                raise LifeclefError("It has no name yet: give it one.")
            verdict = "confirmed" if fold(species) == fold(proposed) else "corrected"
        else:
            species = ""
        probability = float(self.probabilities[claim])
        decision = Decision(
            file,
            proposed,
            verdict,
            species,
            self.span(claim),
            self.boxes(claim),
            probability=None if np.isnan(probability) else probability,
            fingerprint=self.claims.originals.fingerprint(file),
        )
        stored = self.store.add(decision)
        self.refresh()
        return stored

    def undo(self, number: int) -> None:
        self.store.take_back(number)
        self.refresh()

    def refresh(self) -> None:
        """Catch up with the store, which another program may have changed too."""
        new = self.store.decisions(after=self.decisions[-1].number if self.decisions else 0)
        if self.store.count() != len(self.decisions) + len(new):
            self._recount(self.store.decisions())
        elif (found := self.claims.outcomes(new)).keys().isdisjoint(self.outcomes):
            self.decisions += new
            self._enter(found)
        else:
            self._recount([*self.decisions, *new])

    def thresholds(self) -> dict[str, Threshold]:
        """Give those that are in force, by species."""
        if (stored := self.store.thresholds()) != self._thresholds[0]:
            in_force = thresholds_in_force(
                self.claims, stored, self.decisions, self.sightings.origin
            )
            self._thresholds = stored, {one.species: one for one in in_force}
        return self._thresholds[1]

    def names_given(self) -> list[str]:
        """Give the species that decisions name, in the order of their first use."""
        return [name for name in dict.fromkeys(one.species for one in self.decisions) if name]

    def _recount(self, decisions: Sequence[Decision]) -> None:
        self.decisions, self.outcomes = list(decisions), {}
        self.states[:] = OPEN
        self._enter(self.claims.outcomes(decisions))

    def _enter(self, found: dict[int, Outcome]) -> None:
        self.outcomes |= found
        self.states[list(found)] = [_STATES.get(one.verdict, WRONG) for one in found.values()]

    def _spelling(self, typed: str) -> str:
        """Spell a name as the table or an earlier decision does."""
        name = " ".join(typed.split())
        if name.lower() in NO_VALUE or not name.isprintable() or len(name) > _LONGEST_NAME:
            raise LifeclefError(
                "That cannot be the name of a species. If you cannot tell, reject or skip it."
            )
        known = (*self.listed_species, *self.names_given())
        key = fold(name)
        return next((other for other in known if fold(other) == key), name)

    def _numbers(self, column: str) -> Floats:
        return np.asarray(self.claims.heads.reindex(columns=[column])[column], float)

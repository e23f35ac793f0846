"""The things in a table that get one verdict each, and which of them a decision speaks of."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Floats, Ints
from lifeclef.common.boxes.box_tables import BOX, NO_TRACK
from lifeclef.common.boxes.overlap import box_ious
from lifeclef.common.decisions import Box, Decision, Verdict, fingerprint, standing
from lifeclef.common.names import fold

_SAME_MOMENT = 0.01  # seconds: tables round their times
_SAME_BOX = 0.5  # intersection over union
_NONE = np.zeros(0, np.int64)

Outcome = tuple[Verdict, str]  # with the species that it is, if that is known


class Claims:
    """A table's claims, in its order: each query's best species, each sound, or each track.

    `paths` says where files are, if the table has no column `path`.
    """

    def __init__(self, rows: pd.DataFrame, paths: Mapping[str, str] | None = None) -> None:
        self.rows = rows
        self.key = next(name for name in ("query", "video", "file") if name in rows)
        self.of_row = _number_claims(rows, self.key)
        order = np.lexsort((rows["rank"], self.of_row)) if self.key == "query" else None
        _, first = np.unique(self.of_row if order is None else self.of_row[order], True)
        self.heads = rows.iloc[first if order is None else order[first]]  # a row for each claim
        self.files: list[str] = self.heads[self.key].tolist()
        self.species: list[str] = self.heads["species"].tolist()
        self._paths = paths
        self._fingerprints: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self.heads)

    def outcomes(self, decisions: Iterable[Decision]) -> dict[int, Outcome]:
        """Give the verdict on each claim that has one. The later decision counts."""
        found: dict[int, Outcome] = {}
        for decision in standing(decisions):
            for claim, outcome in self.outcomes_of(decision).items():
                if outcome[0] != "skipped" or claim not in found:
                    found[claim] = outcome
        return found

    def outcomes_of(self, decision: Decision) -> dict[int, Outcome]:
        """Give what one decision says of the claims, which may be another model's by now."""
        if decision.file not in self._rows_of or not self.is_same_file(decision):
            return {}
        if self.key == "file":
            return self._of_sounds(decision)
        if self.key == "video":
            claims = self._tracks_along(decision.boxes)
        else:
            claims = [] if decision.span else [self.of_row[self._rows_of[decision.file][0]]]
        found = {int(claim): _outcome(decision, self.species[claim]) for claim in claims}
        return {claim: outcome for claim, outcome in found.items() if outcome}

    def is_same_file(self, decision: Decision) -> bool:
        """Recorders give their files the same names, so a name alone could mislead."""
        now = self.fingerprint(decision.file) if decision.fingerprint else ""
        return now in ("", decision.fingerprint)

    def fingerprint(self, file: str) -> str:
        if file not in self._fingerprints:
            self._fingerprints[file] = fingerprint(self.path(file))
        return self._fingerprints[file]

    def path(self, file: str) -> str:
        """Say where a file is, or give ""."""
        if self._paths is not None:
            return self._paths.get(file, "")
        is_known = "path" in self.rows and file in self._rows_of
        return str(self.rows["path"].iloc[self._rows_of[file][0]]) if is_known else ""

    @cached_property
    def _rows_of(self) -> "_Groups":
        return _Groups(self.rows[self.key])

    @cached_property
    def _numbers(self) -> Floats:
        columns = ["start", "end"] if self.key == "file" else ["frame", *BOX]
        return self.rows[columns].to_numpy(float)

    def _of_sounds(self, decision: Decision) -> dict[int, Outcome]:
        """A species that was heard is in any longer span, and an absent one in no shorter."""
        if decision.span is None:
            return {}
        rows, (start, end) = self._rows_of[decision.file], decision.span
        starts, ends = self._numbers[rows].T
        around = (starts <= start + _SAME_MOMENT) & (ends >= end - _SAME_MOMENT)
        within = (starts >= start - _SAME_MOMENT) & (ends <= end + _SAME_MOMENT)
        found: dict[int, Outcome] = {}
        for place in np.flatnonzero(around | within):
            claim = int(rows[place])
            name = fold(self.species[claim])
            if decision.species and name == fold(decision.species):
                if around[place]:
                    found[claim] = "confirmed", self.species[claim]
            elif within[place] and decision.verdict == "nothing":
                found[claim] = "nothing", ""
            elif within[place] and name == fold(decision.proposed):
                if around[place]:
                    found[claim] = decision.verdict, decision.species
                elif decision.verdict != "skipped":
                    found[claim] = "rejected", ""
        return found

    def _tracks_along(self, boxes: tuple[Box, ...]) -> list[int]:
        """Find the tracks of which at least half was among the boxes that were judged."""
        matched = [_NONE]
        for video in {box.video for box in boxes if box.video in self._rows_of}:
            judged = np.array([box[1:] for box in boxes if box.video == video], float)
            rows = self._rows_of[video]
            rows = rows[np.isin(self._numbers[rows, 0], judged[:, 0])]
            for frame, *box in judged.tolist():
                near = rows[self._numbers[rows, 0] == frame]
                overlaps = box_ious(np.array([box]), self._numbers[near, 1:])[0]
                if len(near) and (overlaps.max() >= _SAME_BOX or box[2] * box[3] == 0):
                    matched.append(near[[overlaps.argmax()]])
        claims, counts = np.unique(self.of_row[np.concatenate(matched)], return_counts=True)
        return [int(claim) for claim in claims[2 * counts >= self.lengths[claims]]]

    @cached_property
    def lengths(self) -> Ints:
        """Count each claim's rows."""
        return np.bincount(self.of_row)


class _Groups:
    """The positions of each value of a column, without an array for each."""

    def __init__(self, column: pd.Series) -> None:
        codes, names = pd.factorize(column)
        self._codes = {name: code for code, name in enumerate(names.tolist())}
        self._order = np.argsort(codes, kind="stable")
        self._edges = np.r_[0, np.bincount(codes).cumsum()]

    def __contains__(self, name: str) -> bool:
        return name in self._codes

    def __getitem__(self, name: str) -> Ints:
        code = self._codes[name]
        return self._order[self._edges[code] : self._edges[code + 1]]


def _number_claims(rows: pd.DataFrame, key: str) -> Ints:
    if key == "query":
        return pd.factorize(rows["query"])[0]
    if key == "file":
        return np.arange(len(rows))
    # A track may run on into a deployment's next video. A box without one stands alone.
    scope = rows["video"]
    if "deployment" in rows:
        scope = rows["deployment"].mask(rows["deployment"].fillna("") == "", scope)
    tracks = np.where(rows["track"] == NO_TRACK, NO_TRACK - np.arange(len(rows)), rows["track"])
    pairs = pd.DataFrame({"scope": scope.to_numpy(), "track": tracks})
    return pairs.groupby(["scope", "track"], sort=False).ngroup().to_numpy()


def _outcome(decision: Decision, proposed: str) -> Outcome | None:
    """Judge a claim of a thing that is one species."""
    if decision.species:
        is_right = fold(decision.species) == fold(proposed)
        return ("confirmed", proposed) if is_right else ("corrected", decision.species)
    is_same = decision.verdict == "nothing" or fold(decision.proposed) == fold(proposed)
    return (decision.verdict, "") if is_same else None

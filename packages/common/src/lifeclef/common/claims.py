"""The things in a table that get one verdict each, and which of them a decision speaks of."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Floats, Ints, first_of_each
from lifeclef.common.boxes.box_tables import BOX, NO_TRACK
from lifeclef.common.boxes.overlap import Overlaps
from lifeclef.common.decisions import Box, Decision, Verdict, standing
from lifeclef.common.groups import Groups
from lifeclef.common.names import fold
from lifeclef.common.originals import Originals

_SAME_MOMENT = 0.01  # seconds: tables round their times
_SAME_BOX = 0.5  # intersection over union


class Outcome(NamedTuple):
    verdict: Verdict
    species: str  # that it is, if that is known
    decision: int  # its number


class Claims:
    """A table's claims, in its order: each query's best species, each sound, or each track.

    `paths` says where files are, if the table has no column `path`.
    """

    def __init__(self, rows: pd.DataFrame, paths: Mapping[str, str] | None = None) -> None:
        self.rows = rows
        self.key = "query" if "rank" in rows else "video" if "video" in rows else "file"
        self.of_row = _number_claims(rows, self.key)
        self.members = Groups(self.of_row, rows["rank"] if self.key == "query" else None)
        self.heads = rows.iloc[self.members.firsts]  # a row for each claim
        self.files: list[str] = self.heads[self.key].tolist()
        self.species: list[str] = self.heads["species"].tolist()
        self._paths = paths
        self._said: dict[int, dict[int, Outcome]] = {}

    def __len__(self) -> int:
        return len(self.heads)

    def outcomes(self, decisions: Iterable[Decision]) -> dict[int, Outcome]:
        """Give the verdict on each claim that has one. The later decision counts."""
        found: dict[int, Outcome] = {}
        for decision in standing(decisions):
            for claim, outcome in self.outcomes_of(decision).items():
                if claim not in found or self._overturns(decision, claim, found[claim]):
                    found[claim] = outcome
        return found

    def _overturns(self, decision: Decision, claim: int, earlier: Outcome) -> bool:
        if decision.verdict == "nothing" and self.key == "file" and earlier.species:
            # Someone who listened for one species may have missed another, which was heard.
            return fold(decision.proposed) == fold(self.species[claim])
        return decision.verdict != "skipped" or earlier.verdict == "skipped"

    def outcomes_of(self, decision: Decision) -> dict[int, Outcome]:
        """Give what a stored decision says of the claims, which may be another model's by now."""
        if decision.number not in self._said:
            here = self.originals.placed(decision)
            self._said[decision.number] = self._judge(here) if here else {}
        return self._said[decision.number]

    @cached_property
    def originals(self) -> Originals:
        if self._paths is not None:
            return Originals(self._paths)
        files = self.rows.drop_duplicates(self.key).reindex(columns=[self.key, "path"])
        return Originals(dict(files.to_numpy(object, na_value="").tolist()))

    def _rows_of(self, file: str) -> Ints:
        numbers, groups = self._by_file
        return groups[numbers[file]] if file in numbers else np.zeros(0, np.int64)

    @cached_property
    def _by_file(self) -> tuple[dict[str, int], Groups]:
        codes, names = pd.factorize(self.rows[self.key])
        groups = Groups(codes, self.rows["frame"] if self.key == "video" else None)
        return {name: code for code, name in enumerate(names.tolist())}, groups

    @cached_property
    def _places(self) -> Floats:
        columns = ["start", "end"] if self.key == "file" else ["frame", *BOX]
        return self.rows[columns].to_numpy(float)

    def _judge(self, decision: Decision) -> dict[int, Outcome]:
        rows = self._rows_of(decision.file)
        if not len(rows):
            return {}
        if self.key == "file":
            return self._of_sounds(decision, rows)
        if self.key == "video":
            claims = self._tracks_along(decision.boxes)
        else:
            claims = [] if decision.span or decision.boxes else [int(self.of_row[rows[0]])]
        found = {claim: _outcome(decision, self.species[claim]) for claim in claims}
        return {claim: outcome for claim, outcome in found.items() if outcome}

    def _of_sounds(self, decision: Decision, rows: Ints) -> dict[int, Outcome]:
        """A species that was heard is in any longer span, and an absent one in no shorter."""
        if decision.span is None:
            return {}
        (starts, ends), (start, end) = self._places[rows].T, decision.span
        around = (starts <= start + _SAME_MOMENT) & (ends >= end - _SAME_MOMENT)
        within = (starts >= start - _SAME_MOMENT) & (ends <= end + _SAME_MOMENT)
        found: dict[int, Outcome] = {}
        for place in np.flatnonzero(around | within):
            claim = int(rows[place])
            name = fold(self.species[claim])
            is_denied = within[place] and name == fold(decision.proposed)
            if decision.species and name == fold(decision.species):
                if around[place]:
                    found[claim] = Outcome("confirmed", self.species[claim], decision.number)
            elif (is_denied and around[place]) or (within[place] and decision.verdict == "nothing"):
                found[claim] = Outcome(decision.verdict, decision.species, decision.number)
            elif is_denied and decision.verdict != "skipped":
                found[claim] = Outcome("rejected", "", decision.number)
        return found

    def _tracks_along(self, boxes: tuple[Box, ...]) -> list[int]:
        """Find the tracks of which at least half was among the boxes that were judged."""
        matched: list[Ints] = [np.zeros(0, np.int64)]
        for video in {box.video for box in boxes}:
            judged = np.array([box[1:] for box in boxes if box.video == video], float)
            rows, ends = self._rows_of(video), [judged[:, 0].min(), judged[:, 0].max() + 1]
            rows = rows[slice(*np.searchsorted(self._places[rows, 0], ends))]
            pairs = Overlaps(*_frames_and_boxes(judged), *_frames_and_boxes(self._places[rows]))
            matched.append(rows[pairs.true[first_of_each(pairs.found) & (pairs.iou >= _SAME_BOX)]])
        claims, counts = np.unique(self.of_row[np.concatenate(matched)], return_counts=True)
        return [int(claim) for claim in claims[2 * counts >= self.members.sizes[claims]]]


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
    pairs = pd.DataFrame({"scope": pd.factorize(scope)[0], "track": tracks})
    return pairs.groupby(["scope", "track"], sort=False).ngroup().to_numpy()


def _frames_and_boxes(places: Floats) -> tuple[Ints, Floats]:
    """A box without an area would not even overlap itself."""
    return places[:, 0].astype(int), np.maximum(places[:, 1:], [-np.inf, -np.inf, 1, 1])


def _outcome(decision: Decision, proposed: str) -> Outcome | None:
    """Judge a claim about a thing that is one species."""
    if decision.species and fold(decision.species) == fold(proposed):
        return Outcome("confirmed", proposed, decision.number)
    if decision.species:
        return Outcome("corrected", decision.species, decision.number)
    is_same = decision.verdict == "nothing" or fold(decision.proposed) == fold(proposed)
    return Outcome(decision.verdict, "", decision.number) if is_same else None

"""Counting right detections and found annotations, alike for sound events and boxes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Array, Bools, Floats, divide
from lifeclef.common.figures import Figure, OfCounts
from lifeclef.common.pairing import NO_SPECIES

COUNTS = ("detections", "right", "annotations", "found")
_KEYS = ["recording", "taxon"]


@dataclass(frozen=True)
class Tally:
    """Which detections are right and which annotations were found, by `recording` and `taxon`."""

    detections: pd.DataFrame  # with `hit`
    annotations: pd.DataFrame

    @classmethod
    def of(
        cls, detections: pd.DataFrame, right: Bools, annotations: pd.DataFrame, found: Bools
    ) -> "Tally":
        return cls(detections[_KEYS].assign(hit=right), annotations[_KEYS].assign(hit=found))

    def counts(self, recordings: int | None = None, species: int | None = None) -> Floats:
        """Give `COUNTS` as (recordings, species, 4). An axis without a size is added up to one."""
        shape, columns = (recordings or 1, 1 if species is None else species), []
        for side in (self.detections, self.annotations):
            recording, taxon, hit = (side[name].to_numpy() for name in (*_KEYS, "hit"))
            cells = recording * bool(recordings) * shape[1] + taxon * bool(species)
            kept = (taxon != NO_SPECIES) | (species is None)
            for rows in (kept, kept & hit):
                columns.append(np.bincount(cells[rows], minlength=shape[0] * shape[1]))
        return np.stack(columns, axis=-1).reshape(*shape, len(COUNTS)).astype(float)

    def of_taxon(self, taxon: int) -> "Tally":
        return Tally(
            *(side[side["taxon"] == taxon] for side in (self.detections, self.annotations))
        )

    def figures(self, recordings: int) -> dict[str, Figure]:
        """Give precision, recall and F1."""
        return rate_figures(self.counts(recordings)[:, 0])


def precision(counts: Array) -> Floats:
    """The share of detections that are right: 0 if there are none, NaN if none was due either."""
    is_empty = counts[..., 0] + counts[..., 2] == 0
    return np.where(is_empty, np.nan, divide(counts[..., 1], counts[..., 0]))


def recall(counts: Array) -> Floats:
    """The share of annotations that were found; NaN if there are none."""
    return divide(counts[..., 3], counts[..., 2], np.nan)


def f1(counts: Array) -> Floats:
    """The harmonic mean of precision and recall; NaN if there is nothing on either side."""
    rates = precision(counts), np.nan_to_num(recall(counts))
    return divide(2 * rates[0] * rates[1], rates[0] + rates[1])


RATES = {"precision": precision, "recall": recall, "f1": f1}


def rate_figures(counts: Floats) -> dict[str, Figure]:
    """Give the rates of (recordings, 4) counts."""
    return {name: OfCounts(counts, formula) for name, formula in RATES.items()}


def rates_table(label: str, names: list[str], counts: Floats) -> pd.DataFrame:
    """Lay out (names, 4) counts with their rates."""
    table = pd.DataFrame(counts.astype(np.int64), columns=list(COUNTS))
    table.insert(0, label, names)
    return table.assign(**{name: formula(counts) for name, formula in RATES.items()})


@dataclass(frozen=True)
class Findings:
    """What is known of a run of detections, ready to be resampled over recordings."""

    figures: dict[str, Figure]
    tally: Tally  # behind precision, recall and f1
    named: Tally  # in which the species must be right
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    per_species: Mapping[str, Floats] = field(default_factory=dict)  # more columns
    facts: Mapping[str, float] = field(default_factory=dict)

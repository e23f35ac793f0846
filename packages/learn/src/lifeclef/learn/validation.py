"""What cross-validation found: the held-out results, and the figures that a model keeps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lifeclef.common.arrays import Floats, Ints
from lifeclef.common.figures import Estimate, Mean, estimate
from lifeclef.common.metrics import reciprocal_ranks, top_k_hits
from lifeclef.learn.method import Examples, Scorer

_TYPICALITY_POWER = 3  # gave the truest unknown shares within the leaf training set


@dataclass(frozen=True)
class SpeciesScore:
    species: str
    records: int
    observations: int
    mrr: float | None  # None if it could not be held out


@dataclass(frozen=True)
class NoisyGain:
    """What records with doubtful labels added."""

    offered: int
    kept: int
    mrr_gain: Estimate | None  # on held-out trusted observations, if there were any
    used: bool


@dataclass(frozen=True)
class EvidenceGain:
    """What the training records' own places, or their dates, added."""

    kind: str  # place or season
    mrr_gain: Estimate  # on other authors and blocks
    used: bool


@dataclass(frozen=True)
class Validation:
    """How the method did on observations that it had not seen."""

    records: int
    observations: int
    folds: int
    figures: dict[str, Estimate]  # mrr and top1; empty if nothing could be held out
    accepted: float  # the share of answers accepted at the default precision
    species: tuple[SpeciesScore, ...]
    noisy: NoisyGain | None = None
    unknown_auroc: float | None = None  # against held-out unknowns, or else held-out species
    evidence: tuple[EvidenceGain, ...] = ()

    @property
    def weakest(self) -> list[SpeciesScore]:
        """The scored species, worst first."""
        return sorted((s for s in self.species if s.mrr is not None), key=lambda s: s.mrr or 0)

    @property
    def not_scored(self) -> list[str]:
        """The species that were trained on but never held out, as with a single observation."""
        return [score.species for score in self.species if score.mrr is None]


@dataclass(frozen=True)
class HeldOut:
    """Out-of-fold results."""

    folds: int
    ranks: Ints  # of each record's species; 0 if the record was not scored
    sample: Ints  # the records whose scores were kept, in order
    scores: Floats  # (sample, species)
    unknown_scores: Floats  # (held-out unknowns, species)
    models: list[tuple[Scorer, Ints]]  # if asked for: each fold's, and the species that it knows
    fold_of: Ints  # each record's, counted from 0; NEVER_HELD_OUT if it was in none that was run

    def scores_of(self, records: Sequence[int]) -> Floats:
        return self.scores[self.sample.searchsorted(records)]


def typicality(examples: Examples) -> Floats:
    """Say how like the final model's answers each record's held-out answer is, from 0 to 1.

    Holding out one of two observations takes away half of what is known of a species.
    """
    weights: Floats = (1 - 1 / _observations_by_species(examples)) ** _TYPICALITY_POWER
    return weights[examples.labels]


def _observations_by_species(examples: Examples) -> Ints:
    return np.bincount(np.unique([examples.labels, examples.groups], axis=1)[0])


def summarise(
    held_out: HeldOut, examples: Examples, species: Sequence[str], accepted: float, seed: int
) -> Validation:
    """Turn out-of-fold ranks into the figures that `train` reports."""
    labels, groups, scored = examples.labels, examples.groups, held_out.ranks > 0
    reciprocals = reciprocal_ranks(held_out.ranks)
    figures = {"mrr": Mean(reciprocals[scored]), "top1": Mean(top_k_hits(held_out.ranks[scored]))}
    per_species = zip(
        species,
        np.bincount(labels).tolist(),
        _observations_by_species(examples).tolist(),
        np.bincount(labels, reciprocals).tolist(),
        np.bincount(labels, scored).tolist(),
        strict=True,
    )
    return Validation(
        records=len(examples),
        observations=len(np.unique(groups)),
        folds=held_out.folds,
        figures=estimate(figures, groups[scored], seed) if scored.any() else {},
        accepted=accepted,
        species=tuple(
            SpeciesScore(name, records, observations, total / tested if tested else None)
            for name, records, observations, total, tested in per_species
        ),
    )

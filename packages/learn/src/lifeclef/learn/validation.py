"""Cross-validation by observation, for any method, and what it found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lifeclef.common.arrays import Floats, Ints
from lifeclef.common.figures import Estimate, Mean, estimate
from lifeclef.common.metrics import reciprocal_ranks, top_k_hits, true_ranks
from lifeclef.common.splits import NEVER_HELD_OUT, assign_folds
from lifeclef.learn.method import Examples, Method, Scorer
from lifeclef.learn.progress import track
from lifeclef.learn.workers import map_threads

FOLDS = 5
_RECORDS_AT_ONCE = 128
# Larger fits take much memory, and their matrices keep the cores busy by themselves.
_MOST_SIDE_BY_SIDE = 3000
_MOST_SCORES_KEPT = 10_000_000  # records x species; calibration needs only a sample


@dataclass(frozen=True)
class SpeciesScore:
    species: str
    records: int
    observations: int
    mrr: float | None  # None if it could not be held out


@dataclass(frozen=True)
class Validation:
    """How the method did on observations that it had not seen."""

    records: int
    observations: int
    folds: int
    figures: dict[str, Estimate]  # mrr and top1; empty if nothing could be held out
    accepted: float  # the share of answers accepted at the default precision
    species: tuple[SpeciesScore, ...]

    @property
    def weakest(self) -> list[SpeciesScore]:
        """The scored species, worst first."""
        return sorted((s for s in self.species if s.mrr is not None), key=lambda s: s.mrr or 0)

    @property
    def not_scored(self) -> list[str]:
        """The species with a single observation: they are trained on, but cannot be tested."""
        return [score.species for score in self.species if score.mrr is None]


@dataclass(frozen=True)
class HeldOut:
    """Out-of-fold results."""

    folds: int
    ranks: Ints  # of each record's species; 0 if the record was not scored
    sample: Ints  # the records whose scores were kept
    scores: Floats  # (sample, species)


def fit_and_validate(
    method: Method, examples: Examples, seed: int, workers: int | None = None
) -> tuple[Scorer, HeldOut]:
    """Fit on everything, and score each record with a fit, from scratch, on other observations."""
    labels, species = examples.labels, examples.labels.max() + 1
    folds = assign_folds(labels, examples.groups, FOLDS, seed)
    used = [fold for fold in np.unique(folds) if fold != NEVER_HELD_OUT and (folds != fold).any()]
    ranks = np.zeros(len(examples), dtype=np.int64)
    sample = np.random.default_rng(seed).permutation(len(labels))[: _MOST_SCORES_KEPT // species]
    place = np.full(len(labels), -1)
    place[sample] = np.arange(len(sample))
    kept_scores = np.empty((len(sample), species), np.float32)

    def validate(fold: int) -> None:
        training, seen = take(examples, np.flatnonzero(folds != fold))
        scorer = method.fit(training, seed)
        held = np.flatnonzero((folds == fold) & np.isin(labels, seen))
        for start in range(0, len(held), _RECORDS_AT_ONCE):
            rows = held[start : start + _RECORDS_AT_ONCE]
            scores = np.full((len(rows), species), -np.inf, dtype=np.float32)
            scores[:, seen] = score_rows(scorer, examples, rows)
            ranks[rows] = true_ranks(scores, labels[rows])
            kept_scores[place[rows][place[rows] >= 0]] = scores[place[rows] >= 0]

    jobs: list[Callable[[], Scorer | None]] = [partial(validate, fold) for fold in used]
    jobs.append(partial(method.fit, examples, seed))
    side_by_side = len(examples) <= _MOST_SIDE_BY_SIDE
    outcomes = map_threads(jobs, workers) if side_by_side else (job() for job in jobs)
    (scorer,) = (fit for fit in track(outcomes, len(jobs), "Fitting") if fit is not None)
    is_scored = ranks[sample] > 0
    return scorer, HeldOut(len(used), ranks, sample[is_scored], kept_scores[is_scored])


def take(examples: Examples, rows: Ints) -> tuple[Examples, Ints]:
    """Keep some examples, numbering their species anew. Also gives those species' old numbers."""
    seen, labels = np.unique(examples.labels[rows], return_inverse=True)
    return Examples(examples.store, examples.rows[rows], labels, examples.groups[rows]), seen


def score_rows(scorer: Scorer, examples: Examples, rows: Ints) -> Floats:
    return scorer.score([examples[row] for row in rows]).scores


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
        np.bincount(np.unique([labels, groups], axis=1)[0]).tolist(),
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

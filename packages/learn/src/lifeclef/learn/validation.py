"""Cross-validation by observation, for any method, and what it found."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lifeclef.common.arrays import Floats, Ints
from lifeclef.common.figures import Estimate, Mean, estimate
from lifeclef.common.metrics import reciprocal_ranks, top_k_hits, true_ranks
from lifeclef.common.splits import NEVER_HELD_OUT, assign_folds
from lifeclef.learn.method import FOLDS, Examples, Method, Scored, Scorer
from lifeclef.learn.progress import track
from lifeclef.learn.workers import map_threads

_RECORDS_AT_ONCE = 128
_TYPICALITY_POWER = 3  # gave the truest unknown shares within the leaf training set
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


def fit_and_validate(
    method: Method,
    examples: Examples,
    seed: int,
    workers: int | None = None,
    *,
    keep_folds: bool = False,
    label: str = "Fitting",
) -> tuple[Scorer, HeldOut]:
    """Fit on everything, and score each record with a fit, from scratch, on other observations."""
    labels, species = examples.labels, examples.labels.max() + 1
    folds = assign_folds(labels, examples.groups, FOLDS, seed)
    used = [fold for fold in np.unique(folds) if fold != NEVER_HELD_OUT and (folds != fold).any()]
    used = used[: method.folds]
    ranks = np.zeros(len(examples), dtype=np.int64)
    sample = np.random.default_rng(seed).permutation(len(labels))[: _MOST_SCORES_KEPT // species]
    sample.sort()
    kept_scores = np.empty((len(sample), species), np.float32)

    unknowns = examples.unknowns or examples.subset(np.zeros(len(examples), bool))
    unknown_folds = _folds_of_unknowns(unknowns.groups, examples.groups, folds)
    unknown_scores = np.full((len(unknowns), species), -np.inf, np.float32)

    def validate(fold: int) -> tuple[Scorer, Ints] | None:
        training = examples.subset(folds != fold)
        training = replace(training, unknowns=unknowns.subset(unknown_folds != fold))
        seen, renumbered = np.unique(training.labels, return_inverse=True)
        scorer = method.fit(replace(training, labels=renumbered), seed)
        held = np.flatnonzero((folds == fold) & np.isin(labels, seen))
        for part, known_scores in score_rows(scorer, examples, held):
            rows, scores = held[part], np.full((len(known_scores), species), -np.inf, np.float32)
            scores[:, seen] = known_scores
            ranks[rows] = true_ranks(scores, labels[rows])
            is_kept = np.isin(rows, sample)
            kept_scores[sample.searchsorted(rows[is_kept])] = scores[is_kept]
        held = np.flatnonzero(unknown_folds == fold)
        for part, known_scores in score_rows(scorer, unknowns, held):
            unknown_scores[np.ix_(held[part], seen)] = known_scores
        return (scorer, seen) if keep_folds else None

    jobs: list[Callable[[], Any]] = [partial(validate, fold) for fold in used]
    jobs.append(partial(method.fit, examples, seed))
    side_by_side = len(examples) <= _MOST_SIDE_BY_SIDE and not method.uses_all_cores
    outcomes = map_threads(jobs, workers) if side_by_side else (job() for job in jobs)
    *models, scorer = track(outcomes, len(jobs), label)
    is_scored = ranks[sample] > 0
    held_out = HeldOut(
        len(used),
        ranks,
        sample[is_scored],
        kept_scores[is_scored],
        unknown_scores[np.isin(unknown_folds, used)],
        [model for model in models if model],
        np.where(np.isin(folds, used), np.searchsorted(used, folds), NEVER_HELD_OUT),
    )
    return scorer, held_out


def _folds_of_unknowns(own_groups: Ints, groups: Ints, folds: Ints) -> Ints:
    """An unknown that shares an observation with labelled records is held out with them."""
    fold_of = dict(zip(groups.tolist(), folds.tolist(), strict=True))
    for turn, group in enumerate(np.setdiff1d(own_groups, groups).tolist()):
        fold_of[group] = turn % FOLDS
    return np.array([fold_of[group] for group in own_groups.tolist()], dtype=np.int64)


def typicality(examples: Examples) -> Floats:
    """Say how like the final model's answers each record's held-out answer is, from 0 to 1.

    Holding out one of two observations takes away half of what is known of a species.
    """
    observations = np.bincount(np.unique([examples.labels, examples.groups], axis=1)[0])
    likeness: Floats = (1 - 1 / observations[examples.labels]) ** _TYPICALITY_POWER
    return likeness


def score_rows(scorer: Scorer, examples: Examples, rows: Ints) -> Iterator[tuple[slice, Floats]]:
    """Yield each batch's place in `rows`, and its scores."""
    return ((part, scored.scores) for part, scored in scored_batches(scorer, examples, rows))


def scored_batches(
    scorer: Scorer, examples: Examples, rows: Ints
) -> Iterator[tuple[slice, Scored]]:
    for start in range(0, len(rows), _RECORDS_AT_ONCE):
        part = slice(start, start + _RECORDS_AT_ONCE)
        yield part, scorer.score([examples[row] for row in rows[part]])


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

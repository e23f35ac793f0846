"""Cross-validation by observation, for any method."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lifeclef.common.arrays import Floats, Ints, slices
from lifeclef.common.draws import NEVER_HELD_OUT, assign_folds
from lifeclef.common.metrics import true_ranks
from lifeclef.learn.method import FOLDS, Examples, Method, Scored, Scorer
from lifeclef.learn.progress import track
from lifeclef.learn.validation import HeldOut
from lifeclef.learn.workers import Workers, map_threads

_RECORDS_AT_ONCE = 128
# Larger fits take much memory, and their matrices keep the cores busy by themselves.
_MOST_SIDE_BY_SIDE = 3000
_MOST_SCORES_KEPT = 10_000_000  # records x species; calibration needs only a sample


def fit_and_validate(
    method: Method,
    examples: Examples,
    seed: int,
    workers: Workers = None,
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


def score_rows(scorer: Scorer, examples: Examples, rows: Ints) -> Iterator[tuple[slice, Floats]]:
    """Yield each batch's place in `rows`, and its scores."""
    return ((part, scored.scores) for part, scored in scored_batches(scorer, examples, rows))


def scored_batches(
    scorer: Scorer, examples: Examples, rows: Ints
) -> Iterator[tuple[slice, Scored]]:
    """Yield each batch's place in `rows`, and its scores and embeddings."""
    for part in slices(len(rows), _RECORDS_AT_ONCE):
        yield part, scorer.score([examples[row] for row in rows[part]])

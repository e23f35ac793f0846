"""The LifeCLEF metrics, as plain functions that give a score for each query.

A matrix of scores has a row for each query and a column for each species; higher is likelier, and
NaN or -inf means "not listed". `labels` are column numbers (-1 for none) or a data frame's column
names. A tie never favours the right answer. To score a run in long form,
see `evaluation.evaluate`.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lifeclef.common.arrays import Bools, Floats, Ints, divide, equal_shares
from lifeclef.common.errors import LifeclefError
from lifeclef.common.metric_inputs import as_answers, as_marks, as_scores, mark_labels
from lifeclef.common.rankings import Rankings

NOVELTIES = (0.0, 0.1, 0.25, 0.5, 0.75, 0.9)


def true_ranks(scores: ArrayLike | pd.DataFrame, labels: ArrayLike) -> Ints:
    """Count the species that score at least as high as the true one; 0 if that is not listed.

    >>> true_ranks([[0.7, 0.2, 0.1], [0.4, 0.4, 0.2]], labels=[0, 0])
    array([1, 2])
    """
    matrix, is_true = as_scores(scores), mark_labels(scores, labels)
    own = np.max(matrix, axis=1, where=is_true, initial=-np.inf, keepdims=True)
    return np.where(own[:, 0] > -np.inf, (matrix >= own).sum(axis=1), 0)


def top_k_hits(ranks: ArrayLike, k: int = 1) -> Floats:
    """Score each query 1 if 1 <= rank <= k, else 0.

    >>> top_k_hits([1, 4, 0], k=3)
    array([1., 0., 0.])
    """
    ranks = np.asarray(ranks)
    return ((ranks > 0) & (ranks <= k)).astype(float)


def reciprocal_ranks(ranks: ArrayLike) -> Floats:
    """Score each query 1 / rank of its true species; rank 0 means "not listed" and scores 0.

    >>> reciprocal_ranks([1, 4, 0])
    array([1.  , 0.25, 0.  ])
    """
    return divide(np.ones(1), np.asarray(ranks))


def average_precisions(scores: ArrayLike | pd.DataFrame, relevant: ArrayLike) -> Floats:
    """Score each row the mean, over its relevant species, of the precision at their ranks.

    A relevant species that is not listed has precision 0. A row with none relevant is NaN.
    Transpose both matrices to rank the queries for each species, as PlantCLEF 2016 does.

    >>> average_precisions([[0.5, 0.3, 0.2]], relevant=[[1, 0, 1]]).round(3)  # (1/1 + 2/3) / 2
    array([0.833])
    """
    matrix = as_scores(scores)
    rankings = Rankings.of_rows(matrix, as_marks(relevant, like=scores))
    return rankings.average_precisions(np.ones(matrix.shape[1]))


def roc_aucs(scores: ArrayLike | pd.DataFrame, labels: ArrayLike) -> Floats:
    """Score each species the chance that one of its queries outscores one of another species.

    A tie counts half. A species with no query, or with all of them, is NaN.

    >>> roc_aucs([[0.9, 0.1], [0.4, 0.6], [0.5, 0.5]], labels=[0, 0, 1])
    array([0.5, 0.5])
    """
    matrix = as_scores(scores)
    rankings = Rankings.of_rows(matrix.T, mark_labels(scores, labels).T)
    return rankings.roc_aucs(np.ones(len(matrix)))


def f1_scores(predicted: ArrayLike, present: ArrayLike) -> Floats:
    """Score each survey 2 |predicted and present| / (|predicted| + |present|).

    >>> f1_scores([[1, 1, 0, 0]], present=[[1, 0, 1, 1]])
    array([0.4])
    """
    named, there = as_marks(predicted, like=predicted), as_marks(present, like=predicted)
    return f1_from_counts((named & there).sum(axis=1), named.sum(axis=1), there.sum(axis=1))


def f1_from_counts(right: ArrayLike, predicted: ArrayLike, present: ArrayLike) -> Floats:
    """Give F1 from the sizes of the sets; 0 where both are empty."""
    return divide(2 * np.asarray(right), np.add(predicted, present))


def counting_scores(found: ArrayLike, present: ArrayLike) -> Floats:
    """Score each species exp(-|found - present| / present); NaN if none is present.

    >>> counting_scores([10, 5, 3], present=[10, 10, 0]).round(3)
    array([1.   , 0.607,   nan])
    """
    return np.exp(-divide(np.abs(np.subtract(found, present)), np.asarray(present), np.nan))


def calibration_error(confidences: ArrayLike, right: ArrayLike, bins: int = 10) -> float:
    """Give the mean gap between confidence and accuracy, over bins of equal width.

    >>> round(calibration_error([0.95, 0.95, 0.55, 0.55], right=[1, 0, 1, 0]), 3)  # (.45 + .05) / 2
    0.25
    """
    gaps = calibration_gaps(confidences, right, bins)
    return float(divide(np.abs(gaps.sum(axis=0)).sum(), np.array(len(gaps)), np.nan))


def calibration_gaps(confidences: ArrayLike, right: ArrayLike, bins: int = 10) -> Floats:
    """Give (answers, bins): each answer's confidence less its rightness, in its own bin."""
    sure, hits = as_answers(confidences, right)
    if not ((sure >= 0) & (sure <= 1)).all():
        raise LifeclefError("Calibration needs probabilities, between 0 and 1.")
    places = np.searchsorted(np.linspace(0, 1, bins + 1)[1:-1], sure)
    gaps: Floats = (places[:, None] == np.arange(bins)) * (sure - hits)[:, None]
    return gaps


def unknown_auroc(unknown: ArrayLike, is_unknown: ArrayLike) -> float:
    """Give the chance that a query of a species that the model lacks gets the higher `unknown`.

    >>> unknown_auroc([0.9, 0.4, 0.5, 0.1], is_unknown=[1, 1, 0, 0])
    0.75
    """
    doubts, marks = as_answers(unknown, is_unknown)
    return float(Rankings.of_rows(doubts[None], marks[None]).roc_aucs(np.ones(len(marks)))[0])


def precision_by_coverage(confidences: ArrayLike, right: ArrayLike) -> pd.DataFrame:
    """For each threshold, give the share of answers that reach it, and of those that are right.

    >>> precision_by_coverage([0.9, 0.6, 0.6, 0.2], right=[1, 1, 0, 0]).round(2)
       threshold  coverage  precision
    0        0.9      0.25       1.00
    1        0.6      0.75       0.67
    2        0.2      1.00       0.50
    """
    sure, hits = as_answers(confidences, right)
    levels, codes, counts = np.unique(-sure, return_inverse=True, return_counts=True)
    kept, kept_right = counts.cumsum(), np.bincount(codes, hits).cumsum()
    return pd.DataFrame(
        {"threshold": -levels, "coverage": kept / len(sure), "precision": kept_right / kept}
    )


def map_by_novelty(
    scores: ArrayLike | pd.DataFrame,
    labels: ArrayLike,
    shares: Sequence[float] = NOVELTIES,
    seed: int = 0,
) -> pd.DataFrame:
    """Give mAP-open where each of `shares` of the queries is unknown, as PlantCLEF 2016 does.

    A query is unknown if its label is no column. Queries of the kind that is in excess are left
    out at random, and the draws are averaged.

    >>> map_by_novelty([[0.9], [0.8], [0.95], [0.95]], labels=[0, 0, -1, -1], shares=[0, 0.5])
       novelty  map_open
    0      0.0  1.000000
    1      0.5  0.416667
    """
    matrix, is_true = as_scores(scores), mark_labels(scores, labels)
    precisions = Rankings.of_rows(matrix.T, is_true.T).average_precisions
    return novelty_curve(precisions, is_true.sum(axis=1) == 0, shares, seed)


def novelty_curve(
    precisions: Callable[[Floats], Floats],
    is_unknown: Bools,
    shares: Sequence[float] = NOVELTIES,
    seed: int = 0,
) -> pd.DataFrame:
    """Draw that curve, given each species' average precision under weights for the queries."""
    random, kinds = np.random.default_rng(seed), (~is_unknown, is_unknown)
    draws, curve = np.clip(20_000 // max(1, len(is_unknown)), 5, 100), []
    for share in shares:
        parts = np.array([1 - share, share])
        size = divide(np.sum(kinds, axis=1), parts, np.inf).min()
        counts = np.rint(size * parts).astype(int)
        if not counts[0] or (share and not counts[1]):
            continue
        means = []
        for _ in range(draws):
            weights = np.zeros(len(is_unknown))
            for kind, count in zip(kinds, counts, strict=True):
                weights[random.choice(np.flatnonzero(kind), count, replace=False)] = 1
            means.append(np.nanmean(precisions(weights)))
        curve.append((share, np.mean(means)))
    return pd.DataFrame(curve, columns=["novelty", "map_open"], dtype=float)


def nested_mean(scores: ArrayLike, *levels: ArrayLike) -> float:
    """Average level by level, the outermost given first.

    With species as the one level this is a macro average; with authors and then plants it is
    ImageCLEF's score.

    >>> nested_mean([1, 0, 0, 1], ["Ann", "Ann", "Ann", "Bo"], [1, 2, 2, 3])  # (1/2 + 1) / 2
    0.75
    """
    scores = np.asarray(scores, dtype=float)
    return float(scores @ nested_shares(len(scores), *levels))


def nested_shares(count: int, *levels: ArrayLike) -> Floats:
    """Give the share that each of `count` queries has in a nested mean."""
    shares, parents = np.ones(count), np.zeros(count, dtype=np.int64)
    for level in (*levels, np.arange(count)):
        if np.shape(level) != (count,):
            raise LifeclefError(f"A level has the shape {np.shape(level)}; expected ({count},).")
        pairs = parents * count + pd.factorize(np.asarray(level), use_na_sentinel=False)[0]
        _, first, children = np.unique(pairs, return_index=True, return_inverse=True)
        shares *= equal_shares(parents[first])[children]
        parents = children
    return shares

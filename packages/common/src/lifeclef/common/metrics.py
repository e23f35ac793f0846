"""The LifeCLEF metrics, as plain functions that give a score for each query.

A matrix of scores has a row for each query and a column for each species; higher is likelier, and
NaN or -inf means "not listed". `labels` are column numbers (-1 for none) or a data frame's column
names. A tie never favours the right answer. To score a run in long form,
see `evaluation.evaluate`.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lifeclef.common.arrays import Bools, Floats, Ints, divide, equal_shares
from lifeclef.common.errors import LifeclefError
from lifeclef.common.rankings import Rankings


def true_ranks(scores: ArrayLike | pd.DataFrame, labels: ArrayLike) -> Ints:
    """Count the species that score at least as high as the true one; 0 if that is not listed.

    >>> true_ranks([[0.7, 0.2, 0.1], [0.4, 0.4, 0.2]], labels=[0, 0])
    array([1, 2])
    """
    matrix, is_true = _as_scores(scores), _mark_labels(scores, labels)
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
    matrix = _as_scores(scores)
    rankings = Rankings.of_rows(matrix, _as_marks(relevant, like=scores))
    return rankings.average_precisions(np.ones(matrix.shape[1]))


def roc_aucs(scores: ArrayLike | pd.DataFrame, labels: ArrayLike) -> Floats:
    """Score each species the chance that one of its queries outscores one of another species.

    A tie counts half. A species with no query, or with all of them, is NaN.

    >>> roc_aucs([[0.9, 0.1], [0.4, 0.6], [0.5, 0.5]], labels=[0, 0, 1])
    array([0.5, 0.5])
    """
    matrix = _as_scores(scores)
    rankings = Rankings.of_rows(matrix.T, _mark_labels(scores, labels).T)
    return rankings.roc_aucs(np.ones(len(matrix)))


def f1_scores(predicted: ArrayLike, present: ArrayLike) -> Floats:
    """Score each survey 2 |predicted and present| / (|predicted| + |present|).

    >>> f1_scores([[1, 1, 0, 0]], present=[[1, 0, 1, 1]])
    array([0.4])
    """
    named, there = _as_marks(predicted, like=predicted), _as_marks(present, like=predicted)
    return f1_from_counts((named & there).sum(axis=1), named.sum(axis=1), there.sum(axis=1))


def f1_from_counts(right: ArrayLike, predicted: ArrayLike, present: ArrayLike) -> Floats:
    """Give F1 from the sizes of the sets; 0 where both are empty."""
    return divide(2 * np.asarray(right), np.add(predicted, present))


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
        codes = pd.factorize(np.asarray(level), use_na_sentinel=False)[0]
        _, first, children = np.unique(parents * count + codes, True, True)
        shares *= equal_shares(parents[first])[children]
        parents = children
    return shares


def _as_scores(scores: ArrayLike | pd.DataFrame) -> Floats:
    matrix = np.asarray(scores, dtype=float)
    if matrix.ndim != 2:
        raise LifeclefError(f"Scores have the shape {matrix.shape}; expected (queries, species).")
    return np.where(np.isnan(matrix), -np.inf, matrix.clip(max=np.finfo(float).max))


def _as_marks(marks: ArrayLike | pd.DataFrame, like: ArrayLike | pd.DataFrame) -> Bools:
    if isinstance(marks, pd.DataFrame) and isinstance(like, pd.DataFrame):
        for axis in (0, 1):  # the same labels in another order
            ours, theirs = marks.axes[axis], like.axes[axis]
            if ours.is_unique and len(ours) == len(theirs) and set(ours) == set(theirs):
                marks = marks.take(ours.get_indexer(theirs), axis=0 if axis == 0 else 1)
    matrix = np.asarray(marks)
    if matrix.shape != np.shape(like):
        raise LifeclefError(f"The truth has the shape {matrix.shape}; expected {np.shape(like)}.")
    if not np.isin(matrix, (0, 1)).all():
        raise LifeclefError("A set of species is marked by 0 and 1, or by False and True.")
    return matrix.astype(bool)


def _mark_labels(scores: ArrayLike | pd.DataFrame, labels: ArrayLike) -> Bools:
    rows, columns = np.shape(scores)
    labels = np.asarray(labels)
    if labels.shape != (rows,):
        raise LifeclefError(f"Labels have the shape {labels.shape}; expected ({rows},).")
    if isinstance(scores, pd.DataFrame):
        numbers = scores.columns.get_indexer(pd.Index(labels))
        if rows and (numbers < 0).all():
            raise LifeclefError(f"No label, such as {labels[0]}, is a column of the scores.")
    elif labels.dtype.kind in "iu":
        numbers = labels
        if rows and numbers.max() >= columns:
            raise LifeclefError(
                f"The label {numbers.max()} is past the last column, {columns - 1}."
            )
    else:
        raise LifeclefError("Labels of an array are column numbers. Use a data frame for names.")
    is_true: Bools = numbers[:, None] == np.arange(columns)
    return is_true

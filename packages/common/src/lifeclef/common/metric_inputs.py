"""What callers give to the metrics, checked and made into arrays."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lifeclef.common.arrays import Bools, Floats
from lifeclef.common.errors import LifeclefError


def as_answers(scores: ArrayLike, marks: ArrayLike) -> tuple[Floats, Bools]:
    """Take a number and a mark for each query."""
    numbers = np.asarray(scores, dtype=float)
    if numbers.ndim != 1 or np.isnan(numbers).any():
        raise LifeclefError(f"Expected a number for each query; got {numbers.shape}, or NaN.")
    return numbers, as_marks(marks, like=numbers)


def as_scores(scores: ArrayLike | pd.DataFrame) -> Floats:
    """Take a matrix of scores, in which -inf comes to stand for what is not listed."""
    matrix = np.asarray(scores, dtype=float)
    if matrix.ndim != 2:
        raise LifeclefError(f"Scores have the shape {matrix.shape}; expected (queries, species).")
    return np.where(np.isnan(matrix), -np.inf, matrix.clip(max=np.finfo(float).max))


def as_marks(marks: ArrayLike | pd.DataFrame, like: ArrayLike | pd.DataFrame) -> Bools:
    """Take zeros and ones, in the shape of `like` and in the order of its labels."""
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


def mark_labels(scores: ArrayLike | pd.DataFrame, labels: ArrayLike) -> Bools:
    """Mark each query's true species in a matrix of the shape of `scores`."""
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

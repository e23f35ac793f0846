"""Array types, and the few operations on labelled rows that many modules need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]


def first_of_each(sorted_labels: Array) -> Bools:
    """Mark the rows where a new label begins.

    >>> first_of_each(np.array([4, 4, 7]))
    array([ True, False,  True])
    """
    is_first = np.ones(len(sorted_labels), dtype=bool)
    is_first[1:] = sorted_labels[1:] != sorted_labels[:-1]
    return is_first


def count_within(sorted_labels: Array) -> Ints:
    """Number each label's rows from 1.

    >>> count_within(np.array([4, 4, 7]))
    array([1, 2, 1])
    """
    starts = np.flatnonzero(first_of_each(sorted_labels))
    lengths = np.diff(starts, append=len(sorted_labels))
    counts: Ints = np.arange(1, len(sorted_labels) + 1) - np.repeat(starts, lengths)
    return counts


def equal_shares(labels: Array) -> Floats:
    """Weigh rows so that each label's add up to 1.

    >>> equal_shares(np.array(["a", "b", "a"]))
    array([0.5, 1. , 0.5])
    """
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return 1.0 / counts[codes]


def sum_by(labels: Ints, values: Array, count: int = 0) -> Floats:
    """Add up each label's values, for at least `count` labels numbered from 0."""
    return np.bincount(labels, values, count).astype(float, copy=False)


def divide(numerator: Array, denominator: Array, otherwise: float = 0.0) -> Floats:
    """Divide, giving `otherwise` where the denominator is 0."""
    out = np.full(np.broadcast(numerator, denominator).shape, otherwise)
    np.divide(numerator, denominator, out=out, where=denominator != 0)
    return out


def rows_by_label(labels: Array) -> list[Ints]:
    """List the rows of each label that occurs, in the labels' order.

    >>> rows_by_label(np.array([7, 4, 7]))
    [array([1]), array([0, 2])]
    """
    order = np.argsort(labels, kind="stable")
    return list(np.split(order, np.flatnonzero(first_of_each(labels[order])))[1:])


def slices(count: int, size: int) -> list[slice]:
    """Cut `count` rows into parts of `size`; the last may be shorter.

    >>> ["abcde"[part] for part in slices(5, 2)]
    ['ab', 'cd', 'e']
    """
    return [slice(start, start + size) for start in range(0, count, size)]

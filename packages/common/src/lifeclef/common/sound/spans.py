"""Arithmetic on many spans of time at once, and the grid of 5 s windows."""

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Array, Ints, count_within, first_of_each
from lifeclef.common.limits import MOST_SECONDS
from lifeclef.common.sound.event_tables import WINDOW_SECONDS

TICKS = 1000  # a second's; whole numbers keep spans that only touch from overlapping
_LANE = 4 * MOST_SECONDS * TICKS
_PADDING = 0.5  # seconds that a codec may add to a recording, which make no window


def ticks_in_lanes(rows: pd.DataFrame, lanes: Ints) -> tuple[Ints, Ints]:
    """Give starts and ends in ticks, placed so that spans of different lanes never meet.

    A point in time lasts one tick.
    """
    start, end = (
        np.rint(rows[name].to_numpy(float).clip(max=MOST_SECONDS) * TICKS).astype(np.int64)
        for name in ("start", "end")
    )
    return lanes * _LANE + start, lanes * _LANE + np.maximum(end, start + 1)


class Cover:
    """The union of some spans.

    >>> Cover(np.array([0, 2, 10]), np.array([4, 6, 12])).within(np.array([5]), np.array([11]))
    array([2])
    """

    def __init__(self, starts: Ints, ends: Ints) -> None:
        order = np.argsort(starts)
        self._ends = np.append(-_LANE, np.maximum.accumulate(ends[order]))
        self._starts = np.append(-_LANE, np.maximum(starts[order], self._ends[:-1]))
        self._total = np.cumsum(self._ends - self._starts)

    def within(self, starts: Ints, ends: Ints) -> Ints:
        """Measure how much of each span is covered."""
        return self._until(ends) - self._until(starts)

    def _until(self, times: Ints) -> Ints:
        last = np.searchsorted(self._starts, times, side="right") - 1
        covered: Ints = self._total[last] - (self._ends[last] - times).clip(0)
        return covered


def windows_of(rows: pd.DataFrame) -> tuple[Ints, Ints]:
    """Give a (row, window) pair for each window that a row overlaps, counting from 0."""
    start, end = ticks_in_lanes(rows, np.zeros(len(rows), np.int64))
    first, last = start // (WINDOW_SECONDS * TICKS), (end - 1) // (WINDOW_SECONDS * TICKS)
    row = np.repeat(np.arange(len(rows)), last - first + 1)
    return row, first[row] + count_within(row) - 1


def window_counts(durations: Array) -> Ints:
    """Count each recording's windows, the last of which may be short.

    >>> window_counts(np.array([60.05, 61, 0.2]))
    array([12, 13,  1])
    """
    counts: Ints = np.ceil((durations - _PADDING) / WINDOW_SECONDS).astype(np.int64).clip(1)
    return counts


def best_of_each(keys: Ints, scores: Array) -> Ints:
    """Give the row with the highest score of each key, in the order of the keys."""
    order = np.argsort(keys, kind="stable")
    if not first_of_each(keys[order]).all():
        order = np.lexsort((-scores, keys))
    return order[first_of_each(keys[order])]

"""Many ranked lists at once, and their average precisions and ROC AUCs."""

import numpy as np

from lifeclef.common.arrays import Bools, Floats, Ints, divide, first_of_each, sum_by


class Rankings:
    """Lists that each rank some of the same items. Items can be weighed, for the bootstrap.

    Every array has a row for each (list, item) pair. All positive pairs must be among the rows,
    with the score -inf if the list leaves them out; negative pairs that are left out need no row.
    An item may stand for a group that is weighed as one, such as a recording's `sizes` windows.
    """

    def __init__(self, lists: Ints, items: Ints, scores: Floats, positive: Bools, count: int):
        self.count = count
        # Rows below a list's last positive change nothing.
        lowest = np.full(count, np.inf)
        np.minimum.at(lowest, lists[positive], scores[positive])
        kept = np.flatnonzero(scores >= lowest[lists])
        order = kept[np.lexsort((positive[kept], -scores[kept], lists[kept]))]  # ties: wrong first
        lists, scores, positive = lists[order], scores[order], positive[order]
        starts_list = first_of_each(lists)
        self._negatives, self._positives = items[order][~positive], items[order][positive]
        self._lists, self._is_listed = lists[positive], np.isfinite(scores[positive])
        # For each positive: how many negatives precede its list, its tie, and itself.
        before: Ints = np.cumsum(~positive) - ~positive
        self._before_list, self._before_tie = (
            np.maximum.accumulate(np.where(starts, before, 0))[positive]
            for starts in (starts_list, starts_list | first_of_each(scores))
        )
        self._before_self = before[positive]
        ties = np.cumsum(starts_list | first_of_each(scores))[positive]
        self._last_of_tie = np.searchsorted(ties, ties, side="right") - 1

    @classmethod
    def of_rows(cls, scores: Floats, positive: Bools) -> "Rankings":
        """Make a list of each row of a matrix."""
        lists, items = np.indices(scores.shape).reshape(2, -1)
        return cls(lists, items, scores.ravel(), positive.ravel(), len(scores))

    def average_precisions(self, weights: Floats) -> Floats:
        """Give each list's average precision; NaN for a list with no positive."""
        weight, _, wrong = self._weigh(weights)
        totals = self._sum(weight)
        # An item drawn several times stands at the middle of its copies.
        right = np.cumsum(weight) - (np.cumsum(totals) - totals)[self._lists] - (weight - 1) / 2
        precision = divide(right, right + wrong) * self._is_listed
        return divide(self._sum(weight * precision), totals, np.nan)

    def stepwise_precisions(self, weights: Floats, sizes: Ints | int = 1) -> Floats:
        """Give scikit-learn's average precision: a tie is one step, and the unlisted tie last."""
        weight, _, wrong = self._weigh(weights)
        totals = self._sum(weight)
        right = np.cumsum(weight)[self._last_of_tie] - (np.cumsum(totals) - totals)[self._lists]
        passed = np.where(self._is_listed, right + wrong, (weights * sizes).sum())
        return divide(self._sum(weight * divide(right, passed)), totals, np.nan)

    def roc_aucs(self, weights: Floats, sizes: Ints | int = 1) -> Floats:
        """Give each list's ROC AUC; NaN for a list that lacks positives or negatives."""
        weight, above, above_or_tied = self._weigh(weights)
        totals = self._sum(weight)
        negatives = (weights * sizes).sum() - totals
        above_or_tied = np.where(self._is_listed, above_or_tied, negatives[self._lists])
        lost = self._sum(weight * (above + above_or_tied) / 2)
        return 1 - divide(lost, totals * negatives, np.nan)

    def _weigh(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """For each positive: its weight, and that of the negatives above it, and above or tied."""
        running = np.zeros(len(self._negatives) + 1)
        weights.astype(float).take(self._negatives, out=running[1:], mode="clip")  # unbuffered
        np.cumsum(running, out=running)
        start = running[self._before_list]
        above, above_or_tied = running[self._before_tie], running[self._before_self]
        return weights[self._positives], above - start, above_or_tied - start

    def _sum(self, values: Floats) -> Floats:
        return sum_by(self._lists, values, self.count)

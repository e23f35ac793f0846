"""How much boxes overlap, and which found box stands for which true one."""

import numpy as np
from numpy.typing import ArrayLike

from lifeclef.common.arrays import Bools, Floats, Ints, divide, first_of_each

UNMATCHED = -1


def box_ious(boxes: ArrayLike, others: ArrayLike) -> Floats:
    """Give the intersection over union of (n, 4) and (m, 4) `x, y, width, height`, as (n, m).

    >>> box_ious([[0, 0, 2, 2]], [[1, 0, 2, 2], [5, 5, 1, 1]]).round(3)  # 2 / (4 + 4 - 2)
    array([[0.333, 0.   ]])
    """
    boxes, others = (np.asarray(side, dtype=float).reshape(-1, 4) for side in (boxes, others))
    return _ious(boxes[:, None], others[None])


def _ious(boxes: Floats, others: Floats) -> Floats:
    ends = np.minimum(boxes[..., :2] + boxes[..., 2:], others[..., :2] + others[..., 2:])
    shared = (ends - np.maximum(boxes[..., :2], others[..., :2])).clip(0).prod(axis=-1)
    return divide(shared, boxes[..., 2:].prod(axis=-1) + others[..., 2:].prod(axis=-1) - shared)


class Overlaps:
    """The overlapping pairs of a found and a true box of one frame, for all frames at once.

    The found boxes must come best first.
    """

    def __init__(self, found_frames: Ints, found: Floats, true_frames: Ints, true: Floats) -> None:
        by_frame = np.argsort(true_frames, kind="stable")
        first = np.searchsorted(true_frames[by_frame], found_frames)
        counts = np.searchsorted(true_frames[by_frame], found_frames, side="right") - first
        parts = []
        for place in range(counts.max(initial=1)):  # a frame's n-th true box: memory stays linear
            ours = np.flatnonzero(counts > place)
            theirs = by_frame[first[ours] + place]
            iou = _ious(found[ours], true[theirs])
            parts.append((ours[iou > 0], theirs[iou > 0], iou[iou > 0]))
        ours, theirs, iou = (np.concatenate(column) for column in zip(*parts, strict=True))
        order = np.lexsort((-theirs, -iou, ours))
        self.found, self.true, self.iou = ours[order], theirs[order], iou[order]
        self._sizes = len(found), len(true)

    def match(self, allowed: Bools, optional: Bools) -> Ints:
        """Give each found box its true one or UNMATCHED, among the `allowed` pairs.

        As in COCO, each in turn takes the free true box that it overlaps most, and an
        `optional` one only if there is no other.
        """
        found, true = self.found[allowed], self.true[allowed]
        order = np.argsort(2 * found + optional[true], kind="stable")
        found, true = found[order], true[order]
        matches, is_taken = np.full(self._sizes[0], UNMATCHED), np.zeros(self._sizes[1], bool)
        while len(found):
            # A box gets its first choice once no better box could still want that.
            best_suitor = np.full(len(is_taken), len(matches))
            np.minimum.at(best_suitor, true, found)
            settled = first_of_each(found) & (best_suitor[true] == found)
            matches[found[settled]], is_taken[true[settled]] = true[settled], True
            is_open = (matches[found] == UNMATCHED) & ~is_taken[true]
            found, true = found[is_open], true[is_open]
        return matches

"""Judging records: each one's probabilities, and how much of their stream is new."""

import logging
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Literal, Self

import numpy as np

from lifeclef.common.arrays import Floats, Ints
from lifeclef.common.errors import LifeclefError
from lifeclef.learn.calibration import UNKNOWN_SHARE, Calibration
from lifeclef.learn.method import Scored
from lifeclef.learn.novelty.detector import NoveltyDetector
from lifeclef.learn.novelty.share import estimate_share
from lifeclef.learn.prior import reweight

log = logging.getLogger(__name__)

UnknownShare = float | Literal["auto"] | None

STRETCH = 1000  # the most records that are judged together
_SHORTEST_STREAM = 5  # by default, fewer records say nothing of each other
# These were chosen on streams drawn from the leaf training set.
_PLAINLY_NOVEL = 0.15  # the default accepts less if the share is surely above this
_VERY_NOVEL = (0.4, 0.65)  # between these shares it comes to accept as little as auto
_LEAST_STRICTNESS = 0.45  # with no unknowns; it rises with their share
_SCORES_DISCOUNT = 3.0  # in a stream the scores only overrule the detector on blanks and the like


@dataclass(frozen=True)
class Judged:
    probabilities: Floats  # (queries, species + 1)
    cautious: Floats  # the same, allowing for a more novel stream: these decide what is accepted
    strictness: Floats  # (queries,) see `Calibration.accepts`
    anywhere: Floats  # the probabilities before any prior

    @classmethod
    def of(
        cls, probabilities: Floats, cautious: Floats | None = None, strictness: float = 1.0
    ) -> Self:
        cautious = probabilities if cautious is None else cautious
        return cls(probabilities, cautious, np.full(len(cautious), strictness), probabilities)

    def __len__(self) -> int:
        return len(self.strictness)

    def __getitem__(self, rows: slice) -> "Judged":
        return Judged(*(array[rows] for array in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence["Judged"]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def pooled(self, starts: Ints, weights: Floats) -> "Judged":
        """Give the weighted mean of each run of rows."""
        totals = np.add.reduceat(weights, starts)
        sums = (np.add.reduceat(array.T * weights, starts, -1) for array in vars(self).values())
        return Judged(*((array / totals).T for array in sums))

    def reweighted(self, factors: Floats) -> "Judged":
        """Apply a prior's factors to the species."""
        probabilities, cautious = (
            np.hstack([reweight(array[:, :-1], factors), array[:, -1:]])
            for array in (self.probabilities, self.cautious)
        )
        return Judged(probabilities, cautious, self.strictness, self.anywhere)


class Judge:
    """Judges a stream a stretch at a time, and keeps count of what it finds."""

    def __init__(
        self,
        calibration: Calibration,
        detector: NoveltyDetector | None,
        unknown_share: UnknownShare,
    ) -> None:
        is_share = isinstance(unknown_share, int | float) and 0 <= unknown_share < 1
        if not is_share and unknown_share not in (None, "auto"):
            raise LifeclefError(
                f"unknown_share is {unknown_share!r}: give 0 to below 1, or 'auto'."
            )
        self._calibration, self._detector, self._asked = calibration, detector, unknown_share
        self._records = self._adapted = 0  # all, and those whose answers the stream has changed
        self._unknowns = np.zeros(3)  # among the latter: the estimate, and its bounds

    @property
    def share(self) -> float | None:
        """With 'auto', the unknown share that was found so far."""
        is_known = self._asked == "auto" and self._adapted
        return float(self._unknowns[0] / self._adapted) if is_known else None

    def __call__(self, scored: Scored) -> Judged:
        count, calibration, asked = len(scored.scores), self._calibration, self._asked
        self._records += count
        strangeness = calibration.strangeness(scored.scores)
        if self._detector:
            strangeness = np.maximum(strangeness, self._detector.strangeness(scored.embeddings))
        share = UNKNOWN_SHARE if asked is None or asked == "auto" else asked
        alone = calibration.probabilities(scored.scores, strangeness, share)
        if asked != "auto" and (asked is not None or count < _SHORTEST_STREAM):
            return Judged.of(alone)
        scores, strangeness = self._together(scored, strangeness)
        false_alarms = self._detector.false_alarms if self._detector else 0
        found = estimate_share(strangeness, scores.argmax(axis=1), false_alarms)
        if asked is None and found.low <= _PLAINLY_NOVEL:
            return Judged.of(alone)
        self._adapted += count
        self._unknowns += count * np.array(astuple(found))
        if asked is None:  # it goes only as far as the stream proves, unless that is very far
            share = float(np.interp(found.value, _VERY_NOVEL, (found.low, found.high)))
            cautious = calibration.probabilities(scores, strangeness, share)
            return Judged.of(alone, np.minimum(alone, cautious))
        cautious = calibration.probabilities(scores, strangeness, found.high)
        together = calibration.probabilities(scores, strangeness, found.value)
        return Judged.of(together, cautious, min(1.0, _LEAST_STRICTNESS + found.high))

    def _together(self, scored: Scored, strangeness: Floats) -> tuple[Floats, Floats]:
        """Give the records' scores and strangeness in view of each other."""
        if not (self._detector and self._detector.can_adapt):
            return scored.scores, strangeness
        scores, strangeness = self._detector.in_stream(scored)
        by_scores = self._calibration.strangeness(scores) - _SCORES_DISCOUNT
        return scores, np.maximum(strangeness, by_scores)

    def explain(self) -> None:
        """Say why less was accepted, if it was, or how sure the estimated share is."""
        share, low, high = self._unknowns / max(1, self._adapted)
        if self._asked == "auto" and self._adapted:
            log.info("The unknown share is likely between %.2f and %.2f.", low, high)
        elif self._adapted:
            log.warning(
                "About %.0f%% of %s look like none of the model's species, where %.0f%% was "
                "assumed, so fewer answers are accepted. --unknown-share auto adapts the "
                "probabilities too.",
                100 * share,
                "the records" if self._adapted == self._records else f"{self._adapted:,} records",
                100 * UNKNOWN_SHARE,
            )


def stretches(count: int) -> list[slice]:
    """Cut a stream into equal stretches, so that none is too short to learn from.

    >>> stretches(1001)
    [slice(0, 500, None), slice(500, 1001, None)]
    """
    parts = -(-count // STRETCH)
    return [slice(count * n // parts, count * (n + 1) // parts) for n in range(parts)]

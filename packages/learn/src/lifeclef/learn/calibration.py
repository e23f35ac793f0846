"""From scores to probabilities, "none of these", and answers that can be accepted."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from lifeclef.common.arrays import Bools, Floats, Ints

# The share of queries that are assumed to be of no trained species.
UNKNOWN_SHARE = 0.1
DEFAULT_PRECISION = 0.9
PRECISIONS = np.arange(1, 101) / 100
NEVER = 2.0  # a threshold that no probability reaches


@dataclass(frozen=True)
class Calibration:
    """A softmax over the species' scores and one fixed score for "none of these"."""

    scale: float
    none_score: float
    thresholds: Floats  # the probability that an answer needs for a precision of 1%, 2%... 100%
    own_species: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    own_thresholds: Floats = field(default_factory=lambda: np.empty((0, len(PRECISIONS))))
    # How the species share what is not "none of these": see `species_logs`.
    sharpness: float | None = None  # format 1 has none, and uses the scale
    damping: float = 0.0

    @classmethod
    def of_logits(cls, none_score: float = 0.0) -> Self:
        """Take scores as the logits that they are. Nothing was tested, so nothing is accepted."""
        return cls(1.0, none_score, np.full(len(PRECISIONS), NEVER))

    def strangeness(self, scores: Floats) -> Floats:
        """Give each record's log likelihood ratio of "none of these", by its scores alone."""
        known = np.logaddexp.reduce(self.scale * scores.astype(float), axis=1)
        strangeness: Floats = self.scale * self.none_score - known - _log_odds(UNKNOWN_SHARE)
        return strangeness

    def probabilities(
        self, scores: Floats, strangeness: Floats | None = None, share: float = UNKNOWN_SHARE
    ) -> Floats:
        """Give (records, species + 1) probabilities; the last column is "none of these"."""
        strangeness = self.strangeness(scores) if strangeness is None else strangeness
        odds = (strangeness + _log_odds(share))[:, None]
        named = species_logs(scores, self.sharpness or self.scale, self.damping)
        named -= np.logaddexp(0, odds)
        probabilities: Floats = np.exp(np.hstack([named, -np.logaddexp(0, -odds)]))
        return probabilities

    def can_promise(self, precision: float) -> bool:
        """Say whether held-out answers, taken together, ever reached a precision."""
        return bool(self.thresholds[PRECISIONS.searchsorted(precision)] < NEVER)

    def accepts(
        self,
        probabilities: Floats,
        precision: float,
        species: Ints | None = None,
        strictness: Floats | float = 1.0,
    ) -> Bools:
        """Say which best answers are sure enough, given their probabilities and their species.

        Easy answers must not carry doubtful ones, since a stream may hold only the doubtful. So
        there is a floor, which a `strictness` below 1 lowers for a stream that was found familiar.
        """
        column = PRECISIONS.searchsorted(precision)
        needed = np.full(len(probabilities), self.thresholds[column])
        if species is not None:
            answers, own = np.nonzero(species[:, None] == self.own_species)
            needed[answers] = self.own_thresholds[own, column]
        floor = strictness * (2 * PRECISIONS[column] - 1)
        is_sure: Bools = probabilities >= np.maximum(needed, floor)
        return is_sure


def species_logs(scores: Floats, sharpness: float, damping: float) -> Floats:
    """Give the species' log probabilities, if a record is of one of them.

    A faint record's scores are all low, so small gaps between them mean more. Each record's gaps
    are therefore divided by a power, the `damping`, of how far its best stands above its median.
    """
    lowest = scores.min(axis=1, keepdims=True, where=np.isfinite(scores), initial=np.inf)
    gaps = scores - np.median(np.maximum(scores, lowest), axis=1, keepdims=True).astype(float)
    gaps *= sharpness
    return log_softmax(gaps / (1 + gaps.max(axis=1, keepdims=True)) ** damping)


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=1, keepdims=True)
    logs: Floats = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return logs


def _log_odds(share: float) -> float:
    return float(np.log(share / (1 - share))) if share else -np.inf

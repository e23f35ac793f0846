"""From a window's scores to the probability, for each species by itself, that it sounds there."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from lifeclef.common.arrays import Floats, Ints

if TYPE_CHECKING:
    from lifeclef.learn.calibration import Calibration
    from lifeclef.learn.method import Examples
    from lifeclef.learn.validation import HeldOut

# A species that scores only because it sounds like a better one must not make a second event.
# These were chosen on held-out training recordings, laid into synthetic noise.
_RIVALRY = 0.7
_REACH = 2  # windows on either side
_LEAST_ABSENT = 10  # windows without a species for each with it, however few unknowns were given
_MOST_LOST = 1.5  # times the best score that the species ever got wrongly


@dataclass(frozen=True)
class Presence:
    """A logistic curve. By default, scores are taken as the logits that they are."""

    scale: float = 1.0
    bias: float = 0.0
    # For each species, the most of a rival's score that counts; empty where there is no rivalry.
    ceilings: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def like(cls, calibration: Calibration) -> Presence:
        """Without held-out scores, set each species against "none of these"."""
        return cls(calibration.scale, -calibration.scale * calibration.none_score)

    def probabilities(self, scores: Floats) -> Floats:
        probabilities: Floats = np.exp(-np.logaddexp(0, -self.scale * scores - self.bias))
        return probabilities

    def contest(self, scores: Floats, species: Ints, rivals: Floats) -> Floats:
        """Lower scores for their rivals, so little that a clear second singer is still found."""
        if not self.ceilings.size:
            return scores
        counted = np.minimum(np.minimum(rivals, scores), self.ceilings[species])
        contested: Floats = scores - _RIVALRY * counted.clip(0)
        return contested


def leaders(scores: Floats) -> Floats:
    """Give each window's best species, its score, and the second best score."""
    padded = np.pad(scores, ((0, 0), (0, 1)))  # a single species has no rival
    second, best = np.partition(padded, -2, axis=1)[:, -2:].T
    return np.column_stack([padded.argmax(axis=1), best, second])


def rivals_of(windows: Ints, species: Ints, led: Floats, reach: int = _REACH) -> Floats:
    """Give the best score of any other species near each window; `led` is from `leaders`.

    >>> rivals_of(np.array([0, 0]), np.array([0, 1]), leaders(np.array([[5.0, 1], [0, 3]])))
    array([3., 5.])
    """
    near = led[(windows[:, None] + np.arange(-reach, reach + 1)).clip(0, len(led) - 1)]
    others = np.where(near[..., 0] == species[:, None], near[..., 2], near[..., 1])
    rivals: Floats = others.max(axis=1)
    return rivals


def fit_presence(held_out: HeldOut, held: Examples) -> Presence:
    """Fit Platt's curve on every species' score for every held-out record, unknowns included."""
    from scipy.optimize import minimize  # slow to import, and scanning does without

    scores = np.concatenate([held_out.scores, held_out.unknown_scores]).astype(float)
    is_present, is_known = np.zeros(scores.shape, bool), np.isfinite(scores)
    for row, background in enumerate(held.background_labels()):
        is_known[row, background] = False  # it may be too faint, or it may not
    is_present[np.arange(len(held)), held.labels] = True
    rows, species = np.nonzero(is_known | is_present)
    rivals = rivals_of(rows, species, leaders(scores), reach=0)
    ceilings = _MOST_LOST * np.where(is_known & ~is_present, scores, 0).max(axis=0)
    values = Presence(ceilings=ceilings).contest(scores[rows, species], species, rivals)
    is_present = is_present[rows, species]
    # A score of 0, which says nothing, must never be a detection, whatever else was held out.
    values = np.r_[values, np.zeros(len(held))]
    is_present = np.r_[is_present, np.zeros(len(held), bool)]
    weights = np.where(is_present, 1, max(1, _LEAST_ABSENT * len(held) / np.sum(~is_present)))
    spread = values.std() or 1.0
    # Platt's targets leave the doubt that so few observations call for.
    sure, unsure = 1 - 1 / (len(np.unique(held.groups)) + 2), 1 / (np.sum(~is_present) + 2)
    targets = np.where(is_present, sure, unsure)

    def loss(point: Floats) -> float:
        logits = point[0] * values / spread + point[1]
        return float(weights @ (np.logaddexp(0, logits) - targets * logits) / len(held))

    scale, bias = minimize(loss, [1.0, -3.0], bounds=[(0, None), (None, None)]).x
    return Presence(float(scale / spread), float(bias), ceilings)

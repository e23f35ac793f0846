"""From scores to probabilities, "none of these", and answers that can be accepted."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lifeclef.common.arrays import Bools, Floats, Ints, equal_shares

# The share of queries that are assumed to be of no trained species.
UNKNOWN_SHARE = 0.1
DEFAULT_PRECISION = 0.9
_PRECISIONS = np.arange(1, 101) / 100
_NEVER = 2.0  # a threshold that no probability reaches


@dataclass(frozen=True)
class Calibration:
    """A softmax over the species' scores and one fixed score for "none of these"."""

    scale: float
    none_score: float
    thresholds: Floats  # the probability that an answer needs for a precision of 1%, 2%... 100%

    @classmethod
    def of_logits(cls, none_score: float = 0.0) -> Self:
        """Take scores as the logits that they are. Nothing was tested, so nothing is accepted."""
        return cls(1.0, none_score, np.full(len(_PRECISIONS), _NEVER))

    def probabilities(self, scores: Floats) -> Floats:
        """Give (records, species + 1) probabilities; the last column is "none of these"."""
        return np.exp(_log_probabilities(scores, self.scale, self.none_score))

    def accepts(self, top_probabilities: Floats, precision: float) -> Bools:
        """Say which best answers are sure enough."""
        is_sure: Bools = top_probabilities >= self.thresholds[_PRECISIONS.searchsorted(precision)]
        return is_sure


def _log_probabilities(scores: Floats, scale: float, none_score: float) -> Floats:
    logits: Floats = scale * np.column_stack([scores, np.full(len(scores), none_score)])
    logits -= logits.max(axis=1, keepdims=True)
    logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
    return logits


def fit_calibration(scores: Floats, labels: Ints, groups: Ints, *, held_out: bool) -> Calibration:
    """Calibrate on scores of training records. Unless they were `held_out`, nothing is accepted.

    Each record also plays a stranger, with its own species struck out of its scores.
    """
    from scipy.optimize import minimize  # slow to import, and predicting does without

    count, species = scores.shape
    scores = scores.astype(float)
    scores = np.maximum(scores, scores[np.isfinite(scores)].min())  # a fold may lack a species
    strangers = scores.copy()
    strangers[np.arange(count), labels] = -np.inf
    stream = np.concatenate([scores, strangers])
    answers = np.concatenate([labels, np.full(count, species)])
    mix = np.repeat([1 - UNKNOWN_SHARE, UNKNOWN_SHARE], count)
    weights = mix * np.tile(equal_shares(labels), 2) / len(np.unique(labels))
    centre, spread = scores.mean(), scores.std() or 1.0
    # Laplace's rule: n observations, all right, still leave a doubt of 1 / (n + 2).
    doubt = 1 / (len(np.unique(groups)) + 2)

    def parameters(point: Floats) -> tuple[float, float]:
        return float(np.exp(point[0]) / spread), float(centre + point[1] * spread)

    def loss(point: Floats) -> float:
        logs = _log_probabilities(stream, *parameters(point))
        right = logs[np.arange(2 * count), answers]
        return float(doubt * -logs[:count].mean() - (1 - doubt) * weights @ right)

    best = minimize(loss, [0.0, 1.0], method="L-BFGS-B", bounds=[(-3, 4), (-10, 1000)]).x
    calibration = Calibration(*parameters(best), np.full(len(_PRECISIONS), _NEVER))
    if not held_out:
        return calibration
    named = calibration.probabilities(stream)[:, :species]
    is_right = named.argmax(axis=1) == answers
    evidence = mix * np.tile(equal_shares(groups), 2)
    return replace(calibration, thresholds=_thresholds(named.max(axis=1), is_right, evidence))


def _thresholds(probabilities: Floats, is_right: Bools, weights: Floats) -> Floats:
    """For each precision, find the lowest probability above which held-out answers reached it.

    Laplace's rule adds one right and one wrong observation, so that a few lucky ones prove nothing.
    """
    order = np.lexsort((is_right, -probabilities))
    bound = (np.cumsum((weights * is_right)[order]) + 1) / (np.cumsum(weights[order]) + 2)
    lowest = [probabilities[order][bound >= wanted].min(initial=_NEVER) for wanted in _PRECISIONS]
    # Easy answers must not carry doubtful ones: a stream may hold only the doubtful.
    return np.maximum(lowest, 2 * _PRECISIONS - 1)

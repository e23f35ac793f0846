"""A species' real precision and threshold, from a checked sample across its scores.

The chance of being right is taken to follow a logistic curve in the score, which may level off
below 1, as it does where a look-alike fools the model. Every curve of a grid is weighed by how well
it explains the sample, and the estimates are drawn from them all.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from lifeclef.common.arrays import Array, Bools, Floats, Ints, count_within

SAMPLE_SIZE = 30  # for each species, before the queue moves on to the next
CONFIDENCE = 0.9  # that a threshold gives the precision asked for
_STRATA, _STEPS = 10, 40
_PACES = np.linspace(1, 2, _STRATA)  # high scores come more often: a threshold is decided there
_DRAWS, _INTERVAL = 1000, (0.05, 0.95)
# No curve is quite true, so a verdict counts for less than 1. With this, intervals of 90% held the
# truth about that often at simulated sites, some with a step or a dip in place of a curve.
_TRUST = 0.75
_CEILINGS = {1.0: 55, 0.97: 15, 0.92: 8, 0.85: 7, 0.75: 6, 0.6: 5, 0.4: 4}  # and their odds
_SLOPES = (-3, -1, 1, 2, 3, 5, 8, 12, 20, 40)  # logits, over the whole range of scores
_MIDDLES = np.linspace(-4, 5, 73)  # logits at the middle of the range; further apart if steep


@dataclass(frozen=True)
class Estimate:
    precision: tuple[float, float, float]  # of all the claims: the mean, the low and the high end
    threshold: float  # the lowest that surely gives the precision asked for, or infinity
    guess: float  # the lowest that gives it on average
    kept: int  # claims that reach it
    curve: list[list[float]]  # a place, its threshold, and the mean, low and high of its precision


class Scores:
    """One species' scores, each with its place from 0 to 1.

    A place is half its rank and half its logit, so that a sample which is even in place reaches
    both the crowded scores and the rare ones.
    """

    def __init__(self, scores: Floats) -> None:
        self.scores = scores
        distinct, of_score, counts = np.unique(scores, return_inverse=True, return_counts=True)
        if distinct[0] >= 0 and distinct[-1] <= 1:
            shares = distinct.clip(1e-4, 1 - 1e-4)
            distinct = np.log(shares / (1 - shares))
        ranks = (counts.cumsum() - counts / 2) / len(scores)
        spread = (distinct - distinct[0]) / np.ptp(distinct) if np.ptp(distinct) else ranks
        self.places: Floats = ((ranks + spread) / 2)[of_score]

    @cached_property
    def order(self) -> Ints:
        """Shuffle the claims so that any first few are spread across the scores."""
        random = np.random.default_rng(0)
        strata = (self.places * _STRATA).astype(int)
        shuffled = np.lexsort((random.random(len(strata)), strata))
        rounds = count_within(strata[shuffled])
        return shuffled[
            np.argsort((rounds - random.random(len(rounds))) / _PACES[strata[shuffled]])
        ]

    def estimate(self, sample: Ints, is_right: Bools, precision: float) -> Estimate:
        """Estimate from the verdicts on some claims, which were chosen by their scores alone."""
        steps = (self.places * _STEPS).astype(int)
        total, checked = (np.bincount(own, minlength=_STEPS) for own in (steps, steps[sample]))
        right = np.bincount(steps[sample][is_right], minlength=_STEPS)
        chances, log_right, log_wrong, log_prior = _curves()
        fit = log_prior + _TRUST * (log_right @ right + log_wrong @ (checked - right))
        weights, random = np.exp(fit - fit.max()), np.random.default_rng(0)
        drawn = chances[random.choice(len(weights), _DRAWS, p=weights / weights.sum())]
        rights = right.sum() + random.binomial(total - checked, drawn).sum(axis=1)
        shares = rights / len(self.scores)
        overall = shares.mean(), *np.quantile(shares, _INTERVAL)
        # A threshold is for claims that nobody will check, so it rests on the curves alone.
        used = np.flatnonzero(total)
        above = _from_the_top(total[used])
        precisions = _from_the_top(total[used] * drawn[:, used]) / above
        sure, low, high = np.quantile(precisions, [1 - CONFIDENCE, *_INTERVAL], axis=0)
        mean, starts = precisions.mean(axis=0), np.sort(self.scores)[len(self.scores) - above]
        curve = np.column_stack([used / _STEPS, starts, mean, low, high]).tolist()
        threshold, guess = (min(starts[own >= precision], default=np.inf) for own in (sure, mean))
        kept = int((self.scores >= threshold).sum())
        return Estimate(overall, threshold, guess, kept, curve)


def _from_the_top(counts: Array) -> Array:
    return counts[..., ::-1].cumsum(axis=-1)[..., ::-1]


@cache
def _curves() -> tuple[Floats, Floats, Floats, Floats]:
    """Give each curve's chance at each step, the logs of it and of its opposite, and its prior."""
    grid = np.meshgrid(list(_CEILINGS), _SLOPES, _MIDDLES)
    ceilings, slopes, middles = (axis.reshape(-1, 1) for axis in grid)
    places = (np.arange(_STEPS) + 0.5) / _STEPS - 0.5
    logits = slopes * places + middles * np.maximum(1, slopes / 8)
    chances = (ceilings / (1 + np.exp(-logits))).clip(1e-3, 1 - 1e-3)
    odds = np.array([_CEILINGS[ceiling] for ceiling in ceilings[:, 0].tolist()])
    odds = odds * np.where(slopes[:, 0] < 0, 0.2, 1)  # a higher score is seldom a worse sign
    return chances, np.log(chances), np.log1p(-chances), np.log(odds)

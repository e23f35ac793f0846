"""Figures that can be recomputed on resampled observations, for intervals and paired tests."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lifeclef.common.arrays import Array, Floats, Ints, divide, first_of_each

CONFIDENCE = 0.95
_CELLS_AT_ONCE = 500_000  # resamples x queries: small enough for the processor's cache
_SIGN_FLIPS = 10_000
_JACKKNIFE_BLOCKS = 100


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        if np.isnan(self.low):
            return "undefined" if np.isnan(self.value) else f"{self.value:.3f}"
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


class Figure(Protocol):
    """One number about a run."""

    def weighted(self, weights: Floats) -> Floats:
        """Compute it for each row of `weights`, which says how often each query counts."""

    def terms(self, observations: Ints) -> Floats:
        """Split it into a sum of independent terms."""


class Mean:
    """A weighted mean of the queries' scores or, with `strata`, the mean of each stratum's."""

    def __init__(self, scores: Floats, shares: Floats | None = None, strata: Ints | None = None):
        self._scores = scores
        self._shares = np.ones(len(scores)) if shares is None else shares
        self._strata = strata

    def weighted(self, weights: Floats) -> Floats:
        if self._strata is None:
            return divide(weights @ (self._shares * self._scores), weights @ self._shares, np.nan)
        order = np.argsort(self._strata)
        starts = np.flatnonzero(first_of_each(self._strata[order]))
        shares = weights[:, order] * self._shares[order]
        sums = np.add.reduceat(shares * self._scores[order], starts, axis=1)
        return _mean_of_defined(divide(sums, np.add.reduceat(shares, starts, axis=1), np.nan))

    def terms(self, observations: Ints) -> Floats:
        shares = self._shares
        if self._strata is not None:
            shares = divide(shares, np.bincount(self._strata, shares)[self._strata])
        return divide(np.bincount(observations, shares * self._scores), shares.sum())


@dataclass(frozen=True)
class OfCounts:
    """A formula on counts that add up over the queries, which are the first axis."""

    counts: Floats
    formula: Callable[[Floats], Floats]

    def weighted(self, weights: Floats) -> Floats:
        return self.formula(np.tensordot(weights, self.counts, axes=1))

    def terms(self, observations: Ints) -> Floats:
        return _jackknife(self, observations)


@dataclass(frozen=True)
class MeanOverSpecies:
    """The mean of a score that each species gets from all the queries; NaN leaves one out."""

    per_species: Callable[[Floats], Floats]
    tests_species: bool = True  # a paired test is over them, and else over observations

    def weighted(self, weights: Floats) -> Floats:
        return _mean_of_defined(np.array([self.per_species(row) for row in weights]))

    def terms(self, observations: Ints) -> Floats:
        if not self.tests_species:
            return _jackknife(self, observations)
        scores = self.per_species(np.ones(len(observations)))
        scores = scores[~np.isnan(scores)]
        return scores / len(scores)


@dataclass(frozen=True)
class MeanOfFigures:
    """The plain mean of several figures."""

    parts: tuple[Mean, ...]

    def weighted(self, weights: Floats) -> Floats:
        return _mean_of_defined(np.stack([part.weighted(weights) for part in self.parts], axis=1))

    def terms(self, observations: Ints) -> Floats:
        terms: Floats = np.mean([part.terms(observations) for part in self.parts], axis=0)
        return terms


@dataclass(frozen=True)
class Difference:
    """One figure less another, on the same queries."""

    first: Figure
    second: Figure

    def weighted(self, weights: Floats) -> Floats:
        return self.first.weighted(weights) - self.second.weighted(weights)

    def terms(self, observations: Ints) -> Floats:
        return self.first.terms(observations) - self.second.terms(observations)


def _jackknife(figure: Figure, observations: Ints) -> Floats:
    """Give pseudo-values in place of terms, leaving out one block of observations at a time."""
    blocks = np.unique(observations, return_inverse=True)[1] % _JACKKNIFE_BLOCKS
    count, whole = blocks.max() + 1, figure.weighted(np.ones((1, len(blocks))))
    without = np.concatenate([figure.weighted((blocks != n)[None] * 1.0) for n in range(count)])
    terms: Floats = whole - np.where(np.isnan(without), whole, without) * (1 - 1 / count)
    return terms


def _mean_of_defined(values: Array) -> Floats:
    return divide(np.nansum(values, axis=1), (~np.isnan(values)).sum(axis=1), np.nan)


def estimate(
    figures: Mapping[str, Figure], observations: Ints, seed: int = 0, rows: int = 0
) -> dict[str, Estimate]:
    """Compute figures with percentile bootstrap intervals, drawing whole observations.

    `rows` is how many the figures go through in each resample, where that is far more.

    >>> estimate({"top1": Mean(np.array([1.0, 1, 0, 1]))}, observations=np.array([0, 0, 1, 2]))
    {'top1': Estimate(value=0.75, low=0.0, high=1.0)}
    """
    draws: dict[str, list[Floats]] = {name: [] for name in figures}
    for weights in _resample(observations, seed, rows):
        for name, figure in figures.items():
            draws[name].append(figure.weighted(weights))
    estimates = {}
    for name, figure in figures.items():
        value = figure.weighted(np.ones((1, len(observations))))[0]
        drawn = np.concatenate(draws[name])
        drawn = drawn[~np.isnan(drawn)]
        tail = (1 - CONFIDENCE) / 2
        low, high = np.quantile(drawn, [tail, 1 - tail]) if len(drawn) else (value, value)
        if low == high and value in (0, 1) and not isinstance(figure, Difference):
            # All right or all wrong: resampling sees no doubt, so take the binomial bound.
            low = high = abs(1 - value - tail ** (1 / len(np.unique(observations))))
        # Rare species drop out of resamples, which can carry a macro average's draws past it.
        estimates[name] = Estimate(float(value), float(min(low, value)), float(max(high, value)))
    return estimates


def without_intervals(values: Mapping[str, float]) -> dict[str, Estimate]:
    """Give the figures of one recording, which says nothing of how the next will differ."""
    return {name: Estimate(value, np.nan, np.nan) for name, value in values.items()}


def _resample(observations: Ints, seed: int, work: int) -> Iterator[Floats]:
    """Yield matrices of how often each query is drawn, a row for each resample."""
    uniques, codes = np.unique(observations, return_inverse=True)
    count = len(uniques)
    # A large set's interval is narrow, so fewer resamples place its ends as precisely.
    resamples = int(np.clip(2_000_000 // max(count, work // 20), 200, 1000))
    step = max(1, _CELLS_AT_ONCE // len(codes))
    random = np.random.default_rng(seed)
    for start in range(0, resamples, step):
        rows = min(step, resamples - start)
        drawn = random.integers(count, size=(rows, count)) + count * np.arange(rows)[:, None]
        times = np.bincount(drawn.ravel(), minlength=rows * count).reshape(rows, count)
        yield times.astype(float).take(codes, axis=1)


def paired_p_value(differences: Floats, seed: int = 0) -> float:
    """Give the two-sided chance of a sum this large if each difference's sign were a coin toss.

    >>> paired_p_value(np.array([0.1, 0.2, 0.3]))  # 2 of the 8 ways to choose signs
    0.25
    """
    differences = differences[differences != 0]
    count = len(differences)
    seen = abs(differences.sum()) * (1 - 1e-9)  # equal sums must not differ by rounding
    if 2**count <= _SIGN_FLIPS:
        signs = (np.arange(2**count)[:, None] >> np.arange(count) & 1) * 2 - 1
        return float(np.mean(np.abs(signs @ differences) >= seen))
    random = np.random.default_rng(seed)
    batches = (random.integers(2, size=(100, count), dtype=bool) for _ in range(_SIGN_FLIPS // 100))
    sums = np.concatenate([2 * (flips @ differences) - differences.sum() for flips in batches])
    return float((np.count_nonzero(np.abs(sums) >= seen) + 1) / (_SIGN_FLIPS + 1))


def holm(p_values: Floats) -> Floats:
    """Correct p-values for their number, by Holm's method.

    >>> holm(np.array([0.04, 0.01, 0.03]))
    array([0.06, 0.03, 0.06])
    """
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)]

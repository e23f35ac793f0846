"""MaxEnt, which is a Poisson point process with a log-linear intensity."""

from dataclasses import dataclass

import numpy as np

from lifeclef.common.arrays import Floats, slices
from lifeclef.geo.methods.base import Method, Predictor, principal_axes
from lifeclef.geo.sites import Family, Sites
from lifeclef.geo.survey import Survey

_HINGES = (-1.0, 0.0, 1.0)  # in standard scores
_MOST_AXES = 200
_BACKGROUND = 10_000  # sites, as in MaxEnt
_SITES_AT_ONCE = 50_000
_ITERATIONS = 25
_LONGEST_STEP = 3.0  # in log intensity, at any site


def expand(sites: Sites) -> Floats:
    """Give MaxEnt's linear, quadratic and hinge features."""
    curved = sites.features_of(Family.POSITION, Family.NUMBER)
    hinges = [np.abs(curved - knot) / 2 for knot in _HINGES]
    return np.hstack([sites.of_any_year, curved**2 / 4, *hinges])


@dataclass(frozen=True)
class Intensities(Predictor):
    axes: Floats  # (expanded features, axes)
    slopes: Floats  # (axes, species)
    intercepts: Floats

    def rates(self, sites: Sites) -> Floats:
        logarithms = expand(sites) @ self.axes @ self.slopes + self.intercepts
        rates: Floats = np.exp(logarithms.clip(-30, 0))
        return rates


@dataclass(frozen=True)
class Maxent(Method):
    name = "maxent"
    predictor = Intensities

    # A ridge penalty, times the square root of the species' records, as MaxEnt scales its own.
    penalty: float = 1.0

    def fit(self, survey: Survey, seed: int) -> Intensities:
        background = expand(survey.at_most(_BACKGROUND, seed).sites)
        mean = background.mean(axis=0)
        axes = principal_axes(background - mean, _MOST_AXES)[0]
        parts = slices(len(survey), _SITES_AT_ONCE)
        sums = sum(
            survey.presence[rows].T @ ((expand(survey.sites[rows]) - mean) @ axes) for rows in parts
        )
        records = survey.frequencies * len(survey)
        slopes, log_means = maximise_entropy(
            (background - mean) @ axes,
            np.transpose(sums) / records,
            self.penalty / np.sqrt(records),
        )
        intercepts = np.log(survey.frequencies) - log_means - mean @ axes @ slopes
        return Intensities(axes, slopes, intercepts)


def maximise_entropy(background: Floats, means: Floats, ridges: Floats) -> tuple[Floats, Floats]:
    """For each species, maximise `means @ w - log mean exp(background @ w) - ridge * w @ w / 2`.

    Gives the w as columns, and each log mean. All species take conjugate-gradient steps together,
    each of its own length. The background's columns are uncorrelated, which makes that quick.
    """
    slopes, direction, last = np.zeros((3, *means.shape), np.float32)
    scores = np.zeros((len(background), means.shape[1]), np.float32)
    curvatures = background.var(axis=0)[:, None] + ridges
    for _ in range(_ITERATIONS):
        shares = np.exp((scores - scores.max(axis=0)).clip(-30))
        shares /= shares.sum(axis=0)
        gradient = means - background.T @ shares - ridges * slopes
        ascent = gradient / curvatures
        before = (last**2 / curvatures).sum(axis=0)
        memory = (ascent * (gradient - last)).sum(axis=0) / np.where(before > 1e-20, before, np.inf)
        direction, last = ascent + memory.clip(0) * direction, gradient
        change = background @ direction
        weighted = shares * change
        variance = np.einsum("ij,ij->j", weighted, change) - weighted.sum(axis=0) ** 2
        bend = variance.clip(0) + ridges * (direction**2).sum(axis=0) + 1e-20
        longest = _LONGEST_STEP / (change.max(axis=0) + 1e-9).clip(1e-9)
        length = ((gradient * direction).sum(axis=0) / bend).clip(-longest, longest)
        slopes += length * direction
        scores += length * change
    highest = scores.max(axis=0)
    return slopes, highest + np.log(np.exp(scores - highest).mean(axis=0))

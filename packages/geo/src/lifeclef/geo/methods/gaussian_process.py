"""A Gaussian process for every species' presence, with one learned kernel for all of them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from lifeclef.common.arrays import Floats, Ints, rows_by_label
from lifeclef.geo.methods.base import Method, Predictor, as_rates
from lifeclef.geo.methods.kernel import Kernel, invert, learn_kernel
from lifeclef.geo.sites import Sites
from lifeclef.geo.survey import Survey

_MOST_SITES = 60_000
_SITES_AT_ONCE = 2048


@dataclass(frozen=True)
class Kriging(Predictor):
    weights: Floats
    variances: Floats
    centres: Floats  # (centres, features)
    coefficients: Floats  # (centres, species)
    frequencies: Floats

    def rates(self, sites: Sites) -> Floats:
        return as_rates(self.frequencies + self.departures(sites), self.frequencies)

    def departures(self, sites: Sites) -> Floats:
        """Give how much more often than usual each species is expected."""
        kernel = Kernel(self.weights, self.variances)
        return np.vstack(
            [kernel(part, self.centres) @ self.coefficients for part in _parts(sites.features)]
        )


@dataclass(frozen=True)
class Solution:
    """A fit, and what it would have said of each centre without that centre's block."""

    kriging: Kriging
    centres: Survey
    sizes: Ints  # the sites in each centre
    inverse: Floats

    def held_out_departures(self) -> Floats:
        departures: Floats = self.centres.presence.toarray() - self.kriging.frequencies
        for rows in rows_by_label(self.centres.blocks):
            own = self.inverse[np.ix_(rows, rows)]
            departures[rows] -= np.linalg.solve(own, self.kriging.coefficients[rows])
        return departures


@dataclass(frozen=True)
class GaussianProcess(Method):
    name = "gp"
    predictor = Kriging

    steps: int = 150
    most_centres: int = 4000  # the cost is cubic; more sites are merged with those most alike

    def fit(self, survey: Survey, seed: int) -> Kriging:
        return self.solve(survey, seed).kriging

    def solve(self, survey: Survey, seed: int) -> Solution:
        frequencies, survey = survey.frequencies, survey.at_most(_MOST_SITES, seed)
        kernel = learn_kernel(survey, self.steps, seed)
        centres, sizes = _merge(survey, survey.at_most(self.most_centres, seed), kernel)
        features = centres.sites.features
        covariances = np.vstack([kernel(part, features) for part in _parts(features)])
        covariances[np.diag_indices(len(sizes))] += kernel.variances[-1] / sizes
        inverse = invert(covariances)
        coefficients = inverse @ centres.presence - np.outer(inverse.sum(axis=1), frequencies)
        kriging = Kriging(kernel.weights, kernel.variances, features, coefficients, frequencies)
        return Solution(kriging, centres, sizes, inverse)


def _merge(survey: Survey, seeds: Survey, kernel: Kernel) -> tuple[Survey, Ints]:
    """Average each seed's most similar sites, and count them."""
    if len(seeds) == len(survey):
        return survey, np.ones(len(survey), dtype=np.int64)
    features = survey.sites.features
    likest = [kernel(part, seeds.sites.features).argmax(axis=1) for part in _parts(features)]
    used, homes, sizes = np.unique(np.concatenate(likest), return_inverse=True, return_counts=True)
    means = csr_array((1 / sizes[homes], (homes, np.arange(len(homes)))), dtype=np.float32)
    seeds = seeds[used]
    merged = means @ features
    merged[:, 0] = seeds.sites.features[:, 0]  # a mean of dated and undated sites is no day
    sites = replace(seeds.sites, features=merged)
    return replace(seeds, sites=sites, presence=means @ survey.presence), sizes


def _parts(features: Floats) -> list[Floats]:
    return np.split(features, range(_SITES_AT_ONCE, len(features), _SITES_AT_ONCE))

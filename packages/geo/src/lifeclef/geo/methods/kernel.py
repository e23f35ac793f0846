"""How alike two sites are: a sum of exponential kernels, learned by the marginal likelihood."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from lifeclef.common.arrays import Floats, Ints, slices
from lifeclef.geo.sites import Family
from lifeclef.geo.survey import Survey

# Where the search starts: each term's weight on a day, the season, the position, and (shared out
# among their features) the numbers and the classes' shares. 0 stays 0.
_FIRST_WEIGHTS = np.array(
    [
        [0, 0.02, 8.0, 0.3, 0.5],  # the neighbourhood
        [0, 0.05, 0.7, 0.7, 0.5],  # the climate
        [0, 0.15, 0.5, 0.5, 2.5],  # the habitat
        [5, 0, 3.0, 0, 0],  # one campaign: its team, and what was in leaf or on the wing
    ]
)
_FIRST_VARIANCES = np.array([0.06, 0.15, 0.1, 0.02, 0.65])  # the last is the noise
_LEAST_NOISE = 0.02
_ROUNDING = 0.01  # of the kernel's peak, where its slope would magnify rounding errors
_ROWS_IN_CACHE = 128
_BATCH, _RATE = 400, 0.12
_LARGEST_IN_FLOAT32 = 1e3  # squared lengths; beyond it their differences lose too much


@dataclass(frozen=True)
class Kernel:
    weights: Floats  # (terms, features)
    variances: Floats  # of each term, then of the noise

    def __call__(self, these: Floats, those: Floats) -> Floats:
        """Give the covariances of two sets of sites. A row depends on no other row."""
        total = np.zeros((len(these), len(those)), np.float32)
        for weights, variance in zip(self.weights, self.variances[:-1], strict=True):
            used, peak = weights > 0, np.float32(np.log(variance))
            left, right = _factors(these[:, used] * weights[used], those[:, used] * weights[used])
            for rows in slices(len(these), _ROWS_IN_CACHE):
                term = _distances(left[rows], right)
                total[rows] += np.exp(np.subtract(peak, term, out=term), out=term)
        return total


def _factors(these: Floats, those: Floats) -> tuple[Floats, Floats]:
    """Give two matrices whose product holds the squared distances."""
    own, their = (np.einsum("ij,ij->i", rows, rows) for rows in (these, those))
    precision = np.float32 if their.max() < _LARGEST_IN_FLOAT32 else np.float64
    left: Floats = np.hstack(
        [these, own[:, None] + _ROUNDING, np.ones((len(own), 1))], dtype=precision
    )
    return left, np.vstack([-2 * those.T, np.ones(len(their)), their], dtype=precision)


def _distances(left: Floats, right: Floats) -> Floats:
    squares: Floats = (left @ right).astype(np.float32, copy=False)
    # Beyond this the kernel is 0, and denormal numbers are slow.
    return np.sqrt(squares.clip(_ROUNDING, 900, out=squares), out=squares)


def invert(covariances: Floats) -> Floats:
    """Invert a positive definite matrix, in its own precision."""
    factor = scipy.linalg.cholesky(covariances, lower=True, check_finite=False)
    lower = scipy.linalg.get_lapack_funcs("potri", [factor])(factor, lower=True, overwrite_c=True)[
        0
    ]
    inverse: Floats = lower + np.tril(lower, -1).T
    return inverse


def likelihood_gradient(
    kernel: Kernel, features: Floats, products: Floats
) -> tuple[Floats, Floats]:
    """Differentiate `log det K + trace(K^-1 products)` by the log weights and the log variances."""
    scaled = [features * weights for weights in kernel.weights]
    distances = [_distances(*_factors(rows, rows)) for rows in scaled]
    variances = kernel.variances.astype(np.float32)
    terms = [variance * np.exp(-d) for variance, d in zip(variances, distances, strict=False)]
    inverse = invert(sum(terms, variances[-1] * np.eye(len(features), dtype=np.float32)))
    misfit = inverse - inverse @ products @ inverse
    by_weight, by_variance = [], []
    for rows, distance, term in zip(scaled, distances, terms, strict=True):
        weighted = misfit * term
        by_variance.append(weighted.sum())
        pull = (weighted / distance).astype(float)
        by_weight.append(
            2 * (np.einsum("ij,ij->j", rows, pull @ rows) - pull.sum(axis=1) @ rows**2)
        )
    return np.array(by_weight), np.array([*by_variance, variances[-1] * misfit.trace()])


def learn_kernel(survey: Survey, steps: int, seed: int) -> Kernel:
    """Run Adam on batches of sites drawn around a random one, which hold near and far pairs."""
    random, families = np.random.default_rng(seed), survey.sites.families
    sharing = np.where(families >= Family.NUMBER, np.bincount(families)[families], 1)
    first = _FIRST_WEIGHTS[:, families] / np.sqrt(sharing)
    in_family = np.eye(len(Family))[families]
    spreads = survey.frequencies * (1 - survey.frequencies)
    # Each species is one more draw from the process, but rare ones weigh little.
    prior = 2 / (len(survey) * spreads.sum() ** 2 / (spreads**2).sum())
    # The logarithms of the changes: to each feature's weight, each family's, and each variance.
    changes = [np.zeros(shape) for shape in (first.shape, _FIRST_WEIGHTS.shape, len(first) + 1)]
    moments = [np.zeros((2, *change.shape)) for change in changes]

    def kernel() -> Kernel:
        variances = _FIRST_VARIANCES * np.exp(changes[2])
        variances[-1] += _LEAST_NOISE
        return Kernel(first * np.exp(changes[0] + changes[1][:, families]), variances)

    places = survey.sites.features_of(Family.POSITION)
    for step in range(1, steps + 1):
        away = np.linalg.norm(places - random.choice(places), axis=1)
        rows = np.argsort(away * random.exponential(size=len(away)))[:_BATCH]
        products = _products(survey, rows) / spreads.sum()
        by_weight, by_variance = likelihood_gradient(
            kernel(), survey.sites.features[rows], products
        )
        slopes = by_weight, by_weight @ in_family, by_variance
        rate = _RATE * min(1, 2 * (1 - (step - 1) / steps))
        for change, slope, (mean, square) in zip(changes, slopes, moments, strict=True):
            gradient = slope / len(rows) + 2 * prior * change
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            change -= rate * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-9)
    return kernel()


def _products(survey: Survey, rows: Ints) -> Floats:
    """Multiply the sites' centred rows of species, without filling them in."""
    presence, frequencies = survey.presence[rows], survey.frequencies
    usual = presence @ frequencies - frequencies @ frequencies / 2
    products: Floats = (presence @ presence.T).toarray() - usual - usual[:, None]
    return products

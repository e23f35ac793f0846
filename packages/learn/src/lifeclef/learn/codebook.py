"""Fisher vectors: how a record's local descriptors depart from a mixture of Gaussians."""

from dataclasses import dataclass, replace

import numpy as np

from lifeclef.common.arrays import Floats
from lifeclef.learn.vectors import principal_axes, signed_root, unit

_STEPS = 20  # of expectation-maximisation
_LEAST_VARIANCE = 0.01  # as a share of all the descriptors', so that no word collapses


@dataclass(frozen=True)
class Codebook:
    """Gaussians with diagonal covariances, on the descriptors' principal axes."""

    centre: Floats
    axes: Floats
    weights: Floats  # (words,)
    means: Floats  # (words, dimensions)
    variances: Floats

    def moments(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Give each word's share of the projected points, and of their sums and squares."""
        powers = np.hstack([points, points**2])
        logs = powers @ np.hstack([self.means / self.variances, -0.5 / self.variances]).T
        logs += np.log(self.weights) - 0.5 * (
            self.means**2 / self.variances + np.log(self.variances)
        ).sum(1)
        logs -= logs.max(axis=1, keepdims=True)
        shares = np.exp(np.maximum(logs, -30))  # the floor keeps slow denormal numbers out
        shares /= shares.sum(axis=1, keepdims=True)
        sums, squares = np.hsplit(shares.T @ powers, 2)
        return shares.sum(axis=0)[:, None], sums, squares

    def fisher_vector(self, descriptors: Floats) -> Floats:
        """Give a unit vector of 2 x words x dimensions; zero if there are no descriptors."""
        counts, sums, squares = self.moments((descriptors - self.centre) @ self.axes)
        by_mean = (sums - counts * self.means) / np.sqrt(self.variances)
        scatter = squares - 2 * self.means * sums + counts * self.means**2
        by_variance = (scatter / self.variances - counts) / 2**0.5
        gradient = np.hstack([by_mean, by_variance]) / np.sqrt(self.weights)[:, None]
        return unit(signed_root(gradient.ravel()))


def fit_codebook(descriptors: Floats, dimensions: int, words: int, seed: int) -> Codebook:
    """Fit the axes, then the mixture, on (descriptors, length) float32."""
    centre, axes, _ = principal_axes(descriptors, dimensions)
    points = (descriptors - centre) @ axes
    spread = points.var(axis=0) + 1e-6
    means = np.random.default_rng(seed).choice(points, words, replace=len(points) < words)
    weights = np.full(words, 1 / words, np.float32)
    book = Codebook(centre, axes, weights, means, np.full_like(means, spread.mean()))
    for _ in range(_STEPS):
        counts, sums, squares = book.moments(points)
        counts += 1e-6
        means = sums / counts
        variances = np.maximum(squares / counts - means**2, _LEAST_VARIANCE * spread)
        book = replace(book, weights=counts[:, 0] / counts.sum(), means=means, variances=variances)
    return book

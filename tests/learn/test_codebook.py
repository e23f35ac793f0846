import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from lifeclef.learn.codebook import fit_codebook
from lifeclef.learn.vectors import signed_root, unit

random = np.random.default_rng(0)
POINTS = np.float32(random.normal(size=(900, 3)) + 5 * np.eye(3).repeat(300, axis=0))


def log_likelihood(points, weights, means, variances):
    mixture = GaussianMixture(len(weights), covariance_type="diag")
    mixture.weights_, mixture.means_, mixture.precisions_cholesky_ = weights, means, variances**-0.5
    return mixture.score(points.astype(float))


def test_the_mixture_is_as_likely_as_scikit_learns():
    book = fit_codebook(POINTS, 3, 3, seed=0)
    points = (POINTS - book.centre) @ book.axes
    theirs = GaussianMixture(3, covariance_type="diag", random_state=0).fit(points).score(points)
    assert log_likelihood(points, book.weights, book.means, book.variances) > theirs - 0.01


def test_a_fisher_vector_is_the_scaled_gradient_of_the_likelihood():
    book, record = fit_codebook(POINTS, 3, 3, seed=0), POINTS[::40] * 0.8
    points, deviations = (record - book.centre) @ book.axes, np.sqrt(book.variances.astype(float))
    gradient = np.zeros((3, 2, 3))
    for index in np.ndindex(3, 2, 3):
        step = np.zeros((3, 2, 3))
        step[index] = 1e-5
        up, down = (
            log_likelihood(
                points,
                book.weights,
                book.means + s[:, 0] * deviations,
                (deviations * (1 + s[:, 1])) ** 2,
            )
            for s in (step, -step)
        )
        gradient[index] = (up - down) / np.sqrt(book.weights[index[0]] * (1 + index[1]))
    assert book.fisher_vector(record) == pytest.approx(
        unit(signed_root(gradient.ravel())), abs=1e-3
    )

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import PoissonRegressor

from lifeclef import geo
from lifeclef.common.evaluation import evaluate
from lifeclef.geo.methods import GaussianProcess, Mlp, Stack
from lifeclef.geo.methods.blend import choose_weights
from lifeclef.geo.methods.kernel import Kernel, likelihood_gradient
from lifeclef.geo.methods.maxent import maximise_entropy
from lifeclef.geo.methods.perceptrons import Training
from lifeclef.geo.survey import Survey, gather_visits
from lifeclef.learn.schedule import Schedule

BRIEF = Training(Schedule(epochs=0, least_steps=40, batch=64, rate=8e-3), width=64)


@pytest.fixture(scope="module")
def survey(country, geo_model):
    prepared, model = geo.prepare(country / "occurrences.csv"), geo.load(geo_model)
    visits, presence = gather_visits(prepared.points, model.species)
    return Survey(model.describer(visits), presence, visits.positions.blocks(40)[0])


def test_the_seed_decides_whatever_the_workers_and_the_rows_order(occurrences):
    def answers(rows, seed, workers):
        model = geo.train(rows, method=Mlp(BRIEF), seed=seed, workers=workers)
        return model.suitability(occurrences.head(20))

    first = answers(occurrences, 1, workers=1)
    pd.testing.assert_frame_equal(answers(occurrences[::-1], 1, workers=3), first, atol=1e-5)
    assert not answers(occurrences, 2, workers=1).equals(first)


def test_the_gaussian_process_is_scikit_learns(survey):
    kriging = GaussianProcess(steps=2).fit(survey[np.arange(300)], seed=0)
    features, kernel = survey.sites.features, Kernel(kriging.weights, kriging.variances)

    def covariances(these, those):
        pairs = (these[:, None] - those).astype(float)
        lengths = np.sqrt(pairs**2 @ kernel.weights.T**2 + 0.01)
        return np.exp(-lengths) @ kernel.variances[:-1]

    oracle = KernelRidge(alpha=kernel.variances[-1], kernel="precomputed")
    targets = survey.presence[:300].toarray() - kriging.frequencies
    oracle.fit(covariances(features[:300], features[:300]), targets)
    expected = oracle.predict(covariances(features[300:], features[:300]))
    assert kriging.departures(survey.sites[300:]) == pytest.approx(expected, abs=1e-4)


def test_the_stack_learns_from_answers_that_never_saw_their_block(survey):
    solution = GaussianProcess(steps=2).solve(survey, seed=0)
    held = survey.blocks == survey.blocks[0]
    kernel, rest = Kernel(solution.kriging.weights, solution.kriging.variances), survey[~held]
    others = rest.sites.features
    covariances = kernel(others, others) + kernel.variances[-1] * np.eye(len(rest))
    solved = np.linalg.solve(covariances, rest.presence.toarray() - survey.frequencies)
    expected = kernel(survey.sites.features[held], others) @ solved
    assert held.sum() > 1
    assert solution.held_out_departures()[held] == pytest.approx(expected, abs=1e-4)


def test_the_kernels_gradient_is_the_likelihoods():
    random = np.random.default_rng(0)
    features, targets, logs = (random.normal(size=size) for size in ((30, 3), (30, 4), 9))

    def loss(logs):
        squares = (features[:, None] - features) ** 2 @ np.exp(2 * logs[:6].reshape(2, 3)).T
        covariances = np.exp(logs[6:8] - np.sqrt(squares + 0.01)).sum(2) + np.exp(logs[8]) * np.eye(
            30
        )
        return (
            np.linalg.slogdet(covariances)[1]
            + (targets * np.linalg.solve(covariances, targets)).sum()
        )

    kernel = Kernel(np.exp(logs[:6].reshape(2, 3)), np.exp(logs[6:]))
    found = np.append(*likelihood_gradient(kernel, features, targets @ targets.T))
    assert found == pytest.approx(approx_fprime(logs, loss, 1e-6), rel=1e-3, abs=1e-3)


def test_maxent_is_a_poisson_regression():
    random = np.random.default_rng(0)
    features = random.normal(size=(400, 4)).astype(np.float32)
    counts = random.poisson(np.exp(features @ [[1, 0], [-0.5, 0], [0, 0.3], [0, 2]] - 2))
    ridges = np.array([0.05, 0.2])
    slopes, _ = maximise_entropy(features, features.T @ counts / counts.sum(axis=0), ridges)
    for found, own, ridge in zip(slopes.T, counts.T, ridges, strict=True):
        oracle = PoissonRegressor(alpha=ridge * own.mean(), tol=1e-8).fit(
            features.astype(float), own
        )
        assert found == pytest.approx(oracle.coef_, abs=1e-3)


@given(st.integers(0, 1000), st.integers(1, 5))
def test_a_blend_is_about_as_good_as_its_best_member_or_better(seed, members):
    random = np.random.default_rng(seed)
    errors = random.normal(size=(members, 40)) * random.uniform(0.1, 2, (members, 1))
    errors += random.normal(size=40)
    weights = choose_weights(errors @ errors.T)
    assert weights.sum() == pytest.approx(1)
    assert weights.min() >= 0
    assert ((weights @ errors) ** 2).sum() <= 1.01 * (errors**2).sum(axis=1).min()


def test_balance_lifts_the_rare_species(occurrences):
    is_kept = (occurrences["species"] != "Calida palustris") | (occurrences.index % 6 == 0)
    rare = occurrences[occurrences["species"] == "Calida palustris"]
    plain, balanced = (
        evaluate(geo.train(occurrences[is_kept], method=Mlp(BRIEF), balance=b).predict(rare), rare)
        for b in (0, 1)
    )
    assert balanced["mrr"] > plain["mrr"] + 0.1


def test_other_taxa_teach_the_network_and_are_never_answers(occurrences, country, survey):
    others = occurrences.assign(species="Bufo " + occurrences["species"].str.replace(" ", "-"))
    settings = {"rasters": country / "rasters", "method": Stack(GaussianProcess(steps=3), BRIEF)}
    model = geo.train(occurrences, other_taxa=pd.concat([others, occurrences]), **settings)
    assert set(model.species) == set(occurrences["species"])
    few, method = survey[np.arange(0, len(survey), 12)], Mlp(replace(BRIEF, other_weight=3))

    def error(lessons):
        return ((method.fit(lessons, 0).rates(survey.sites) - survey.presence) ** 2).mean()

    assert error(replace(few, others=survey)) < error(few)

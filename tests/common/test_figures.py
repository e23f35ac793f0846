import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from lifeclef.common.figures import Mean, estimate, paired_p_value


def interval(scores, observations):
    return estimate({"mean": Mean(scores)}, observations)["mean"]


def test_the_interval_agrees_with_scipy():
    scores = np.random.default_rng(0).random(200)
    theirs = stats.bootstrap((scores,), np.mean, method="percentile", rng=0).confidence_interval
    ours = interval(scores, np.arange(200))
    assert (ours.low, ours.high) == pytest.approx(theirs, abs=0.005)


def test_more_pictures_of_the_same_observations_do_not_narrow_the_interval():
    scores = np.random.default_rng(0).random(30)
    once, tenfold = (interval(scores.repeat(n), np.arange(30).repeat(n)) for n in (1, 10))
    assert (tenfold.low, tenfold.high) == pytest.approx((once.low, once.high))


def test_the_interval_covers_the_true_value_about_95_times_in_100():
    random = np.random.default_rng(0)
    found = [interval((random.random(80) < 0.6) * 1.0, np.arange(80)) for _ in range(200)]
    assert 0.9 <= np.mean([one.low <= 0.6 <= one.high for one in found]) <= 0.99


@pytest.mark.parametrize("right", [0, 10])
def test_a_perfect_score_still_has_doubt(right):
    found = interval(np.full(10, right / 10), np.arange(10))
    assert (found.low, found.high) == pytest.approx(stats.binomtest(right, 10).proportion_ci())


@given(st.integers(0, 1000))
def test_terms_add_up_to_their_figure(seed):
    random = np.random.default_rng(seed)
    figure = Mean(random.random(20), random.random(20), strata=random.integers(6, size=20))
    total = figure.terms(random.integers(8, size=20)).sum()
    assert total == pytest.approx(figure.weighted(np.ones((1, 20)))[0])


@pytest.mark.parametrize("count", [8, 40])
def test_the_paired_test_agrees_with_scipy(count):
    differences = np.random.default_rng(1).normal(0.2, 1, count)
    theirs = stats.permutation_test((differences,), np.sum, permutation_type="samples", rng=0)
    assert paired_p_value(differences) == pytest.approx(theirs.pvalue, abs=0.03)

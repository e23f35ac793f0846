import numpy as np
import pytest

from lifeclef.common.arrays import equal_shares
from lifeclef.learn.calibration import UNKNOWN_SHARE
from lifeclef.learn.calibration_fitting import Trial, fit_calibration, with_thresholds


def stream(count, seed, gap=2.0):
    random = np.random.default_rng(seed)
    labels = random.integers(8, size=count)
    return random.normal(size=(count, 8)) + gap * np.eye(8)[labels], labels


def calibrated(scores, labels, groups=None):
    groups = np.arange(len(labels)) if groups is None else groups
    trial = Trial.of(scores, labels, equal_shares(groups), scores[:0])
    calibration = fit_calibration(trial)
    return with_thresholds(calibration, trial, calibration.probabilities(trial.scores))


def test_it_finds_the_true_scale_of_gaussian_scores():
    # With unit noise and a gap of d, the exact posterior is softmax(d * scores).
    assert calibrated(*stream(3000, 0)).scale == pytest.approx(2, rel=0.1)


def test_probabilities_do_not_depend_on_the_scores_units():
    scores, labels = stream(200, 0)
    plain = calibrated(scores, labels).probabilities(scores)
    shifted = calibrated(scores * 50 - 7, labels).probabilities(scores * 50 - 7)
    assert shifted == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize("precision", [0.7, 0.9])
def test_accepted_answers_are_right_as_often_as_promised(precision):
    calibration = calibrated(*stream(1000, 0))
    scores, labels = stream(5000, 1)
    strangers = round(5000 * UNKNOWN_SHARE)
    scores[:strangers], labels[:strangers] = stream(strangers, 2, gap=0)[0], -1
    named = calibration.probabilities(scores)[:, :-1]
    accepted = calibration.accepts(named.max(axis=1), precision)
    assert (named.argmax(axis=1) == labels)[
        accepted
    ].mean() >= precision - 0.015  # two standard errors
    assert accepted.mean() > 0.15


def test_a_few_observations_promise_nothing_however_many_files_they_have():
    scores, labels = stream(100, 0, gap=20)
    sure = np.array([1.0])
    assert calibrated(scores, labels).accepts(sure, 0.9).all()
    assert not calibrated(scores, labels, np.arange(100) % 4).accepts(sure, 0.9).any()


def test_a_species_whose_answers_are_often_wrong_gets_a_stricter_threshold():
    scores, labels = stream(2000, 0, gap=5)
    labels[(labels == 0) & (np.arange(2000) % 4 == 0)] = 1  # a quarter of what looks like 0 is 1
    calibration = calibrated(scores, labels)
    sure, species = np.full(2, 0.95), np.array([0, 2])
    assert calibration.accepts(sure, 0.9).all()
    assert calibration.accepts(sure, 0.9, species).tolist() == [False, True]


def test_a_stated_share_multiplies_the_odds_of_none_by_bayes_rule():
    calibration, scores = calibrated(*stream(200, 0)), stream(5, 1)[0]
    none, usual, most = (calibration.probabilities(scores, share=s) for s in (0, 0.1, 0.75))
    odds = [p[:, -1] / (1 - p[:, -1]) for p in (usual, most)]
    assert odds[1] == pytest.approx(27 * odds[0])
    assert not none[:, -1].any()
    assert none.sum(axis=1) == pytest.approx(1)


def test_two_species_are_accepted_though_striking_one_out_leaves_a_single_score():
    labels = np.arange(100) % 2
    scores = np.random.default_rng(0).normal(size=(100, 2)) + 8 * np.eye(2)[labels]
    calibration = calibrated(scores, labels)
    best = calibration.probabilities(scores)[:, :-1].max(axis=1)
    assert calibration.accepts(best, 0.9, labels).mean() > 0.9

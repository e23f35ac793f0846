import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from lifeclef.common import metrics
from lifeclef.common.errors import LifeclefError
from lifeclef.common.rankings import Rankings
from lifeclef.common.runs import run_from_scores

seeds = st.integers(0, 10_000)


def problem(seed, *, ties):
    random = np.random.default_rng(seed)
    species = random.integers(3, 7)
    labels = np.concatenate(
        [np.arange(species), random.integers(species, size=random.integers(20))]
    )
    scores = random.random((len(labels), species))
    return (scores.round(1) if ties else scores), labels, np.eye(species, dtype=bool)[labels]


@given(seeds, st.integers(1, 2))
def test_top_k_agrees_with_scikit_learn(seed, k):
    scores, labels, _ = problem(seed, ties=False)
    hits = metrics.top_k_hits(metrics.true_ranks(scores, labels), k)
    assert hits.mean() == pytest.approx(sk.top_k_accuracy_score(labels, scores, k=k))


@given(seeds, st.booleans())
def test_mrr_agrees_with_scikit_learn_even_in_ties(seed, ties):
    scores, labels, marks = problem(seed, ties=ties)
    mrr = metrics.reciprocal_ranks(metrics.true_ranks(scores, labels)).mean()
    assert mrr == pytest.approx(sk.label_ranking_average_precision_score(marks, scores))


@given(seeds, st.booleans())
def test_average_precision_agrees_with_scikit_learn_and_is_no_higher_in_ties(seed, ties):
    scores, _, marks = problem(seed, ties=ties)
    ours = metrics.average_precisions(scores.T, marks.T)
    theirs = sk.average_precision_score(marks, scores, average=None)
    assert (ours <= theirs + 1e-12).all() if ties else ours == pytest.approx(theirs)


@given(seeds, st.booleans())
def test_roc_auc_agrees_with_scikit_learn(seed, ties):
    scores, labels, marks = problem(seed, ties=ties)
    expected = sk.roc_auc_score(marks, scores, average=None)
    assert metrics.roc_aucs(scores, labels) == pytest.approx(expected)


@given(seeds)
def test_weighted_roc_auc_agrees_with_scikit_learn(seed):
    scores, labels, marks = problem(seed, ties=True)
    weights = np.random.default_rng(seed).integers(1, 4, len(labels)).astype(float)
    expected = sk.roc_auc_score(marks, scores, average=None, sample_weight=weights)
    assert Rankings.of_rows(scores.T, marks.T).roc_aucs(weights) == pytest.approx(expected)


@given(seeds)
def test_f1_agrees_with_scikit_learn(seed):
    predicted, present = np.random.default_rng(seed).random((2, 9, 5)) > 0.6
    expected = sk.f1_score(present, predicted, average="samples", zero_division=0)
    assert metrics.f1_scores(predicted, present).mean() == pytest.approx(expected)


@given(seeds)
def test_macro_top1_is_balanced_accuracy(seed):
    scores, labels, _ = problem(seed, ties=False)
    macro = metrics.nested_mean(metrics.top_k_hits(metrics.true_ranks(scores, labels)), labels)
    assert macro == pytest.approx(sk.balanced_accuracy_score(labels, scores.argmax(axis=1)))


@given(seeds)
def test_a_nested_mean_is_a_mean_of_means(seed):
    values = np.random.default_rng(seed).integers(4, size=(25, 3))
    rows = pd.DataFrame(values, columns=["score", "author", "plant"])
    expected = rows.groupby(["author", "plant"])["score"].mean().groupby("author").mean().mean()
    assert metrics.nested_mean(*values.T) == pytest.approx(expected)


def test_constant_scores_earn_the_last_rank():
    assert metrics.true_ranks(np.ones((2, 4)), [0, 3]).tolist() == [4, 4]
    assert metrics.average_precisions(np.ones((1, 4)), [[1, 1, 0, 0]]) == pytest.approx([5 / 12])


def test_a_data_frame_takes_names_and_gaps():
    scores = pd.DataFrame({"x": [0.2, np.nan, 0.5], "y": [0.8, 0.1, 0.5]})
    assert metrics.true_ranks(scores, ["x", "x", "new"]).tolist() == [2, 0, 0]


def test_two_data_frames_are_aligned_by_their_names():
    scores = pd.DataFrame([[0.9, 0.1], [0.2, 0.8]], columns=["oak", "ash"])
    present = pd.get_dummies(pd.Series(["oak", "ash"]))
    assert metrics.average_precisions(scores, present).tolist() == [1, 1]
    assert metrics.f1_scores(scores > 0.5, present).tolist() == [1, 1]
    with pytest.raises(LifeclefError, match="marked by 0 and 1"):
        metrics.f1_scores(scores, present)


@pytest.mark.parametrize(
    ("scores", "labels"),
    [([0.1, 0.9], [1]), ([[0.1, 0.9]], [0, 1]), ([[0.1, 0.9]], ["x"]), ([[0.1, 0.9]], [2])],
)
def test_inputs_that_do_not_fit_are_refused(scores, labels):
    with pytest.raises(LifeclefError):
        metrics.true_ranks(scores, labels)


def test_scoring_imports_no_heavy_library():
    code = "import sys, lifeclef.common.{metrics}; print(*sys.modules)"
    for module in ("metrics", "splits", "runs"):
        loaded = subprocess.check_output([sys.executable, "-c", code.format(metrics=module)])
        assert not {b"torch", b"scipy", b"sklearn"} & set(loaded.split())


@given(seeds, st.integers(1, 12))
def test_a_short_list_is_the_beginning_of_the_whole_one(seed, top):
    scores = np.random.default_rng(seed).random((4, 20)).round(1)
    run = run_from_scores(list("abcd"), list(map(str, range(20))), scores, top)
    expected = np.argsort(-scores, kind="stable")[:, :top].ravel()
    assert run["species"].astype(int).tolist() == expected.tolist()

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from lifeclef.learn import head_fitting
from lifeclef.learn.head_fitting import choose_settings, fit_head


def blobs(sizes, seed, spread=1.0):
    labels = np.repeat(range(len(sizes)), sizes)
    noise = np.random.default_rng(seed).normal(size=(len(labels), 12)) * spread
    return (noise + 2.5 * np.eye(12)[labels]).astype(np.float32), labels


def fitted(vectors, labels):
    head = fit_head(vectors, labels, np.arange(len(labels)), seed=0)
    return head, lambda queries: head.score(queries, head.embed(queries))


def test_it_is_scikit_learns_kernel_ridge_with_balanced_weights():
    (vectors, labels), (queries, _) = blobs([20, 8, 4], 0), blobs([3, 3, 3], 1)
    settings = choose_settings(vectors, labels, np.arange(len(labels)), seed=0)
    head, score = fitted(vectors, labels)
    weights = 1 / np.bincount(labels)[labels]
    theirs = KernelRidge(settings.penalty * head.sharpness, kernel="rbf", gamma=head.sharpness / 2)
    theirs.fit(head.embed(vectors), settings.gain * np.eye(3)[labels], weights / weights.mean())
    assert score(queries) == pytest.approx(theirs.predict(head.embed(queries)), abs=1e-3)


def test_scores_have_one_scale_whichever_settings_win(monkeypatch):
    (vectors, labels), (queries, _) = blobs([30] * 3, 0), blobs([30] * 3, 1)
    spreads = []
    for margin in (1, -1):  # the default always wins, and then never
        monkeypatch.setattr(head_fitting, "_LEAST_GAIN", margin)
        monkeypatch.setattr(head_fitting, "_WHITENED", head_fitting.Settings(0.5, 1.0, 100))
        monkeypatch.setattr(head_fitting, "PENALTIES", (0.1, 100))
        spreads.append(fitted(vectors, labels)[1](queries).std(axis=1).mean())
    assert spreads[0] == pytest.approx(spreads[1], rel=0.25)


def test_a_rare_species_is_not_drowned():
    _, score = fitted(*blobs([300, 300, 8], 0))
    queries, labels = blobs([200] * 3, 1)
    recalls = np.bincount(labels, score(queries).argmax(axis=1) == labels) / 200
    assert recalls[2] > 0.65


def test_whitening_is_chosen_where_it_helps():
    vectors, labels = blobs([15] * 4, 0, spread=np.repeat([0.5, 15], 6))
    assert choose_settings(vectors, labels, np.arange(60), seed=0).whitening > 0


def test_a_large_set_is_condensed_at_little_cost(monkeypatch):
    (vectors, labels), (queries, truth) = blobs([300, 200, 5], 0), blobs([100] * 3, 1)
    whole = (fitted(vectors, labels)[1](queries).argmax(axis=1) == truth).mean()
    monkeypatch.setattr(head_fitting, "_MOST_PROTOTYPES", 45)
    head, score = fitted(vectors, labels)
    assert len(head.prototypes) == 45
    assert (score(queries).argmax(axis=1) == truth).mean() > whole - 0.05

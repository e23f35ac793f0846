import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from lifeclef.common import metrics
from lifeclef.common.comparison import compare
from lifeclef.common.evaluation import evaluate
from lifeclef.common.runs import run_from_scores


@pytest.fixture
def stream():
    """Sixty queries, half of them of a species that the model lacks."""
    random = np.random.default_rng(0)
    labels = np.resize([0, 1, 2, 3, 3, 3], 60)
    scores = random.dirichlet(np.ones(4), 60) + 0.4 * np.eye(4)[labels]
    scores /= 1.4
    queries = [f"q{n}" for n in range(60)]
    run = run_from_scores(queries, list("abc"), scores[:, :3])
    run["unknown"] = np.repeat(scores[:, 3], 3)
    run["accepted"] = (run["rank"] == 1) & (run["probability"] > 0.4)
    truth = pd.DataFrame({"query": queries, "species": np.array(list("abcz"))[labels]})
    return run, truth, scores, labels


def test_the_figures_agree_with_scikit_learn(stream):
    run, truth, scores, labels = stream
    best, right = scores[:, :3].max(axis=1), scores[:, :3].argmax(axis=1) == labels
    accuracy, confidence = calibration_curve(right, best, n_bins=10)
    sizes = np.histogram(best, np.linspace(0, 1, 11))[0]
    is_true = labels[:, None] == np.arange(3)
    expected = {
        "calibration_error": np.average(abs(accuracy - confidence), weights=sizes[sizes > 0]),
        "unknown_auroc": sk.roc_auc_score(labels == 3, scores[:, 3]),
        "accepted_precision": right[best > 0.4].mean(),
        "coverage": (best > 0.4).mean(),
        "known_coverage": (best > 0.4)[labels < 3].mean(),
        "novelty": 0.5,
        "map_open": sk.average_precision_score(is_true, scores[:, :3]),
        "map_closed": sk.average_precision_score(is_true[labels < 3], scores[labels < 3, :3]),
    }
    ours = evaluate(run, truth)
    assert {name: ours[name] for name in expected} == pytest.approx(expected)
    assert metrics.calibration_error(best, right) == pytest.approx(ours["calibration_error"])
    assert metrics.unknown_auroc(scores[:, 3], labels == 3) == pytest.approx(ours["unknown_auroc"])
    precisions = sk.precision_recall_curve(right, best)[0][-2::-1]
    assert metrics.precision_by_coverage(best, right)["precision"].tolist() == list(precisions)
    assert ours.tables["precision_by_coverage"]["precision"].tolist() == list(precisions[5::6])


def test_the_novelty_curve_runs_from_closed_through_the_stream_as_it_is(stream):
    run, truth, scores, labels = stream
    ours = evaluate(run, truth)
    curve = ours.tables["map_by_novelty"].set_index("novelty")["map_open"]
    assert (curve[0], curve[0.5]) == pytest.approx((ours["map_closed"], ours["map_open"]))
    assert curve.is_monotonic_decreasing
    direct = metrics.map_by_novelty(scores[:, :3], np.where(labels == 3, -1, labels))
    assert direct["map_open"].tolist() == pytest.approx(curve.tolist())


def test_each_figure_needs_its_columns_or_its_unknowns(stream):
    run, truth, scores, labels = stream
    closed = evaluate(run, truth[labels < 3]).figures
    assert {"calibration_error", "accepted_precision"} <= closed.keys()
    assert "unknown_auroc" not in closed
    plain = run.drop(columns=["unknown", "accepted"])
    doubt = sk.roc_auc_score(labels == 3, -scores[:, :3].max(axis=1))
    assert evaluate(plain, truth)["unknown_auroc"] == pytest.approx(doubt)
    short = plain[plain["rank"] == 1]  # "z" may only have been cut off
    assert "unknown_auroc" not in evaluate(short, truth).figures
    assert evaluate(short, truth, classes=list("abc"))["unknown_auroc"] == pytest.approx(doubt)
    assert "calibration_error" not in evaluate(plain.drop(columns="probability"), truth).figures


def test_leaving_queries_unanswered_never_helps(stream):
    run, truth, _, labels = stream
    answered = run[run["query"].isin(truth["query"][labels < 3])]
    assert evaluate(answered, truth)["unknown_auroc"] == 0
    assert evaluate(run.assign(accepted=False), truth).to_dict()["accepted_precision"] is None


def test_runs_are_compared_by_their_trust_figures(stream):
    run, truth, *_ = stream
    runs = {"backwards": run.assign(unknown=1 - run["unknown"]), "sound": run}
    board = compare(runs, truth, figure="unknown_auroc")
    assert (board["run"][0], board["p"][1] < 0.001) == ("sound", True)
    runs["backwards"] = run.assign(probability=run["probability"] / 100)
    assert compare(runs, truth, figure="calibration_error")["run"][0] == "sound"

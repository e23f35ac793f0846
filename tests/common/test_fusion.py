import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lifeclef.common.errors import LifeclefError
from lifeclef.common.evaluation import evaluate
from lifeclef.common.fusion import fuse
from lifeclef.common.runs import run_from_scores

QUERIES, SPECIES = ["a.jpg", "b.jpg", "c.jpg"], ["w", "x", "y", "z"]
DATA = pd.DataFrame({"path": QUERIES, "observation": ["o", "o", ""]})


def matrix(run):
    return run.pivot(index="query", columns="species", values="probability")[SPECIES].to_numpy()


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_the_rules_are_their_formulas(seed):
    scores = np.random.default_rng(seed).dirichlet(np.ones(4), size=(3, 3))
    runs = [run_from_scores(QUERIES, SPECIES, one) for one in scores]
    points = scores.argsort().argsort() + 1
    for rule, raw in ("mean", scores.sum(0)), ("product", scores.prod(0)), ("rank", points.sum(0)):
        assert matrix(fuse(runs, rule)) == pytest.approx(raw / raw.sum(axis=1, keepdims=True))


def test_pictures_pool_to_observations_and_back():
    scores = np.array([[0.6, 0.4, 0, 0], [0, 0.8, 0.2, 0], [0, 0, 0, 1]])
    run, pooled = run_from_scores(QUERIES, SPECIES, scores), [0.3, 0.6, 0.1, 0]
    per_observation = fuse(run, per="observation", data=DATA)
    assert per_observation["query"].unique().tolist() == ["o", "c.jpg"]
    assert matrix(per_observation) == pytest.approx(np.array([pooled, scores[2]]))
    assert matrix(fuse(run, spread=True, data=DATA)) == pytest.approx(
        np.array([pooled, pooled, scores[2]])
    )
    assert matrix(fuse(per_observation, spread=True, data=DATA))[1] == pytest.approx(pooled)


@pytest.mark.parametrize("rule", ["mean", "product", "rank"])
def test_species_and_unknown_still_sum_to_one(rule):
    one = run_from_scores(["a"], ["x", "y"], np.array([[0.5, 0.3]])).assign(unknown=0.2)
    other = run_from_scores(["a"], ["X", "y"], np.array([[0.1, 0.3]])).assign(unknown=0.6)
    fused = fuse([one, other], rule)
    assert (len(fused), fused["probability"].sum(), fused["unknown"][0]) == pytest.approx(
        (2, 0.6, 0.4)
    )


def test_a_short_list_does_not_veto_a_species_in_a_product():
    sure = run_from_scores(["a"], ["x", "y"], np.array([[0.99, 0.001]]))
    unsure = run_from_scores(["a"], ["y"], np.array([[0.3]]))
    assert fuse([sure, unsure], "product")["species"][0] == "x"


def test_runs_fuse_across_paths_and_keep_their_ids():
    one = pd.DataFrame(
        {"query": ["t/a.jpg"], "species": "x", "probability": 0.2, "class_id": "007"}
    )
    other = pd.DataFrame({"query": ["a.jpg", "b.jpg"], "species": "007", "probability": 0.6})
    fused = fuse([one, other])
    assert fused[["query", "probability", "class_id"]].to_numpy().tolist() == [
        ["t/a.jpg", 0.4, "007"],
        ["b.jpg", 0.6, "007"],
    ]


def test_fusion_does_not_break_ties_in_favour_of_anyone():
    flat = pd.DataFrame({"query": "a", "species": SPECIES, "probability": 0.25})
    assert (
        evaluate(fuse([flat, flat]), pd.DataFrame({"query": ["a"], "species": "w"})).score == 0.25
    )


def test_what_cannot_be_fused_says_why():
    run = pd.DataFrame({"query": ["a"], "species": "x", "probability": 0.5})
    with pytest.raises(LifeclefError, match="Fuse it by rank"):
        fuse([run, run.assign(probability=7)])
    with pytest.raises(LifeclefError, match="Fuse it by rank"):
        fuse([run, run.drop(columns="probability").assign(rank=1)])
    with pytest.raises(LifeclefError, match="shares no query"):
        fuse([run, run.assign(query="b")])
    with pytest.raises(LifeclefError, match="No observation ids"):
        fuse(run.assign(observation="NA"), per="observation")

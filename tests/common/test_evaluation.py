import io

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from lifeclef.common.comparison import compare
from lifeclef.common.errors import LifeclefError
from lifeclef.common.evaluation import evaluate
from lifeclef.common.runs import run_from_scores


def table(*lines):
    return pd.read_csv(io.StringIO("\n".join(lines)), dtype=str, keep_default_na=False)


def ranked(**answers):
    rows = [(q, n + 1, s) for q, names in answers.items() for n, s in enumerate(names)]
    return pd.DataFrame(rows, columns=["query", "rank", "species"])


@settings(max_examples=25)
@given(st.integers(0, 10_000))
def test_scores_agree_with_trec_eval_and_scikit_learn(seed):
    random = np.random.default_rng(seed)
    species, queries = [f"s{n}" for n in range(8)], [f"q{n}" for n in range(12)]
    present = {q: random.permutation(species)[: random.integers(1, 4)].tolist() for q in queries}
    run = run_from_scores(queries[:-2], species, random.random((10, 8)), random.integers(2, 9))
    truth = pd.DataFrame(
        [(query, names[0], ";".join(names[1:])) for query, names in present.items()],
        columns=["query", "species", "background_species"],
    )
    shuffled = run.drop(columns="rank").sample(frac=1, random_state=seed)
    ours = evaluate(shuffled, truth, "birdclef2014")

    listed = {
        q: dict(rows[["species", "probability"]].to_numpy()) for q, rows in run.groupby("query")
    }
    for figure, measure, depth in [
        ("map", "map", None),
        ("map_main", "map", 1),
        ("mrr", "recip_rank", 1),
        ("top1", "success_1", 1),
        ("top5", "success_5", 1),
    ]:
        qrels = {query: dict.fromkeys(names[:depth], 1) for query, names in present.items()}
        theirs = pytrec_eval.RelevanceEvaluator(qrels, {measure}).evaluate(listed)
        assert ours[figure] == pytest.approx(sum(one[measure] for one in theirs.values()) / 12)
    for name, auc in ours.auc_per_species.items():
        scores = [listed.get(query, {}).get(name, -1) for query in queries]
        assert auc == pytest.approx(roc_auc_score(truth["species"] == name, scores))


def test_a_missing_query_scores_zero_and_is_counted():
    result = evaluate(ranked(a="x"), table("query,species", "a,x", "b,x"))
    assert (result.queries, result.missing, result.score) == (2, 1, 0.5)
    assert result.per_query["rank"].tolist() == [1, 0]


@pytest.mark.parametrize("column", ["rank", "probability"])
@pytest.mark.parametrize("order", ["xyz", "zyx"])
def test_ties_never_favour_the_right_answer(column, order):
    run = pd.DataFrame({"query": "a", "species": list(order), column: 1})
    result = evaluate(run, table("query,species,background_species", "a,x,y"))
    assert (result["mrr"], result["map"]) == pytest.approx((1 / 3, (1 / 2 + 2 / 3) / 2))


def test_dropping_rows_from_a_run_does_not_lift_the_rest():
    assert (
        evaluate(table("query,rank,species", "a,4,x"), table("query,species", "a,x")).score == 0.25
    )


def test_ids_stay_text():
    with pytest.raises(LifeclefError, match="the run has '7' and the data has '007'"):
        evaluate(ranked(**{"7": "x"}), table("query,species", "007,x"))
    assert evaluate(ranked(a=["7"]), table("query,species", "a,007")).never_named == {"007": ["7"]}


def test_names_match_whatever_their_spelling():
    run = ranked(a=["Quercus_Ilex"], b=["Pica pica", "quercus ilex l.", "Quercus ilex"])
    assert (
        evaluate(run, table("query,species", "a,Quercus ilex L.", "b,Quercus ilex")).score == 0.75
    )


def test_a_species_never_named_is_reported_and_synonyms_mend_it(write, caplog):
    run, truth = ranked(a=["Chaetodon Lununatus"]), table("query,species", "a,Chaetodon lunulatus")
    assert evaluate(run, truth).score == 0
    assert "Chaetodon lunulatus (it has Chaetodon Lununatus)" in caplog.text
    names = write("names.csv", "old;new\nchaetodon lununatus;Chaetodon lunulatus\n")
    assert evaluate(run, truth, names=names).score == 1


@pytest.mark.parametrize("ids", [("NA", "NA"), ("1", "1"), ("1", "2")])
def test_class_ids_never_make_two_species_one(ids):
    run = table("query,rank,species,class_id", f"a,1,y,{ids[0]}", f"b,1,x,{ids[1]}")
    assert evaluate(run, table("query,species,class_id", "a,x,1", "b,y,2")).score == 0


def test_synonyms_that_are_no_value_join_nothing(write):
    names = write("names.csv", "name,accepted,source\nx,NA,GBIF\ny,NA,GBIF\n")
    assert evaluate(ranked(a="y"), table("query,species", "a,x"), names=names).score == 0


def test_file_names_do_not_override_paths_that_match():
    run = ranked(**{"A/1.jpg": "x", "B/2.jpg": "x"})
    assert evaluate(run, table("path,species", "A/1.jpg,x", "A/2.jpg,x")).missing == 1


TRUTH = table("path,species,observation", "x/1.wav,x,o1", "x/2.wav,x,o1", "y/3.wav,y,")


@pytest.mark.parametrize(
    ("queries", "count"),
    [
        (["x/1.wav", "x/2.wav", "y/3.wav"], 3),
        (["x\\1.wav", "./x/2.wav", "y\\3.wav"], 3),
        (["test/x/1.wav", "test/x/2.wav", "test/y/3.wav"], 3),
        (["1", "2", "3"], 3),
        (["o1", "y/3.wav"], 2),
    ],
)
def test_queries_match_by_path_observation_or_name(queries, count):
    result = evaluate(ranked(**dict.fromkeys(queries[:-1], "x"), **{queries[-1]: "y"}), TRUTH)
    assert (result.queries, result.score) == (count, 1)


def test_a_file_name_that_is_not_unique_is_an_error():
    with pytest.raises(LifeclefError, match=r"'a\.wav' is not unique"):
        evaluate(ranked(**{"a.wav": "x"}), table("path,species", "x/a.wav,x", "y/a.wav,y"))


@pytest.mark.parametrize(
    ("run", "truth", "message"),
    [
        (ranked(a="xx"), ["a,x"], "row 2: species is x, which its query already lists"),
        (table("query,species,probability", "a,x,nan"), ["a,x"], "nan, which is not a number"),
        (table("query,species,rank", "a,x,0.7"), ["a,x"], "rank is 0.7"),
        (table("query,species,rank", "a,x,1", "b,x,0"), ["a,x"], "row 2: rank is 0"),
        (ranked(a="x"), ["a,x", "a,y"], "gives 'a' two species"),
        (ranked(a="x"), ["a,"], "names no species"),
    ],
)
def test_bad_input_is_refused(run, truth, message):
    with pytest.raises(LifeclefError, match=message):
        evaluate(run, table("query,species", *truth))


def test_any_column_breaks_the_scores_down():
    truth = table("query,species,Site,recordist", "a,x,n,Ann", "b,y,n,Bo", "c,y,,Bo")
    run = ranked(a="xy", b="xy", c="x")
    for column, expected in (
        ("site", {"n": 0.75, "(none)": 0}),
        ("recordist", {"Ann": 1, "Bo": 0.25}),
    ):
        assert {k: s.score for k, s in evaluate(run, truth, by=column).by.items()} == expected
    with pytest.raises(LifeclefError, match="no column 'moon'"):
        evaluate(run, truth, by="moon")


def test_the_leaderboard_tells_a_real_gap_from_luck():
    queries = [f"q{n}" for n in range(40)]
    truth = pd.DataFrame({"query": queries, "species": "x"})
    runs = {
        name: ranked(**{query: "xy" if n < right else "yx" for n, query in enumerate(queries)})
        for name, right in (("poor", 10), ("best", 30), ("close", 28))
    }
    board = compare(runs, truth, figure="top1").set_index("run")
    assert board["score"].to_dict() == {"best": 0.75, "close": 0.7, "poor": 0.25}
    assert board["p"]["close"] == board["p_next"]["best"] == 0.5
    assert board["p"]["poor"] < 0.001
    assert board["gap_low"]["poor"] < -0.5 < board["gap_high"]["poor"] < 0


def test_repeats_of_one_observation_are_no_evidence_of_a_gap():
    queries = [f"q{n}" for n in range(40)]
    truth = pd.DataFrame({"query": queries, "species": "x", "observation": ["a", "b"] * 20})
    runs = {order: ranked(**dict.fromkeys(queries, order)) for order in ("xy", "yx")}
    assert compare(runs, truth)["p"].iloc[1] == 0.5


def test_the_occurrences_of_one_plot_are_one_observation():
    truth = pd.DataFrame({"id": list("abcde"), "species": "x", "lat": [1, 1, 2, None, None]})
    run = pd.DataFrame({"query": list("abcde"), "species": "x", "rank": 1})
    assert evaluate(run, truth.assign(lon=3)).observations == 4

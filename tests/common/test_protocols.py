import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from lifeclef.common.comparison import compare
from lifeclef.common.errors import LifeclefError
from lifeclef.common.evaluation import evaluate
from lifeclef.common.official import export, validate
from lifeclef.common.protocols import PROTOCOLS
from lifeclef.common.runs import run_from_scores

PICTURES = """path,species,observation,author,type,view
1.jpg,Acer campestre,p1,Ann,Sheet,Leaf
2.jpg,Acer campestre,p1,Ann,Sheet,Leaf
3.jpg,Platanus x hispanica,p2,Ann,Sheet,Leaf
4.jpg,Acer campestre,p3,Bo,Sheet,Leaf
5.jpg,Acer campestre,p3,Bo,Natural,Fruit
"""
SPACED_RUN = """1.jpg Acer campestre 1 0.9
2.jpg Platanus x hispanica 1 0.6
2.jpg Acer campestre 2 0.4
3.jpg Platanus x hispanica 1 0.8
4.jpg Platanus x hispanica 1 0.7
4.jpg Acer campestre 2 0.3
5.jpg Acer campestre 1 1
"""


@pytest.fixture
def score(write):
    def score(run, truth, protocol, **options):
        return evaluate(write("run.txt", run), write("truth.csv", truth), protocol, **options)

    return score


def test_imageclef_averages_pictures_then_plants_then_authors(score):
    result = score(SPACED_RUN, PICTURES, "imageclef2011")
    assert (result["Sheet"], result["Natural"]) == pytest.approx((((0.5 + 1) / 2 + 0) / 2, 1))
    result = score(SPACED_RUN, PICTURES, "imageclef2013")
    sheet = ((0.75 + 1) / 2 + 0.5) / 2
    assert (result["Sheet/Leaf"], result["Natural/Fruit"]) == pytest.approx((sheet, 1))
    assert result.score == pytest.approx((sheet + 1) / 2)


def test_plantclef2014_averages_observations_then_authors(score):
    run = "p1;Acer campestre;1;9\np2;Acer campestre;1;9\np2;Platanus x hispanica;2;3\n"
    result = score(run, PICTURES, "plantclef2014")
    assert (result.queries, result.score) == (3, pytest.approx(((1 + 0.5) / 2 + 0) / 2))


def test_files_are_pooled_where_the_queries_are_observations(score):
    run = "query,species,probability\n1.jpg,Acer campestre,0.9\n1.jpg,z,0.1\n2.jpg,z,0.6\n"
    assert score(run, PICTURES, "plantclef2017").per_query["rank"].tolist() == [1, 0, 0]


def test_observations_are_spread_where_the_queries_are_pictures(score):
    result = score("query,rank,species\np3,1,Acer campestre\n", PICTURES, "imageclef2011")
    assert result.per_query["rank"].tolist() == [0, 0, 0, 1, 1]


def test_plantclef2016_ranks_the_pictures_for_each_species(score):
    run = "d;1;0.95\na;1;0.9\nb;1;0.5\nb;2;0.4\nc;1;0.3\n"
    truth = "a;1\nb;2\nc;1\nd;\ne;3\n"
    result = score(run, truth, "plantclef2016", invasive=["1"])
    first_open, first_closed = (1 / 2 + 2 / 4) / 2, (1 + 2 / 3) / 2
    assert result["map_open"] == pytest.approx((first_open + 1) / 2)
    assert result["map_open_invasive"] == pytest.approx(first_open)
    assert result["map_closed"] == pytest.approx((first_closed + 1) / 2)
    with_hard_class = score(run, truth, "plantclef2016", classes=["1", "2", "3"])
    assert with_hard_class.score == pytest.approx((first_open + 1 + 0) / 3)


def test_plantclef2016_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    queries, labels, scores = (
        list(map(str, range(50))),
        random.integers(6, size=50),
        random.random((50, 4)),
    )
    truth = pd.DataFrame({"query": queries, "species": labels})
    result = evaluate(run_from_scores(queries, list("0123"), scores), truth, "plantclef2016")
    marks, known = np.eye(6)[labels][:, :4], labels < 4
    assert result["map_open"] == pytest.approx(average_precision_score(marks, scores))
    assert result["map_closed"] == pytest.approx(
        average_precision_score(marks[known], scores[known])
    )


def test_no_run_gains_on_the_leaderboard_by_leaving_a_species_out(write):
    runs = [write("all.txt", "a;1;0.9\na;2;0.8\nb;2;0.5\n"), write("easy.txt", "a;1;0.9\n")]
    board = compare(runs, write("truth.csv", "a;1\nb;2\n"), "plantclef2016")
    assert board["score"].tolist() == [0.75, 0.5]


def test_probability_decides_in_2017_and_rank_in_2018(score):
    run = "q;a;0.2;1\nq;b;0.4;2\nq;c;0.4;3\n"
    assert score(run, "q;b;source\n", "plantclef2017").score == 1
    assert score(run, "q;b\n", "geolifeclef2018").score == 0.5


def test_birdclef_scores_with_and_without_the_background(score):
    result = score("1;c;0.5;1\n1;x;0.3;2\n1;a;0.2;3\n", "1;a;b,c\n", "birdclef2014")
    assert (result["map_main"], result["map"]) == pytest.approx((1 / 3, (1 + 2 / 3 + 0) / 3))


def test_geolifeclef2019_reads_fifty_ranks_and_counts_thirty(score):
    ranks = "".join(f"{q},{n},s{n}\n" for q in "abc" for n in range(1, 61))
    result = score(
        "query,rank,species\n" + ranks, "id,species\na,s30\nb,s31\nc,s51\n", "geolifeclef2019"
    )
    assert (result.score, result["mrr"]) == pytest.approx((1 / 3, (1 / 30 + 1 / 31) / 3))
    assert score("Occ;Sp;Rank;Probability\n1;5;1;0.2\n", "1;5\n", "geolifeclef2019").score == 1


def test_geolifeclef2019_also_weighs_species_equally(score):
    run = "query,rank,species\na,1,x\nb,1,x\nc,1,x\nc,31,y\n"
    result = score(run, "id,species\na,x\nb,x\nc,y\n", "geolifeclef2019")
    assert (result.score, result["species_top30"]) == pytest.approx((2 / 3, 1 / 2))


def test_macro_mrr_weighs_species_equally(score):
    run = "query,rank,species\na,1,x\nb,1,x\nc,1,x\nc,2,y\n"
    assert score(run, "query,species\na,x\nb,x\nc,y\n", "macro-mrr").score == 0.75


@pytest.mark.parametrize(
    "truth", ["surveyId,predictions\n1,1 3 4\n2,9\n", "surveyId,speciesId\n1,1\n1,3\n1,4\n2,9\n"]
)
@pytest.mark.parametrize(
    "run", ["surveyId,predictions\n1,1 2\n2,\n", "plot_id;species_ids\n1;[1, 2]\n"]
)
def test_f1_per_survey(score, run, truth):
    assert score(run, truth, "survey-f1").per_query["f1"].tolist() == [0.4, 0]


@pytest.mark.parametrize(
    ("protocol", "run", "message"),
    [
        (
            "birdclef2014",
            "1;a;0.5;1\n\n1;a;0.4;2\n",
            "line 3: species is a, which its query already",
        ),
        (
            "birdclef2014",
            "1;a;0.5;1\n1;b;0.4;3\n",
            "line 2: rank is 3, but a query's ranks must run",
        ),
        ("birdclef2014", "1;a;high;1\n", "line 1: probability is high, which is not a number"),
        ("birdclef2014", "1;a;1;0.5\n", "line 1: rank is 0.5"),
        ("birdclef2014", "1;a;0.5;1\n1;b;0.4\n", "line 2: rank is empty"),
        ("birdclef2014", "1;a;0.5;1\n1;b;0.4;2;x\n", "line 2: '1;b;0.4;2;x' is not of the form"),
        ("birdclef2014", "1;a;0.5\n", "line 1: '1;a;0.5' is not of the form"),
        ("plantclef2016", "1;a;0.5\n2;a;1.5\n", "line 2: probability is 1.5, outside 0 to 1"),
        ("plantclef2017", "1;a;0.5;101\n", "line 1: rank is 101, but a query has at most 100"),
        ("plantclef2014", "1;a;0;0.5\n", "line 1: rank is 0, but ranks start at 1"),
        ("geolifeclef2019", "1;a;1;0.5\n1;b;1;0.5\n", "line 2: rank is 1, but a query's ranks"),
        (
            "geolifeclef2019",
            "".join(f"1;s{n};{n};0\n" for n in range(1, 52)),
            "line 51: .* at most 50",
        ),
        (
            "imageclef2011",
            "1.jpg Acer campestre 1 0.5\n2.jpg Acer\n",
            "line 2: '2.jpg Acer' is not",
        ),
    ],
)
def test_a_broken_rule_is_named_with_its_line(write, protocol, run, message):
    with pytest.raises(LifeclefError, match=message):
        validate(write("run.txt", run), protocol)


def test_unknown_queries_and_classes_are_refused(write, score):
    run = "1;a;0.5;1\n2;b;0.5;1\n"
    with pytest.raises(LifeclefError, match="line 2: query is 2, which is not in the truth"):
        score(run, "1;a\n", "birdclef2014")
    with pytest.raises(LifeclefError, match="line 2: species is b, which is not a class"):
        validate(write("run.txt", run), "birdclef2014", classes=write("classes.txt", "a\nc\n"))


def test_numeric_ids_are_read_as_the_protocols_kind(score):
    run = "query,rank,species,media_id,observation\nx.jpg,1,A,2,1\ny.jpg,1,B,1,2\n"
    assert score(run, "1;A\n2;B\n", "plantclef2017").score == 1
    truth = "path,species,observation\n1.jpg,A,2\n2.jpg,B,3\n9.jpg,A,1\n"
    assert score("1;A;0.9\n2;B;0.9\n3;B;0.1\n", truth, "plantclef2016")["top1"] == 2 / 3


def test_a_slip_in_the_list_of_classes_is_an_error(score):
    for classes, message in (["1", "22"], "--classes lacks: 2"), (["x"], "No species of --classes"):
        with pytest.raises(LifeclefError, match=message):
            score("a;1;0.9\nb;2;0.8\n", "a;1\nb;2\n", "plantclef2016", classes=classes)


def test_an_observation_of_several_views_is_filed_as_mixed(score):
    result = score("p3;Acer campestre;1;1\n", PICTURES, "plantclef2017", by="view")
    assert {view: part.score for view, part in result.by.items()} == {"(mixed)": 1, "Leaf": 0}


def test_an_empty_survey_counts(score):
    header = "surveyId,predictions\n"
    assert score(header + "1,10\n2,11\n", header + "1,10.0\n2,\n", "survey-f1").score == 0.5


def test_the_column_order_is_never_guessed(score):
    with pytest.raises(LifeclefError, match="name its edition with --protocol"):
        score("1;a;1;1\n", "query,species\n1,a\n", None)


@pytest.mark.parametrize("protocol", [name for name in PROTOCOLS if PROTOCOLS[name].run_format])
def test_an_exported_run_is_valid_and_scores_the_same(write, tmp_path, protocol):
    names = ["Acer campestre", "Platanus x hispanica", "Pica pica"]
    for n in range(8):
        write(f"test/{n}.jpg")
        write(
            f"test/{n}.xml",
            f"<Image><MediaId>{7 - n}</MediaId><ObservationId>{n // 2}</ObservationId><Author>"
            f"{n // 6}</Author><ClassId>00{n // 2 % 3}</ClassId><Species>{names[n // 2 % 3]} L."
            "</Species></Image>",
        )
    scores = np.random.default_rng(0).dirichlet([1, 1, 1], size=8)
    run, truth = run_from_scores([f"{n}.jpg" for n in range(8)], names, scores), tmp_path / "test"
    text = export(run, protocol, tmp_path / "run.txt", data=truth)
    assert ("Pica pica" if PROTOCOLS[protocol].names_species else "002") in text
    validate(tmp_path / "run.txt", protocol, truth=truth)
    ours, official = (evaluate(one, truth, protocol) for one in (run, tmp_path / "run.txt"))
    assert official.per_query.equals(ours.per_query)
    assert official.score == pytest.approx(ours.score)
    json.dumps(official.to_dict(), allow_nan=False)


def test_export_takes_the_ids_that_the_predictions_carry():
    run = pd.DataFrame({"query": "x/a.wav", "species": ["x", "y"], "probability": [0.25, 0.75]})
    run = run.assign(class_id=["007", "008"], media_id="42")
    assert export(run, "birdclef2014") == "42;008;0.75;1\n42;007;0.25;2\n"


def test_export_refuses_what_would_not_read_back():
    run = pd.DataFrame({"query": ["x/a b.jpg", "y/a b.jpg"], "species": "x", "rank": 1})
    with pytest.raises(LifeclefError, match="Several files would share one id"):
        export(run, "plantclef2016")
    with pytest.raises(LifeclefError, match="cannot carry"):
        export(run[:1], "imageclef2011")


@pytest.mark.parametrize("run", ["full", "partial"])
def test_the_organisers_2011_scores(real_data, run):
    folder = real_data / "plant/formats/imageclef2011/scored_runs" / run
    official = pd.read_csv(folder / "OfficialScores.csv", sep=";").iloc[0]
    ours = evaluate(
        folder / f"run_{run}.txt", real_data / "plant/imageclef2011/test", "imageclef2011"
    )
    for kind in ("Scan", "pseudoscan", "photograph"):
        if run == "full":
            assert ours[kind] == pytest.approx(official[kind], abs=1e-9)
        else:  # their scorer drops the pictures that a run leaves out
            assert ours[kind] < official[kind]


def test_the_organisers_ground_truth_and_blind_set(real_data, write):
    formats = real_data / "plant/formats/imageclef2011"
    run = formats / "scored_runs/full/run_full.txt"
    theirs, sidecars = formats / "testGroundTruth.txt", real_data / "plant/imageclef2011/test"
    assert evaluate(run, theirs, "imageclef2011")["mrr"] == pytest.approx(
        evaluate(run, sidecars, "imageclef2011")["mrr"]
    )
    one_line = write("run.txt", "10.jpg Quercus ilex 1 0.5\n")
    assert len(validate(one_line, "imageclef2011", truth=formats / "blind_test")) == 1


def test_real_survey_files(real_data):
    run, truth = (
        real_data / "geo/formats/glc2024" / n for n in ("predictions_top25.csv", "solution.csv")
    )
    named = pd.read_csv(run, sep=";", index_col=0)["predictions"].str.split().map(set)
    present = pd.read_csv(truth, index_col=0)["target_species_ids"].str.split().map(set)
    f1s = [
        2 * len(named[i] & present[i]) / (len(named[i]) + len(present[i])) for i in present.index
    ]
    assert evaluate(run, truth, "survey-f1").score == pytest.approx(np.mean(f1s))
    submission = validate(real_data / "plant/formats/plantclef2025/submission.csv", "survey-f1")
    assert submission["query"].nunique() == 2105
    assert (
        len(validate(real_data / "geo/formats/glc2019/run_first_lines.csv", "geolifeclef2019"))
        == 10
    )

import json
from pathlib import Path

import pandas as pd
import pytest


def test_from_occurrences_to_an_official_run(cli, country):
    assert cli("split", country / "occurrences.csv", "--out", "sets").status == 0
    assert "0 of" in cli("audit", "sets/train.csv", "sets/test.csv").out
    rasters = ("--rasters", country / "rasters")
    trained = cli("geo", "train", "sets/train.csv", *rasters, "--out", "m", "--method", "maxent")
    for words in ("Categorical layers: landcover", "blocks of 10 km in 5 folds", "Weakest species"):
        assert words in trained.out
    assert cli("geo", "predict", "m", "sets/test.csv", "--out", "run.csv").status == 0
    assert list(pd.read_csv("run.csv")) == ["query", "rank", "species", "probability"]
    protocol = ("--protocol", "geolifeclef2019")
    scores = json.loads(cli("evaluate", "run.csv", "sets/test.csv", *protocol, "--json").out)
    assert scores["queries"] == len(pd.read_csv("sets/test.csv"))
    assert scores["mrr"] > 0.55
    assert cli("export", "run.csv", "--format", "geolifeclef2019", "--out", "run.txt").status == 0
    assert cli("validate", "run.txt", *protocol).status == 0
    assert cli("geo", "map", "m", "Media palustris", "--out", "a.tif", "--cell-km", 20).status == 0
    assert Path("a.png").exists()


def test_suitability_is_scored_against_surveys(cli, geo_model, occurrences):
    sites = occurrences.assign(id=occurrences.groupby("latitude").ngroup())
    sites.to_csv("sites.csv", index=False)
    pd.crosstab(sites["id"], sites["species"]).to_csv("surveys.csv")
    assert cli("geo", "suitability", geo_model, "sites.csv", "--out", "s.csv").status == 0
    assert json.loads(cli("geo", "auc", "s.csv", "surveys.csv", "--json").out)["auc"] > 0.85
    assert "Mean AUC of 10 species" in cli("geo", "auc", "s.csv", "surveys.csv").out


def test_a_bad_point_is_listed_and_the_rest_are_answered(cli, geo_model, write):
    points = write("p.csv", "Plots\n\nID;Lat;Lon\na;45,2;3,1\nb;0;0\n")
    assert cli("geo", "predict", geo_model, points, "--out", "run.csv", "--top", 2).status == 3
    assert pd.read_csv("run.csv")["query"].tolist() == ["a", "a"]
    assert pd.read_csv("run.skipped.csv")["query"].tolist() == ["b"]
    assert cli("geo", "predict", geo_model, points, "--out", points, "--overwrite").status == 1


def test_prepare_says_what_each_step_removed(cli, write):
    rows = "species,lat,lon,confidence\na,45,3,1\na,45,3,1\nb,45,3,0.5\nb,0,0,1\n"
    outcome = cli("geo", "prepare", write("o.csv", rows), "--min-confidence", 0.9, "--out", "c.csv")
    assert [line.split(maxsplit=1) for line in outcome.out.splitlines()] == [
        ["4", "rows read"],
        ["1", "removed: the position 0,0"],
        ["1", "removed: confidence below 0.9"],
        ["1", "removed: a duplicate"],
        ["1", "kept, of 1 species"],
    ]
    assert pd.read_csv("c.removed.csv")["row"].tolist() == [5, 4, 3]


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--method", "forest"], 2, "choose from blend"),
        (["--method", "cnn"], 1, "pass --rasters"),
        (["--method", "knn", "--balance", "1"], 1, "mlp and cnn"),
        (["--method", "knn", "--other-taxa", "x.csv"], 1, "Only networks"),
        (["--categorical", "soil"], 1, "'soil' cannot be categorical"),
        (["--covariates", "species"], 1, "cannot be a covariate"),
        (["--crs", "Lambert?"], 1, "names no coordinate system"),
        (["--block-km", "20000"], 1, "two of each"),
    ],
)
def test_wrong_options_are_explained(cli, country, options, status, words):
    outcome = cli("geo", "train", country / "occurrences.csv", "--out", "m", *options)
    assert (outcome.status, Path("m").exists()) == (status, False)
    assert words in outcome.err

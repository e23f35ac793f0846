import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio
from sklearn.metrics import roc_auc_score

from lifeclef import geo
from lifeclef.common.errors import LifeclefError
from lifeclef.common.evaluation import evaluate
from lifeclef.geo import features, prediction
from lifeclef.learn.prior import Places


@pytest.fixture(scope="module")
def model(geo_model):
    return geo.load(geo_model)


def points(*positions, **columns):
    return pd.DataFrame(positions, columns=["latitude", "longitude"]).assign(**columns)


@pytest.fixture
def soils():
    """Two species told apart by a column, in a table with many columns that are no covariates."""
    random = np.random.default_rng(0)
    east, north = random.uniform([6e5, 65e5], [7e5, 66e5], (600, 2)).round().T
    ph = (6 + np.sin(east / 9000) + np.sin(north / 9000)).round(1)
    is_box = ph + random.normal(0, 0.5, 600) > 6
    rows = pd.DataFrame({"species": np.where(is_box, "Buxus", "Calluna"), "x": east, "y": north})
    noise, code = random.integers(1, 50, 600), np.where(is_box, 87143, 87501)
    code[0] = 5  # a synonym's
    height = random.normal(1 + 2 * is_box, 0.7)
    rows = rows.assign(pH=ph, height=height, cd_nom=code, year=noise, plotID=noise, note="a")
    return rows.sort_values("species").assign(line=range(600))


def test_only_columns_that_describe_the_place_are_covariates(soils):
    model = geo.train(soils, method="maxent")
    assert [variable.name for variable in model.describer.layout.variables] == ["pH"]
    asked = pd.DataFrame({"X": 650_000, "Y": 6_550_000, "ph": ["4,5", "7,5"]})
    assert model.predict(asked, top=1)["species"].tolist() == ["Calluna", "Buxus"]


def test_a_column_of_classes_is_matched_whatever_its_case(soils):
    rows = soils.assign(rock=np.where(soils["pH"] > 6, "Chalk", "Granite"))
    model = geo.train(rows, method="maxent", covariates=["rock"])
    asked = pd.DataFrame({"x": 650_000, "y": 6_550_000, "rock": ["granite", "CHALK"]})
    assert model.predict(asked, top=1)["species"].tolist() == ["Calluna", "Buxus"]


def test_lost_covariates_are_an_error_and_none_means_by_position(soils, caplog):
    model = geo.train(soils, method="knn", covariates=["pH", "year"])
    with pytest.raises(LifeclefError, match="lacks the covariates year"):
        model.predict(soils.drop(columns="year"))
    assert len(model.predict(soils[["x", "y"]], top=1)) == 600
    assert "has a value at 600 points" in caplog.text


def test_a_model_on_an_unnamed_plane_refuses_degrees(soils):
    model = geo.train(soils, method="knn")
    for ask in (lambda: model.predict(points((45, 3))), model.prior):
        with pytest.raises(LifeclefError, match="--crs"):
            ask()


def test_x_and_y_are_in_the_system_of_the_rasters_that_they_lie_on(model, occurrences):
    rows = occurrences.head(30)
    x, y = pyproj.Transformer.from_crs(4326, 3035, always_xy=True).transform(
        rows.longitude, rows.latitude
    )
    projected = rows[["id", "date"]].assign(x=x, y=y)
    pd.testing.assert_frame_equal(model.suitability(projected), model.suitability(rows), atol=1e-5)


def test_the_score_does_not_credit_remembering_places():
    """Each cluster has a species of its own choosing, which no other block can tell."""
    random = np.random.default_rng(0)
    centres = np.repeat(random.uniform(0, 900, (150, 2)) // 10 * 10_000 + 5000, 8, axis=0)
    rows = pd.DataFrame(centres + random.normal(0, 100, centres.shape), columns=["x", "y"])
    rows["species"] = np.repeat(random.choice(list("abcd"), 150), 8)
    model = geo.train(rows, method="knn")
    assert model.validation.figures["top1"].low < 0.3
    assert (model.predict(rows, top=1)["species"] == rows["species"]).mean() > 0.9


def test_the_model_needs_no_rasters_but_its_own(country, occurrences, tmp_path):
    rasters = shutil.copytree(country / "rasters", tmp_path / "rasters")
    run = geo.train(occurrences, tmp_path / "m", rasters=rasters, method="knn").predict(occurrences)
    shutil.rmtree(rasters)
    loaded = geo.load(tmp_path / "m")
    pd.testing.assert_frame_equal(loaded.predict(occurrences), run)
    pd.testing.assert_frame_equal(loaded.predict(occurrences, rasters=country / "rasters"), run)


def test_a_warmer_climate_favours_the_warm_species(model, country, occurrences, tmp_path):
    warmer = shutil.copytree(country / "rasters", tmp_path / "warmer")
    with rasterio.open(warmer / "temperature.tif", "r+") as file:
        file.write(file.read() + 3)
    now, then = (
        model.suitability(occurrences, rasters=r).mean(numeric_only=True) for r in (None, warmer)
    )
    assert then["Calida sylvatica"] > now["Calida sylvatica"]
    assert then["Frigida sylvatica"] < now["Frigida sylvatica"]
    (warmer / "landcover.tif").unlink()
    with pytest.raises(LifeclefError, match="lacks the model's layers landcover"):
        model.predict(occurrences, rasters=warmer)


def test_a_point_off_the_rasters_is_reported_and_answered_by_its_position(model, caplog):
    run = model.predict(points((42.5, 3.5), (48.5, 3.5), id=["south", "north"]))
    best = run[run["species"] != "Vernalis ubiqua"].groupby("query")["species"].first()
    assert best.str.split().str[0].to_dict() == {"south": "Calida", "north": "Frigida"}
    assert "has a value at 2 points (south, north)" in caplog.text


def test_points_with_no_usable_position_are_skipped(model):
    run = model.predict(points((45, 3), (0, 0), (None, 3), (45.5, 3), (45, 4), (95, 200)), top=1)
    assert run["query"].tolist() == ["1", "4", "5"]
    assert run.attrs["skipped"].keys() == {"2", "3", "6"}


def test_swapped_columns_are_refused(model, occurrences, country):
    swapped = occurrences.rename(columns={"latitude": "longitude", "longitude": "latitude"})
    with pytest.raises(LifeclefError, match="swapped"):
        model.predict(swapped)
    with pytest.raises(LifeclefError, match="swapped"):
        geo.train(swapped, rasters=country / "rasters")


def test_a_surveys_rows_get_one_answer_but_two_places_cannot_share_an_id(model):
    assert len(model.predict(points((45, 3), (45, 3), surveyId=7), top=1)) == 1
    with pytest.raises(LifeclefError, match="row 2: id is 7"):
        model.predict(points((45, 3), (46, 3), surveyId=7))


def test_answers_do_not_depend_on_the_batches(model, occurrences, monkeypatch):
    whole = model.suitability(occurrences)
    monkeypatch.setattr(prediction, "_MOST_POINTS_A_PART", 17)
    pd.testing.assert_frame_equal(model.suitability(occurrences, workers=2), whole, atol=1e-5)


def test_a_changed_raster_is_noticed(geo_model, tmp_path):
    copy = shutil.copytree(geo_model, tmp_path / "model")
    shutil.copy(copy / "rasters/elevation.tif", copy / "rasters/temperature.tif")
    with pytest.raises(LifeclefError, match=r"damaged .*temperature"):
        geo.load(copy)


def test_predicting_imports_no_torch(geo_model, country):
    script = "import sys; from lifeclef import geo; geo.load(sys.argv[1]).predict(sys.argv[2]); "
    script += "sys.exit(bool({'torch', 'xgboost', 'matplotlib'} & set(sys.modules)))"
    subprocess.run(
        [sys.executable, "-c", script, geo_model, country / "occurrences.csv"], check=True
    )


def ratios(model, latitudes, longitudes, days="NaT"):
    days = np.broadcast_to(np.array(days, "datetime64[D]"), len(latitudes))
    places = Places(np.array(latitudes, float), np.array(longitudes, float), days)
    return pd.DataFrame(model.prior().ratios(places), columns=model.species)


def test_the_prior_averages_to_one_over_the_records(model, occurrences):
    at_records = ratios(model, *(occurrences[name] for name in ("latitude", "longitude", "date")))
    assert at_records.mean().to_numpy() == pytest.approx(1, abs=0.15)


def test_the_prior_rules_an_endemic_out_elsewhere(occurrences):
    island = points(*((20 + n / 1000, 3) for n in range(45)), species="Endemica")
    model = geo.train(pd.concat([occurrences.drop(columns=["id", "date"]), island]), method="knn")
    there, elsewhere = ratios(model, [20, 45], [3, 3])["Endemica"]
    assert there == pytest.approx((len(occurrences) + 45) / 45, rel=0.5)
    assert elsewhere < 0.1


def test_no_training_site_is_forgotten(occurrences, monkeypatch):
    monkeypatch.setattr(features, "_MOST_ANCHORS", 20)
    strays = points(*((10 + 5 * n, -40) for n in range(6)), species="Media sylvatica")
    rows = pd.concat([occurrences.drop(columns="id").assign(ph=occurrences["latitude"]), strays])
    model = geo.train(rows, method="knn", covariates=["ph"])
    assert ratios(model, strays["latitude"], strays["longitude"]).notna().all(axis=None)


def test_the_users_rasters_are_never_overwritten(country, occurrences, tmp_path):
    rasters = shutil.copytree(country / "rasters", tmp_path / "rasters")
    for out in tmp_path, rasters, rasters / "model":
        with pytest.raises(LifeclefError, match="another folder"):
            geo.train(occurrences, out, rasters=rasters, overwrite=True)


def test_points_with_no_id_are_scored_by_their_rows(model, occurrences):
    for ids in ({}, {"siteid": range(100, 130)}, {"gbifID": range(30), "occurrenceID": "x"}):
        truth = occurrences.head(30).drop(columns="id").assign(**ids)
        assert evaluate(model.predict(truth), truth)["mrr"] > 0.5


def test_the_prior_knows_the_season(model):
    spring, autumn = ratios(model, [45, 45], [3, 3], ["2031-04-20", "2031-10-20"])[
        "Vernalis ubiqua"
    ]
    assert spring > 1.5 > 0.5 > autumn


def test_the_prior_fades_and_says_nothing_far_away(model):
    evidence = np.abs(np.log(ratios(model, [43.9, 43.1, -30], [3.5] * 3))).sum(axis=1, min_count=1)
    assert evidence[0] > 2 * evidence[1] > 0
    assert np.isnan(evidence[2])


def test_a_map_holds_the_models_answers(model, tmp_path):
    tiff, png = geo.write_map(model, "calida_sylvatica", tmp_path / "map.tif", cell_km=10)
    with rasterio.open(tiff) as file:
        cells = file.read(1)
        rows, columns = np.nonzero(np.isfinite(cells))
        east, north = file.xy(rows, columns)
    asked = model.suitability(points(*zip(north, east, strict=True)))
    assert cells[rows, columns] == pytest.approx(asked["Calida sylvatica"].to_numpy(), abs=1e-5)
    assert 0.5 < len(rows) / cells.size < 1
    assert png.read_bytes().startswith(b"\x89PNG")
    with pytest.raises(LifeclefError, match="Is it Calida sylvatica"):
        geo.write_map(model, "Calida silvatica", tmp_path / "other.tif")
    with pytest.raises(LifeclefError, match="at most"):
        geo.write_map(model, "Calida sylvatica", tmp_path / "other.tif", cell_km=0.001)


def test_a_region_may_lie_across_the_date_line(tmp_path):
    east = np.random.default_rng(0).uniform(179, 181, 200)
    rows = points(*zip(np.linspace(-17, -16, 200), (east + 180) % 360 - 180, strict=True))
    model = geo.train(rows.assign(species=np.where(east > 180.5, "east", "west")), method="knn")
    run = model.predict(points((-16.5, -179.9), (-16.5, -179.1)), top=1)
    assert run["species"].tolist() == ["west", "east"]
    with rasterio.open(geo.write_map(model, "east", tmp_path / "map", cell_km=10)[0]) as file:
        assert file.bounds.right - file.bounds.left < 3


def test_survey_aucs_are_scikit_learns():
    random = np.random.default_rng(0)
    suitability = pd.DataFrame({"id": range(50), "a": random.random(50).round(1), "b": 0.5})
    surveys = pd.DataFrame({"siteid": range(50), "A": random.integers(3, size=50), "B": 0, "x": 1})
    surveys.loc[:4, "A"] = None
    aucs = geo.survey_aucs(suitability, surveys[::-1])["auc"]
    assert aucs[0] == pytest.approx(roc_auc_score(surveys["A"][5:] > 0, suitability["a"][5:]))
    assert np.isnan(aucs[1])


def test_a_stored_model_of_every_method_gives_the_answers_that_it_gave():
    stored = Path(__file__).parent / "stored"
    model, expected = geo.load(stored / "format-1"), pd.read_csv(stored / "format-1.csv")
    found = model.suitability(expected[["latitude", "longitude", "date"]])
    assert len(model.mixture.members) == 8
    for species in model.species:
        assert found[species].to_numpy() == pytest.approx(expected[species].to_numpy(), abs=1e-4)

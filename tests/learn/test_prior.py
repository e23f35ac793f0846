import datetime

import numpy as np
import pandas as pd
import pytest

from lifeclef.common.errors import LifeclefError
from lifeclef.common.records import read_records
from lifeclef.learn.places import locate
from lifeclef.learn.prior import FLOOR, MatchedPrior, Prior
from toy_task import TOY, write_vectors


class NorthAndSouth(Prior):
    species = ("quercus_robur", "Quercus ilex L.")

    def ratios(self, places):
        is_north = places.latitudes > 46
        return 2.0 * np.column_stack([is_north, ~is_north])


def located(**columns):
    count = len(next(iter(columns.values())))
    return read_records(pd.DataFrame({"path": [f"{n}.wav" for n in range(count)], **columns}))


def test_what_the_prior_cannot_know_is_left_alone_and_nothing_is_impossible():
    records = located(latitude=[50, 43, None, 0, 50], longitude=[3, 3, None, 0, 3])
    matched = MatchedPrior.of(NorthAndSouth(), ["Acer negundo", "Quercus ilex", "Quercus robur"])
    north, south, nowhere = [1, FLOOR, 2], [1, 2, FLOOR], [1, 1, 1]
    assert matched.factors(locate(records)).tolist() == [north, south, nowhere, nowhere, north]


def test_a_prior_of_other_species_is_refused():
    with pytest.raises(LifeclefError, match="none of the model's species"):
        MatchedPrior.of(NorthAndSouth(), ["Parus major", "Pica pica"])


def test_a_stated_place_and_day_hold_for_every_record():
    records = located(latitude=[50, None], longitude=[3, None], date=["2020-01-01", ""])
    places = locate(records, (43.0, 4.0), "17/5/2024")
    assert places.latitudes.tolist() == [43, 43]
    assert places.days.tolist() == [datetime.date(2024, 5, 17)] * 2


def test_a_date_that_reads_two_ways_is_not_guessed(caplog):
    records = located(date=["03/04/2020"])
    assert np.isnat(locate(records).days).all()
    assert "day or its month first" in caplog.text
    with pytest.raises(LifeclefError, match="day or its month first"):
        locate(records, date="03/04/2020")


def oaks(folder, seed, count=40):
    """Two oaks that look the same, one in the north and one in the south, and a maple in both."""
    random = np.random.default_rng(seed)
    names = np.repeat(["Acer negundo", "Quercus ilex", "Quercus robur"], count)
    centres = 12 * np.eye(16)[(names != "Acer negundo").astype(int)]
    records = read_records(write_vectors(folder, random.normal(centres), names))
    is_north = np.where(
        names == "Acer negundo", random.random(len(names)) < 0.5, names > "Quercus j"
    )
    return records.assign(
        latitude=random.normal(np.where(is_north, 50, 42), 0.8),
        longitude=random.normal(3, 1, len(names)),
    )


def top1(run, records):
    return (run.loc[run["rank"] == 1, "species"].to_numpy() == records["species"]).mean()


@pytest.fixture(scope="module")
def placeless(tmp_path_factory):
    return TOY.train(oaks(tmp_path_factory.mktemp("oaks"), 0)[["path", "species"]])


def test_a_prior_decides_between_look_alikes_of_different_regions(placeless, tmp_path):
    test = oaks(tmp_path, 1, count=15)
    plain, placed = (placeless.predict(test, prior=prior) for prior in (None, NorthAndSouth()))
    assert top1(plain, test) < 0.8
    assert top1(placed, test) > 0.97
    assert placed["unknown"].tolist() == plain["unknown"].tolist()
    north = placeless.predict(test, prior=NorthAndSouth(), at=(50, 3), top=1)
    assert set(north["species"]) == {"Acer negundo", "Quercus robur"}


def test_a_watched_species_is_not_played_down_where_it_is_new(placeless, tmp_path):
    test = oaks(tmp_path, 1, count=3)
    there = {"prior": NorthAndSouth(), "at": (50, 3)}
    *_, chunk = placeless.predict_chunks(test, ["Quercus ilex"], **there)
    placed, plain = (
        run.loc[run["species"] == "Quercus ilex", "probability"].max()
        for run in (placeless.predict(test, **there), placeless.predict(test))
    )
    assert chunk.watch_list["probability"].max() == plain > 3 * placed


def test_a_place_without_a_prior_is_refused(placeless, tmp_path):
    with pytest.raises(LifeclefError, match="give a prior too"):
        placeless.predict(oaks(tmp_path, 1, count=1), at=(50, 3))


def test_training_keeps_places_that_help_and_drops_dates_that_do_not(tmp_path):
    train, test = oaks(tmp_path / "train", 0), oaks(tmp_path / "test", 1, count=15)
    days = np.datetime64("2020-01-01") + np.random.default_rng(0).integers(365, size=len(train))
    TOY.train(train.assign(date=days.astype(str)), tmp_path / "model")
    model = TOY.load(tmp_path / "model")
    assert {e.kind: e.used for e in model.validation.evidence} == {"place": True, "season": False}
    assert top1(model.predict(test), test) > 0.95
    assert top1(model.predict(test, own_prior=False), test) < 0.8


def test_training_keeps_a_season_that_helps_across_the_new_year(tmp_path):
    def dated(records, seed):
        middle = np.where(records["latitude"] > 46, "2020-01-01", "2020-07-01").astype("M8[D]")
        days = middle + np.random.default_rng(seed).integers(-30, 30, len(records))
        return records[["path", "species"]].assign(date=days.astype(str))

    model = TOY.train(dated(oaks(tmp_path / "train", 0), 0))
    test = dated(oaks(tmp_path / "test", 1, count=15), 1)
    assert top1(model.predict(test), test) > 0.95


@pytest.mark.parametrize("tie", ["author", "site"])
def test_places_that_only_tell_authors_or_sites_apart_are_dropped(tmp_path, tie):
    records = oaks(tmp_path, 0)
    if tie == "author":
        records = records.assign(author=records["species"], observation=range(len(records)))
    else:
        records[["latitude", "longitude"]] = (
            records[["latitude", "longitude"]].groupby(records["species"]).transform("mean")
        )
    model = TOY.train(records)
    assert model.whereabouts is None

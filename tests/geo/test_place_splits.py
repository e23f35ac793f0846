import numpy as np
import pandas as pd
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lifeclef import geo
from lifeclef.common.blocks import assign_blocks, choose_block_size, deal_blocks
from lifeclef.common.errors import LifeclefError
from lifeclef.geo.splits import sampling_weights

EARTH = pyproj.Geod(a=6_371_000, f=0)


@given(st.floats(-75, 75), st.floats(-179, 178), st.integers(0, 9))
def test_blocks_are_of_their_size_at_any_latitude(latitude, longitude, seed):
    east, north = np.random.default_rng(seed).normal([longitude, latitude], 0.1, (200, 2)).T
    blocks = assign_blocks(east, north, size_km=5)
    firsts = np.unique(blocks, return_index=True)[1][blocks]
    assert 4000 < EARTH.inv(east, north, east[firsts], north[firsts])[2].max() < 7200
    folds = deal_blocks(blocks, np.ones(200, dtype=int), 5, seed)
    assert (folds == folds[firsts]).all()
    assert np.ptp(np.bincount(folds)) <= np.bincount(blocks).max()


def test_blocks_shrink_for_a_small_region():
    east, north = np.random.default_rng(0).uniform(0, 1, (2, 500))
    assert choose_block_size(east * 3, north * 3) == 10
    assert choose_block_size(east * 5000, north * 5000, on_globe=False) == 0.625


def test_no_block_is_on_both_sides(occurrences):
    sets = geo.split(occurrences, block_km=30, seed=3)
    blocks = assign_blocks(*occurrences[["longitude", "latitude"]].to_numpy().T, 30)
    in_test = occurrences["id"].astype(str).isin(sets.test["id"])
    assert not set(blocks[in_test]) & set(blocks[~in_test])
    assert len(sets.train) + len(sets.test) == len(occurrences)
    assert len(sets.test) / len(occurrences) == pytest.approx(0.2, abs=0.02)
    assert geo.audit(sets.train, sets.test).leaks.empty


def test_a_split_by_date_or_author_holds_where_places_are_revisited(occurrences):
    rows = occurrences.assign(author=occurrences["latitude"].round(1).astype(str))
    rows = pd.concat([rows, rows.assign(date=rows["date"].str.replace("2024", "2028"))])
    by_date, by_author = (geo.split(rows, by=by) for by in ("date", "author"))
    assert len(by_date.test) / len(rows) == pytest.approx(0.2, abs=0.01)
    assert by_date.train["date"].max() < by_date.test["date"].min()
    assert not set(by_author.train["author"]) & set(by_author.test["author"])


def test_the_weights_are_those_of_the_definition():
    random = np.random.default_rng(0)
    east, north = random.uniform([3, 45], [3.1, 45.1], (120, 2)).round(2).T
    species = random.integers(6, size=120)
    expected = []
    for x, y, own in zip(east, north, species, strict=True):
        near = species[EARTH.inv(east, north, np.full(120, x), np.full(120, y))[2] <= 2000]
        expected.append(1 / ((near == own).sum() * len(set(near))))
    assert sampling_weights(geo.Positions(east, north), species) == pytest.approx(expected)


def test_a_weighted_sample_holds_a_neighbourhoods_species_equally_often():
    places = np.repeat(np.arange(400), 20)
    rows = pd.DataFrame({"x": places * 20_000 + np.arange(8000) % 20, "y": 5e5})
    rows["species"] = np.where(np.arange(8000) % 20 < 2, "rare", "common")
    test = geo.split(rows, test_share=0.9, sample=200).test
    assert len(test) == 200
    assert (test["species"] == "rare").mean() == pytest.approx(0.5, abs=0.1)
    with pytest.raises(LifeclefError, match="held-out records"):
        geo.split(rows, sample=5000)


def test_an_audit_finds_the_places_that_a_random_split_shares(occurrences):
    train, test = occurrences[::2], occurrences[1::2]
    shared = test[test["latitude"].isin(train["latitude"])]
    found = geo.audit(train, test.drop(columns="species"))
    assert found.leaks["test"].tolist() == shared["id"].astype(str).tolist()
    assert found.median_km == 0


def test_a_blind_test_set_gives_no_species_away(occurrences, tmp_path):
    rows = occurrences.sort_values("species").assign(id=range(len(occurrences)))
    rows = rows.assign(taxonKey=pd.factorize(rows["species"])[0], genus="x", ph=rows.longitude / 2)
    geo.split(rows).write(tmp_path, blind=True)
    test, truth = (pd.read_csv(tmp_path / name) for name in ("test.csv", "truth.csv"))
    assert list(test) == ["id", "latitude", "longitude", "date", "ph"]
    assert abs(truth["id"].corr(truth["taxonKey"])) < 0.25

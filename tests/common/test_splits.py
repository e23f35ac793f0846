from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lifeclef.common.draws import NEVER_HELD_OUT, assign_folds, draw_test
from lifeclef.common.errors import LifeclefError
from lifeclef.common.leaks import audit
from lifeclef.common.observations import group_observations
from lifeclef.common.records import read_records
from lifeclef.common.splits import split


def groups_of(rows, suffix=".wav"):
    frame = pd.DataFrame(rows, columns=["species", "author", "date", "observation"])
    frame["path"] = [f"{n}{suffix}" for n in range(len(frame))]
    return group_observations(read_records(frame)).tolist()


def test_one_species_by_one_author_on_one_day_is_one_observation():
    rows = [
        ("x", "Ann", "2020-04-23", ""),
        ("x", "ann ", "23 April 2020 06:00", ""),
        ("x", "Ann", "2020-04-24", ""),
        ("y", "Ann", "2020-04-23", ""),
        ("x", "Bo", "2020-04-23", ""),
    ]
    assert groups_of(rows) == [0, 0, 1, 2, 3]


def test_an_empty_author_joins_nothing_and_undated_records_join():
    rows = [("x", "", "2020-04-23", "")] * 2 + [
        ("x", "Ann", "", ""),
        ("x", "Ann", "2003-03-00", ""),
    ]
    assert groups_of(rows) == [0, 1, 2, 2]


def test_stated_ids_tell_a_days_plants_apart_but_not_its_birds():
    rows = [("x", "Ann", "2020-04-23", id_) for id_ in ("007", "7", "7")]
    assert groups_of(rows, ".jpg") == [0, 1, 1]
    assert groups_of(rows, ".wav") == [0, 0, 0]


def test_copies_are_one_observation_whatever_their_names(write, tmp_path):
    write("x/a.wav", "same"), write("x/b.wav", "else"), write("y/copy.wav", "same")
    assert group_observations(read_records(tmp_path)).tolist() == [0, 1, 0]


labelled = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 15)), min_size=1, max_size=60)


@given(labelled, st.integers(0, 9))
def test_no_observation_is_on_both_sides_and_every_species_trains(rows, seed):
    species, groups = np.array(rows).T
    in_test = draw_test(species, groups, 1 / 3, seed)
    assert not set(groups[in_test]) & set(groups[~in_test])
    assert set(species[~in_test]) == set(species)


@given(labelled, st.integers(0, 9))
def test_no_observation_is_in_two_folds(rows, seed):
    species, groups = np.array(rows).T
    folds = assign_folds(species, groups, seed=seed)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))


@given(st.lists(st.integers(1, 20), min_size=1, max_size=6), st.integers(0, 9))
def test_folds_and_splits_are_stratified(sizes, seed):
    species = np.repeat(range(len(sizes)), sizes)
    groups = np.arange(len(species))
    folds, in_test = assign_folds(species, groups, 5, seed), draw_test(species, groups, 1 / 3, seed)
    for name, size in enumerate(sizes):
        own = species == name
        if size == 1:
            assert (folds[own][0], in_test[own][0]) == (NEVER_HELD_OUT, False)
        else:
            assert np.ptp(np.bincount(folds[own], minlength=5)) <= 1
            assert in_test[own].sum() == round(size / 3)


@pytest.fixture
def table():
    n = np.arange(60)
    return pd.DataFrame(
        {
            "path": [f"{i}.wav" for i in n],
            "species": [f"s{i % 5}" for i in n],
            "author": [f"a{i % 6}" for i in n],
            "date": [f"2020-05-{1 + i // 2:02}" for i in n],
        }
    )


def test_a_split_is_repeatable_by_seed(table):
    first, again, other = (split(table, seed=seed).test["query"].tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_a_split_by_author_shares_no_author(table):
    sets = split(table, by="author")
    assert not set(sets.train["author"]) & set(sets.test["author"])
    assert len(sets.test) == 20


def test_a_split_by_date_tests_on_the_latest(table):
    sets = split(table, by="date", test_share=0.2)
    assert (sets.train["date"].max(), sets.test["date"].min()) == ("2020-05-24", "2020-05-25")


def test_unknown_species_are_only_in_the_test(table):
    sets = split(table, unknown_species=0.4)
    assert (sets.train["species"].nunique(), sets.test["species"].nunique()) == (3, 5)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"author": ""}, {"by": "author"}, "names none"),
        ({"author": "Ann"}, {"by": "author"}, "leaves one side empty"),
        ({"date": ""}, {"by": "date"}, "two different days"),
        ({}, {"protocol": "birdclef2014", "test_share": 0.5}, "fixes the split"),
        ({}, {"protocol": "geolifeclef2019"}, "not drawn by observation"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(table, columns, options, message):
    with pytest.raises(LifeclefError, match=message):
        split(table.assign(**columns), **options)


def test_a_written_split_points_to_the_files_and_invents_no_ids(songs, tmp_path):
    split(songs).write(tmp_path / "sets")
    test = read_records(tmp_path / "sets/test.csv")
    assert len(test) == 12
    assert all(Path(path).exists() for path in test["path"])
    assert (tmp_path / "sets/test.csv").read_text().startswith("path,species\n")


def test_an_audit_names_each_leak_and_its_reason(write):
    write("a.wav", "same"), write("copy.wav", "same")
    header = "path,species,author,date,observation\n"
    train = write("train.csv", header + "a.wav,x,,,\nb.wav,x,,,o1\nc.wav,x,Ann,2020-04-23,\n")
    test = header + "copy.wav,x,,,o2\nd.wav,x,,,o1\ne.wav,X,Ann,23/04/2020,\nf.wav,x,,,o2\n"
    found = audit(train, write("test.csv", test + "g.wav,y,Ann,2020-04-23,\n"))
    assert found.leaks.to_numpy().tolist() == [
        ["copy.wav", "a.wav", "the same file, or a copy"],
        ["d.wav", "b.wav", "the same observation id"],
        ["e.wav", "c.wav", "the same species, author and day"],
        ["f.wav", "a.wav", "a chain of such links"],
    ]
    assert (found.shared_author, found.untrained_species) == (1, ["y"])


def test_real_fish_crops_split_by_picture_leak_and_ours_do_not(real_data):
    crops = read_records(real_data / "fish/crops/train.csv")
    assert len(audit(crops[::2], crops[1::2]).leaks) > 150
    sets = split(crops, "plantclef2014")
    assert audit(sets.train, sets.test).leaks.empty


def test_a_split_by_block_keeps_blocks_and_observations_whole():
    rows = pd.DataFrame({"path": [f"{n}.wav" for n in range(61)], "species": "x", "longitude": 3.0})
    rows["latitude"] = [*(40 + n // 2 for n in range(60)), None]
    rows["observation"] = [f"o{n // 4}" for n in range(61)]
    sets = split(rows, by="block")
    for column in ("latitude", "observation"):
        assert not set(sets.train[column].dropna()) & set(sets.test[column])
    assert (len(sets.test), sets.test["latitude"].count()) == (20, 20)

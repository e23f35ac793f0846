import shutil

import pandas as pd
import pytest

from fieldwork_files import OWL, write_reef, write_survey
from lifeclef.common.errors import LifeclefError
from lifeclef.common.origin import origin_bytes, origin_file, read_origin
from lifeclef.common.sightings import read_sightings

RUN = "query,rank,species,probability\nx/1.jpg,2,B,0.3\nx/1.jpg,1,A,0.7\n"


def test_media_and_model_are_found_after_the_whole_project_has_moved(tmp_path, write):
    write("old/far/away/photos/x/1.jpg"), write("old/model/model.json")
    table = write("old/results/run.csv", RUN)
    origin_file(table).write_bytes(
        origin_bytes(table, tmp_path / "old/model", [tmp_path / "old/far/away/photos"])
    )
    shutil.move(tmp_path / "old", tmp_path / "new")
    found = read_sightings(tmp_path / "new/results/run.csv")
    assert found.rows[["id", "species", "medium"]].to_numpy().tolist() == [
        ["x/1.jpg", "A", "picture"]
    ]
    assert found.rows["path"][0] == str(tmp_path / "new/far/away/photos/x/1.jpg")
    assert found.origin.model == str(tmp_path / "new/model")


def test_a_folder_beside_the_table_is_taken_only_if_no_other_has_the_names(tmp_path, write):
    table, photo = write("run.csv", RUN), write("may/x/1.jpg")
    assert read_sightings(table).rows["path"][0] == str(photo)
    other = write("june/x/1.jpg")
    assert read_sightings(table).rows["path"][0] == ""
    assert read_sightings(table, tmp_path / "june").rows["path"][0] == str(other)


def test_an_observation_is_shown_by_its_first_file(write):
    photo, _ = write("b.jpg"), write("a.jpg")
    data = write("data.csv", "path,observation\nb.jpg,7\na.jpg,7\n")
    run = pd.DataFrame({"query": ["7"], "species": "A", "probability": 1.0})
    assert read_sightings(run, data).rows["path"][0] == str(photo)


def test_a_track_is_one_sighting_at_its_best_box(tmp_path, write):
    write_reef(tmp_path)
    rows = read_sightings(write("fish.tracks.csv", RUN)).rows
    assert rows[["id", "frame", "x", "start", "end", "boxes", "accepted"]].to_numpy().tolist() == [
        ["reef:1", 1, 30, 0, 4, 3, True],
        ["reef:2", 1, 100, 2, 2, 1, False],
    ]


def test_ids_outlast_sorting_and_another_spelling_of_numbers(tmp_path):
    table = write_survey(tmp_path)
    ids = read_sightings(table).rows["id"].tolist()
    assert ids[1] == f"north/a.wav:900-905:{OWL}"
    rows = pd.read_csv(table).astype({"start": float})[::-1]
    rows.to_csv(table, sep=";", decimal=",", index=False)
    assert read_sightings(table).rows["id"].tolist() == ids[::-1]


def test_a_damaged_note_says_what_to_do(write):
    with pytest.raises(LifeclefError, match="Delete it, and pass --data"):
        read_origin(write("run.origin.json", "{").with_name("run.csv"))

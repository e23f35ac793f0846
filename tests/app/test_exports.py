import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pyproj import Geod

from fieldwork_files import (
    OWL,
    WREN,
    decide,
    review_survey,
    write_reef,
    write_survey,
    write_whistle,
)
from lifeclef.app.exports import export
from lifeclef.common.decisions import Box, Decision, Threshold
from lifeclef.common.errors import LifeclefError
from lifeclef.common.origin import origin_bytes, origin_file
from lifeclef.geo.occurrences import prepare

STORED = Path(__file__).parents[1] / "learn" / "stored"
RUN = f"""query,rank,species,probability,unknown,accepted
a.jpg,1,{OWL},0.9,0.05,true
a.jpg,2,{WREN},0.05,0.05,false
b.jpg,1,{WREN},0.5,0.2,false
b.jpg,2,{OWL},0.3,0.2,false
"""


@pytest.fixture
def table(tmp_path):
    return write_survey(tmp_path)


@pytest.fixture
def exported(table):
    return lambda format, out=None, **options: export(
        table, format, out, deployments=table.with_name("sites.csv"), **options
    )


def test_darwin_core_has_what_gbif_requires_and_what_a_person_decided(table, exported):
    ids = exported("darwin-core")["occurrenceID"]
    review_survey(table)
    rows = exported("darwin-core")
    assert rows[["eventDate", "scientificName", "locality"]].to_numpy().tolist() == [
        ["2024-05-01T06:00:05+02:00", "Cettia cetti", "Marsh"],
        ["2024-05-01T23:50:00+02:00", WREN, "Old quarry"],
        ["2024-05-02T00:05:00+02:00", OWL, "Old quarry"],
    ]
    same = rows[["basisOfRecord", "countryCode", "taxonRank", "kingdom", "geodeticDatum"]]
    assert (same == ["MachineObservation", "FR", "species", "Animalia", "EPSG:4326"]).all(axis=None)
    facts = [json.loads(cell) for cell in rows["dynamicProperties"]]
    assert [(one["probability"], one["confirmedByPerson"]) for one in facts] == [
        (None, True),
        (0.9, False),
        (0.8, True),
    ]
    assert ids.is_unique
    assert rows["occurrenceID"].tolist() == ids[:3].tolist()


@pytest.mark.parametrize("name", ["gbif.zip", "gbif.csv"])
def test_the_reader_of_occurrences_reads_darwin_core_back(exported, tmp_path, name):
    rows = exported("darwin-core", tmp_path / name, threshold=0.7)
    read = prepare(tmp_path / name)
    assert read.species.tolist() == [WREN, WREN, OWL]
    assert read.points.rows["id"].tolist() == rows["occurrenceID"].tolist()
    assert read.points.positions.pair[1].tolist() == [43.5521, 43.7213, 43.7213]
    assert read.points.days.astype(str).tolist() == ["2024-05-01", "2024-05-01", "2024-05-02"]


def test_occupancy_is_empty_where_nothing_was_recorded_and_zero_where_nothing_was_heard(cli, table):
    outcome = cli("export", table, "--format", "occupancy", "--deployments", "sites.csv")
    lines = [line.rsplit(",", 2)[0] for line in outcome.out.splitlines() if WREN not in line]
    assert lines == [
        "site,date,species,detected,detections,minutes,files",
        f"Marsh,2024-05-01,{OWL},0,0,20.0,1",
        *(f"Marsh,2024-05-0{day},{OWL},,,," for day in (2, 3, 4)),
        f"Old quarry,2024-05-01,{OWL},0,0,10.0,1",
        f"Old quarry,2024-05-02,{OWL},1,2,20.0,1",
        f"Old quarry,2024-05-03,{OWL},,,,",
        f"Old quarry,2024-05-04,{OWL},0,0,10.0,1",
    ]


def test_a_site_s_threshold_and_a_list_of_species_shape_the_occupancy_table(table, exported):
    decide(table).set_threshold(Threshold(OWL, 0.7, 0.9))
    totals = exported("occupancy", classes=["bubo_bubo", "Pica pica"]).groupby("species")
    assert totals["detections"].sum().to_dict() == {"bubo_bubo": 1, "Pica pica": 0}


def test_an_occupancy_table_beyond_the_limit_is_refused(exported, monkeypatch):
    monkeypatch.setattr("lifeclef.app.exports.histories.MOST_ROWS", 15)
    with pytest.raises(LifeclefError, match=r"2 sites by 4 days .* by 2 species is more than 15"):
        exported("occupancy")


@pytest.mark.parametrize("listed", [OWL, "bubo_BUBO", "Bubo bubo (Linnaeus, 1758)", "Bubo"])
def test_a_sensitive_record_is_coarse_and_tied_to_no_other(exported, listed):
    exact, rows = exported("darwin-core"), exported("darwin-core", sensitive=[listed])
    owls, others = (rows[rows["scientificName"] == name] for name in (OWL, WREN))
    assert others["decimalLatitude"].tolist() == [43.5521, 43.7213]
    assert owls[["decimalLatitude", "decimalLongitude", "eventDate"]].to_numpy().tolist() == 2 * [
        [43.75, 3.85, "2024-05-02"]
    ]
    corner = Geod(ellps="WGS84").inv(3.85, 43.75, 3.8, 43.7)[2]
    assert owls["coordinateUncertaintyInMeters"].between(corner, corner * 1.01).all()
    assert not any(word in owls.to_csv() for word in ("quarry", "north", "a.wav", "00:05"))
    assert not owls["occurrenceID"].isin(exact["occurrenceID"]).any()


def test_no_format_gives_a_sensitive_place_away(exported, write, tmp_path):
    listed = write("rare.csv", f"species,degrees\n{OWL},1\n")
    exported("parquet", tmp_path / "may.parquet", sensitive=listed)
    rows = pd.read_parquet(tmp_path / "may.parquet")
    assert rows["latitude"].tolist() == [43.7213, 43.5521, 43.5, 43.5]
    assert not any(word in rows[2:].to_csv() for word in ("quarry", "north", "900", "00:05"))
    histories = exported("occupancy", sensitive=listed)
    assert set(histories["site"]) == {"site 1", "site 2"}
    assert set(histories["latitude"]) == {43.5}
    assert histories["detections"].sum() == 4


def test_parquet_keeps_every_rank_with_its_type(write, tmp_path):
    sites = pd.DataFrame({"folder": ["."], "date": "2024-05-01"})
    export(write("run.csv", RUN), "parquet", tmp_path / "run.parquet", deployments=sites)
    rows, plain = pd.read_parquet(tmp_path / "run.parquet"), pd.read_csv(tmp_path / "run.csv")
    pd.testing.assert_frame_equal(rows[plain.columns], plain)
    assert rows["sure"].tolist() == [True, False, False, False]
    assert str(rows["date"][0]) == "2024-05-01"


def test_only_sure_and_dated_answers_are_published(write, caplog):
    run, sites = write("run.csv", RUN), pd.DataFrame({"folder": ["."], "date": "2024-05-01"})
    assert export(run, "darwin-core", deployments=sites)["scientificName"].tolist() == [OWL]
    assert "Left out 1 of 2 answers as unsure" in caplog.text
    assert len(export(run, "darwin-core", deployments=sites, threshold=0.5)) == 2
    with pytest.raises(LifeclefError, match="No record has a date"):
        export(run, "darwin-core")
    with pytest.raises(LifeclefError, match="No answer is sure"):
        export(run, "darwin-core", deployments=sites, threshold=1)


def test_what_is_likely_at_a_place_is_never_published_as_seen(write):
    run = write("run.csv", f"query,rank,species,probability\n7,1,{OWL},0.2\n")
    points = write("points.csv", "gbifID,decimalLatitude,decimalLongitude\n7,43.5,3.5\n")
    zipped = shutil.make_archive(str(run.with_name("download")), "zip", run.parent, points.name)
    for data in points, zipped:
        assert export(run, "parquet", data=data)["latitude"].tolist() == [43.5]
    for format in ("darwin-core", "occupancy"):
        with pytest.raises(LifeclefError, match="only says what is likely"):
            export(run, format, data=points)


def test_rejecting_a_track_lowers_max_n(tmp_path):
    table = write_reef(tmp_path)

    def max_n():
        counts = export(table, "counts").query("species != 'unknown'")
        return counts[["deployment", "max_n", "frames"]].to_numpy().tolist()

    assert max_n() == [["reef", 2, 3], ["bare.mp4", 0, 30]]
    box = Box("reef", 1, 100, 40, 30, 20)
    decide(table, Decision("reef", "Chromis Chrysura", "nothing", boxes=(box,)))
    assert max_n() == [["reef", 1, 3], ["bare.mp4", 0, 30]]


def test_a_track_is_one_individual_under_a_name_that_gbif_can_parse(tmp_path):
    sites = pd.DataFrame({"folder": ["."], "date": "2024-05-01"})
    rows = export(write_reef(tmp_path), "darwin-core", deployments=sites)
    assert rows[["scientificName", "individualCount", "occurrenceRemarks"]].to_numpy().tolist() == [
        ["Chromis chrysura", 1, "From reef, frame 1"]
    ]


def test_decisions_reach_the_editors_and_the_editions_formats(cli, table, write, tmp_path):
    review_survey(table)
    assert cli("export", table, "--format", "audacity", "--out", "labels").status == 0
    labels = [path.read_text() for path in sorted((tmp_path / "labels").glob("*/*"))]
    assert [re.findall(r"[A-Z]\w+", text) for text in labels] == [
        ["Troglodytes", "Bubo"],
        [],
        ["Cettia"],
    ]
    decide(write("run.csv", RUN), Decision("b.jpg", WREN, "corrected", OWL))
    command = "export", "run.csv", "--format", "birdclef2014"
    assert cli(*command).out.splitlines()[2:] == [f"b;{OWL};1.0;1"]
    assert cli(*command, "--unreviewed").out.splitlines()[2] == f"b;{WREN};0.5;1"


def test_a_name_is_never_a_formula(write, tmp_path):
    run = write(
        "run.csv", "query,rank,species,probability\n=cmd.jpg,1,=1+1,0.9\n=b.jpg,1,Pica,0.9\n"
    )
    sites = pd.DataFrame({"folder": ["."], "site": "@SUM(A1)", "date": "2024-05-01"})
    export(run, "occupancy", tmp_path / "o.csv", deployments=sites)
    export(run, "darwin-core", tmp_path / "d.zip", deployments=sites)
    shutil.unpack_archive(tmp_path / "d.zip", tmp_path)
    for file, name in ("o.csv", "'=1+1"), ("occurrence.csv", "From =b.jpg"):
        cells = pd.read_csv(tmp_path / file, dtype=str).iloc[0].dropna().tolist()
        assert {name, "'@SUM(A1)"} <= set(cells)
        assert not any(cell[0] in "=+-@" for cell in cells)


def test_nothing_that_the_export_rests_on_can_be_overwritten(cli, table):
    review_survey(table)
    for name in ("may.csv", "may.files.csv", "may.review.sqlite", "sites.csv"):
        options = "--deployments", "sites.csv", "--out", name, "--overwrite"
        assert "is also the input" in cli("export", table, "--format", "occupancy", *options).err
    assert cli("export", table, "--format", "raven", "--sensitive", "sites.csv").status == 2


def test_a_model_trained_over_is_not_credited_with_the_old_answers(table, exported, tmp_path):
    model = shutil.copytree(STORED / "format-1-bird-baseline", tmp_path / "model")
    origin_file(table).write_bytes(origin_bytes(table, model, []))
    (before,) = set(exported("darwin-core")["identifiedBy"])
    digest = re.fullmatch(r"lifeclef bird model (\w{8}) \(mfcc-baseline\)", before)[1]
    shutil.copytree(STORED / "format-1-bird-mfcc", model, dirs_exist_ok=True)
    assert set(exported("darwin-core")["identifiedBy"]) == {f"lifeclef model {digest}"}


@pytest.fixture
def birdnet(write, tmp_path):
    """Write BirdNET-Analyzer's table of two recordings, of which the second is silent."""
    for day in (1, 2):
        write_whistle(tmp_path / f"audio/2024050{day}_053000.wav")
    rows = [(OWL, "Uhu"), ("Human vocal", "Human vocal"), ("Engine", "Engine")]

    def table(*columns):
        names = pd.DataFrame(rows, columns=["Scientific name", "Common name"])[list(columns)]
        spans = {"Start (s)": 0, "End (s)": 3, "Confidence": 0.9}
        cells = names.assign(File=str(tmp_path / "audio/20240501_053000.wav"), **spans)
        return write("BirdNET_CombinedTable.csv", cells.to_csv(index=False))

    return table


def test_neither_people_nor_common_names_are_published_as_species(birdnet):
    terms = ["scientificName", "vernacularName", "identifiedBy"]
    with pytest.raises(LifeclefError, match="requires scientific names, not Uhu"):
        export(birdnet("Common name"), "darwin-core")
    for rows in (
        export(birdnet("Common name"), "darwin-core", names={"Uhu": OWL}),
        export(birdnet("Scientific name", "Common name"), "darwin-core"),
    ):
        assert rows[terms].to_numpy().tolist() == [[OWL, "Uhu", "BirdNET-Analyzer"]]


def test_a_sensitive_list_in_other_names_protects_or_is_refused(birdnet):
    both = birdnet("Scientific name", "Common name")
    assert export(both, "parquet", sensitive=["Uhu"])["file"].tolist() == ["withheld 1"]
    assert export(both, "parquet", sensitive=["Pica pica"])["start"].tolist() == [0]
    for column, listed in ("Common name", OWL), ("Scientific name", "Eurasian Eagle-Owl"):
        with pytest.raises(LifeclefError, match="nothing would be protected"):
            export(birdnet(column), "parquet", sensitive=[listed])


def test_occupancy_needs_to_know_of_the_silent_recordings(birdnet, tmp_path):
    table = birdnet("Scientific name")
    with pytest.raises(LifeclefError, match="those are the zeros"):
        export(table, "occupancy")
    rows = export(table, "occupancy", data=tmp_path / "audio")
    assert rows[["site", "species", "detected", "minutes"]].to_numpy().tolist() == [
        ["audio", OWL, 1, 0.2],
        ["audio", OWL, 0, 0.2],
    ]


def test_a_site_s_threshold_may_lie_below_the_detector_s(table, exported):
    files = table.with_name("may.files.csv")
    pd.read_csv(files).assign(threshold=0.85).to_csv(files, index=False)
    assert exported("darwin-core")["scientificName"].tolist() == [WREN]
    decide(table).set_threshold(Threshold(OWL, 0.6, 0.9))
    assert exported("darwin-core")["scientificName"].tolist() == [WREN, OWL, OWL]


def test_a_fish_keeps_its_id_when_tracks_are_numbered_anew(tmp_path):
    table, sites = write_reef(tmp_path), pd.DataFrame({"folder": ["."], "date": "2024-05-01"})
    before = export(table, "darwin-core", deployments=sites)
    pd.read_csv(table).replace({"track": {1: 2, 2: 1}}).to_csv(table, index=False)
    assert export(table, "darwin-core", deployments=sites).equals(before)

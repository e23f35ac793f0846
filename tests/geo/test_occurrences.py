import json
import zipfile

import numpy as np
import pandas as pd
import pyproj
import pytest

from lifeclef import geo
from lifeclef.common.errors import LifeclefError


def table(**columns):
    size = len(next(iter(columns.values())))
    usual = {"species": "Abies alba", "latitude": 45 + np.arange(size) / 100, "longitude": 3.0}
    return pd.DataFrame(usual | columns)


def reasons(prepared):
    return dict(zip(prepared.removed["id"], prepared.removed["reason"], strict=True))


@pytest.mark.parametrize(
    ("column", "absent", "present"),
    [
        ("occurrenceStatus", "ABSENT", "PRESENT"),
        ("presence", "not found", "yes"),
        ("presence", "FALSE", ""),
        ("individualCount", "0", "10"),
        ("OBSERVATION COUNT", "0", "X"),
    ],
)
def test_absences_are_not_presences(column, absent, present):
    assert reasons(geo.prepare(table(**{column: [present, absent]}))) == {"2": "an absence"}


@pytest.mark.parametrize("column", ["occ", "PA", "pres_abs", "Presence-Absence", "observed"])
def test_a_column_of_yes_and_no_under_a_likely_name_marks_absences(column):
    rows = table(**{column: [1, 0]})
    assert reasons(geo.prepare(rows)) == {"2": f"an absence, by the column {column}"}
    assert geo.prepare(rows, covariates=[column]).removed.empty
    assert geo.prepare(table(**{column: ["by ear", "0"]})).removed.empty


def test_a_doubtful_presence_is_none():
    rows = table(occurrenceStatus=["present", "doubtful", "NA"])
    assert reasons(geo.prepare(rows)) == dict.fromkeys("23", "not stated to be present")


def test_genera_and_families_among_binomials_are_no_species():
    binomials = ["Argia moesta", "Argia sedula", "Anax junius", "Lestes dryas", "Lestes sponsa"]
    higher = ["Argia", "Coenagrionidae", "Ischnura sp."]
    assert geo.prepare(table(species=[*binomials, *higher])).species.tolist() == binomials
    for names in (higher, ["Robin", "Wood pigeon", "Blue tit"]):
        assert geo.prepare(table(species=names)).removed.empty


def test_a_second_range_that_mirrors_the_first_is_named_and_kept(caplog, raster):
    italy = np.random.default_rng(0).normal([42, 12], 1.5, (100, 2))
    rows = table(
        latitude=[*italy[:70, 0], *italy[70:, 1]], longitude=[*italy[:70, 1], *italy[70:, 0]]
    )
    assert geo.prepare(rows).removed.empty
    assert "may have latitude and longitude swapped, and are kept: row 71" in caplog.text
    europe = geo.Rasters(raster("heat", np.ones((20, 20))))
    assert 25 <= len(geo.prepare(rows, rasters=europe).removed) <= 30


def test_0_0_on_a_plane_is_a_fault_only_far_from_the_rest():
    for start, removed in (300_000, 1), (200, 0):
        metres = [0, *range(start, start + 2000, 200)]
        assert (
            len(geo.prepare(pd.DataFrame({"species": "a", "x": metres, "y": metres})).removed)
            == removed
        )


def test_a_status_of_native_or_alien_is_no_absence():
    assert reasons(geo.prepare(table(status=["N", "A", "Absent"]))) == {"3": "an absence"}


def test_bad_positions_are_named(caplog):
    rows = table(latitude=[45 + n / 10 for n in range(12)] + [0, 431.2, 3.0, 130, None])
    rows.loc[12:, "longitude"] = [0, 3, 45.5, 30, 3]
    with caplog.at_level("INFO"):
        assert reasons(geo.prepare(rows)) == {
            "13": "the position 0,0",
            "14": "an impossible position",
            "15": "latitude and longitude swapped",
            "16": "latitude and longitude swapped",
            "17": "no position",
        }
    assert "removed 1 row (the position 0,0): row 13" in caplog.text


def test_a_far_record_that_is_not_mirrored_is_kept():
    rows = table(latitude=[45 + n / 10 for n in range(12)] + [-21.1], longitude=[3] * 12 + [55.5])
    assert geo.prepare(rows).removed.empty


@pytest.mark.parametrize(
    ("latitude", "longitude", "cause"), [(150.2, -33.9, "swapped"), (6_500_000, 700_000, "metres")]
)
def test_a_table_of_impossible_positions_is_refused(latitude, longitude, cause):
    with pytest.raises(LifeclefError, match=f"row 1: .*{cause}"):
        geo.prepare(table(latitude=[latitude], longitude=[longitude]))


def test_a_duplicate_is_one_species_at_one_place_on_one_day():
    species = ["Abies alba", "abies_alba", "Abies alba Mill.", "Abies alba", "Picea abies"]
    dates = ["2020-05-23", "23/05/2020", "2020-05-23 10:00", "2020-05-24", "2020-05-23"]
    prepared = geo.prepare(table(species=species, date=dates, latitude=45.0))
    assert reasons(prepared) == {"2": "a duplicate", "3": "a duplicate"}


def test_names_take_the_spelling_of_the_reference():
    rows = table(species=["abies alba Mill.", "Picea excelsa", "Rosa canina", "?"])
    prepared = geo.prepare(
        rows, reference=["Abies alba", "Picea abies"], names={"Picea excelsa": "Picea abies"}
    )
    assert prepared.species.tolist() == ["Abies alba", "Picea abies"]
    assert reasons(prepared) == {"3": "not in the reference list", "4": "not named to species"}


def test_filters_keep_the_rows_that_state_no_value():
    rows = table(FirstResPLv2Score=[0.97, 0.98, None, 0.99], accuracy=[5, -1, None, 31])
    assert reasons(geo.prepare(rows, min_confidence=0.98, max_uncertainty=30)) == {
        "1": "confidence below 0.98",
        "4": "uncertainty above 30",
    }
    with pytest.raises(LifeclefError, match="no column 'confidence'"):
        geo.prepare(table(id=[1]), min_confidence=0.5)


@pytest.mark.parametrize("form", ["geojson", "wkt"])
def test_the_polygons_buffer_is_in_metres_on_every_side(form, write):
    ring = [[10, 60], [12, 60], [12, 61], [10, 61], [10, 60]]
    shape = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}}
    wkt = f"POLYGON (({', '.join(f'{x} {y}' for x, y in ring)}))"
    text = json.dumps({"type": "FeatureCollection", "features": [shape | {"properties": {}}]})
    starts, bearings = (
        np.repeat([[11, 60], [12, 60.5], [11, 60.5]], 2, 0).T,
        [180, 180, 90, 90, 0, 0],
    )
    east, north, _ = pyproj.Geod(ellps="WGS84").fwd(*starts, bearings, [25, 35] * 3)
    polygon = write("region", text if form == "geojson" else wkt)
    prepared = geo.prepare(table(latitude=north, longitude=east), within=polygon)
    assert reasons(prepared) == {"2": "outside the polygon", "4": "outside the polygon"}


def test_projected_coordinates_are_converted():
    rows = pd.DataFrame({"species": ["a"], "X": [700_000], "Y": [6_600_000]})
    positions = geo.prepare(rows, crs="2154").points.positions
    assert np.ravel(positions.pair) == pytest.approx([3, 46.5])  # the origin of Lambert-93
    assert not geo.prepare(rows).points.positions.on_globe


def test_timestamps_are_days():
    days = geo.prepare(table(date=["1.494956e+12", "1587938400", "20200423", "NA"])).points.days
    assert days.astype(str).tolist() == ["2017-05-16", "2020-04-27", "2020-04-23", "NaT"]


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


GBIF = (
    "gbifID\tclass\tspecies\ttaxonRank\tlocality\tdecimalLatitude\tdecimalLongitude\ttaxonKey\n"
    '11\tPinopsida\tAbies alba\tSUBSPECIES\t"Le Bois\t45.1\t3.2\t7\n'
    "12\tPinopsida\t\tGENUS\t\t45.2\t3.2\t8\n"
    '13\tPinopsida\tPicea abies\tSPECIES\t5" N\t45.3\t3.2\t9\n'
)


def test_a_gbif_download_quotes_nothing(tmp_path, write):
    for source in write("0001.csv", GBIF), zipped(tmp_path / "0001.zip", {"0001.csv": GBIF}):
        prepared = geo.prepare(source)
        assert prepared.species.tolist() == ["Abies alba", "Picea abies"]
        assert geo.prepare(source, covariates=["taxonKey"]).points.rows["taxonKey"].tolist() == [
            "7",
            "9",
        ]
        assert prepared.removed[["row", "id"]].to_numpy().tolist() == [[3, "12"]]


def descriptor(location="o.txt"):
    return f"""<archive xmlns="http://rs.tdwg.org/dwc/text/">
    <core rowType="x/Event" fieldsTerminatedBy="," ignoreHeaderLines="0">
      <files><location>e.txt</location></files><id index="0"/>
      <field index="2" term="x/decimalLongitude"/><field index="1" term="x/decimalLatitude"/></core>
    <extension rowType="x/Occurrence" fieldsTerminatedBy="\\t" ignoreHeaderLines="1">
      <files><location>{location}</location></files><coreid index="0"/>
      <field index="1" term="x/scientificName"/></extension></archive>"""


def test_an_archives_events_give_its_occurrences_their_place(tmp_path):
    files = {"e.txt": "e1,45,3\ne2,46,4\n", "o.txt": "a\tb\ne2\tAbies alba\ne1\tPicea abies\n"}
    archive = zipped(tmp_path / "a.zip", files | {"meta.xml": descriptor()})
    assert geo.prepare(archive).points.positions.north.tolist() == [46, 45]


def test_an_archive_cannot_name_a_file_outside_itself(write):
    write("secret.txt", "a\tb\ne1\tAbies alba\n")
    with pytest.raises(LifeclefError, match="lacks"):
        geo.prepare(write("archive/meta.xml", descriptor("../secret.txt")).parent)


def test_a_cut_download_is_refused(tmp_path, write):
    whole = zipped(tmp_path / "whole.zip", {"0001.csv": GBIF}).read_bytes()
    with pytest.raises(LifeclefError, match="Is the download whole"):
        geo.prepare(write("cut.zip", whole[:100]))


def test_what_is_prepared_reads_back_the_same(tmp_path):
    rows = pd.DataFrame({"spid": ["=a", "b"], "x": [700_000, 650_000], "y": 6_600_000, "ph": 6.5})
    prepared = geo.prepare(rows, crs="EPSG:2154")
    prepared.write(tmp_path / "clean.csv")
    again = geo.prepare(tmp_path / "clean.csv")
    assert again.species.tolist() == ["=a", "b"]
    assert np.array_equal(again.points.positions.pair, prepared.points.positions.pair)


def test_ambiguous_dates_stop_only_what_depends_on_them(tmp_path):
    prepared = geo.prepare(table(date=["03/04/2020", "05/04/2020"]))
    prepared.write(tmp_path / "clean.csv")
    assert pd.read_csv(tmp_path / "clean.csv")["date"].tolist() == ["03/04/2020", "05/04/2020"]
    with pytest.raises(LifeclefError, match="03/04/2020 may have its day or its month first"):
        _ = prepared.points.days


def test_a_model_that_knows_no_dates_predicts_for_ambiguous_ones():
    model = geo.train(table(species=["a", "a", "b"] * 20), method="frequency")
    run = model.predict(table(id=["007"], date="03/04/2020"), top=1)
    assert run[["query", "species"]].to_numpy().tolist() == [["007", "a"]]


def test_na_is_no_species_where_r_wrote_it_for_other_gaps_too():
    prepared = geo.prepare(table(species=["NA", "Abies alba"], count=["1", "NA"]))
    assert reasons(prepared) == {"1": "not named to species"}

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldwork_files import SITES, write_photo, write_reef, write_survey
from lifeclef.app.fieldwork import read_fieldwork
from lifeclef.app.fieldwork.sensitive import coarsen
from lifeclef.app.fieldwork.times import as_iso, localise, read_times, split_by_hour
from lifeclef.common.errors import LifeclefError


def events(*files):
    return pd.DataFrame({"file": files, "start": 60, "end": 65, "species": "A", "probability": 0.9})


def test_times_become_local_as_the_standard_library_has_them():
    moments = [datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=7.3 * n) for n in range(1200)]
    zones = ["Europe/Paris", "America/St_Johns", "Australia/Lord_Howe"] * 400
    readings = read_times(pd.Series([moment.isoformat() for moment in moments]))
    local = localise(readings, pd.Series(zones), pd.Series([""] * 1200))
    expected = [m.astimezone(ZoneInfo(z)).isoformat() for m, z in zip(moments, zones, strict=True)]
    assert as_iso(local).tolist() == expected


@pytest.mark.parametrize(
    ("columns", "time"),
    [
        ({}, "2024-07-01T23:31:00"),
        ({"timezone": "Europe/Paris"}, "2024-07-01T23:31:00+02:00"),
        ({"timezone": "Europe/Paris", "clock": "UTC"}, "2024-07-02T01:31:00+02:00"),
        ({"timezone": "-5", "clock": "UTC+1"}, "2024-07-01T17:31:00-05:00"),
    ],
)
def test_a_time_in_a_name_is_local_unless_the_clock_is_stated(columns, time):
    sites = pd.DataFrame({"folder": ["."], **columns})
    rows = read_fieldwork(events("20240701_233000.wav"), deployments=sites).rows
    assert as_iso(rows).tolist() == [time]


def test_the_nearest_folder_decides_and_a_longer_name_is_another_folder(caplog):
    sites = pd.DataFrame({"folder": ["north", "North\\2024\\", "b.wav"], "site": ["N", "N24", "B"]})
    files = (
        "north/a.wav",
        "north/2024/x/a.wav",
        "D:/audio/north/a.wav",
        "north/b.wav",
        "north2/a.wav",
    )
    rows = read_fieldwork(events(*files), deployments=sites).rows
    assert rows["site"].tolist() == ["N", "N24", "N", "B", ""]
    assert "no row for 1 file: north2/a.wav" in caplog.text


def test_a_spreadsheet_s_deployments_give_the_same_places(tmp_path, write):
    table = write_survey(tmp_path)
    typed = SITES.replace(",", ";").replace(".", ",").replace("timezone", "Time Zone")
    typed = "Our recorders\n\n" + typed.replace("latitude", "Lat").replace("Europe", "europe")
    clean, other = (
        read_fieldwork(table, deployments=sites).rows
        for sites in (tmp_path / "sites.csv", write("typed.csv", typed.encode("utf-16")))
    )
    pd.testing.assert_frame_equal(clean, other)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("north,95,3,", "row 2: latitude is 95"),
        ("north,45,,", "there is no longitude"),
        ("north,45,3,Paris time", "timezone is Paris time, which is neither"),
        ("north,45,3,\nNorth/,46,3,", "row 3: folder is North/, which an earlier row"),
        ("east,45,3,", "No folder of .* holds any of the files"),
    ],
)
def test_bad_deployments_are_refused_by_row(write, rows, message):
    sites = write("sites.csv", f"folder,latitude,longitude,timezone\n{rows}\n")
    with pytest.raises(LifeclefError, match=message):
        read_fieldwork(events("north/a.wav"), deployments=sites)


def test_a_photo_s_own_position_beats_its_folder_s(tmp_path):
    write_photo(tmp_path / "a/1.jpg", taken="2024:05:01 14:30:00", position=(43.5, 3.25))
    write_photo(tmp_path / "a/2.jpg")
    run = pd.DataFrame({"query": ["a/1.jpg", "a/2.jpg"], "species": "X", "probability": 1.0})
    sites = pd.DataFrame({"site": ["a"], "lat": 10, "lon": 20, "date": "2 June 2024"})
    rows = read_fieldwork(run, data=tmp_path, deployments=sites).rows
    assert rows[["latitude", "longitude"]].to_numpy().tolist() == [[43.5, 3.25], [10, 20]]
    assert as_iso(rows).tolist() == ["2024-05-01T14:30:00", "2024-06-02"]


def test_a_stated_time_is_one_video_s_and_only_the_day_of_several(tmp_path):
    table, when = write_reef(tmp_path), {"date": "2024-05-01", "time": "09:00"}
    times = [
        as_iso(read_fieldwork(table, deployments=pd.DataFrame({"folder": [name], **when})).rows)[0]
        for name in ("reef", ".")
    ]
    assert times == ["2024-05-01T09:00:02", "2024-05-01"]


def test_folders_are_sites_unless_they_are_species():
    def sites(*queries):
        run = pd.DataFrame({"query": queries, "species": "Pica pica", "probability": 1.0})
        return read_fieldwork(run).rows["site"].tolist()

    assert sites("2024/n/05/a.jpg", "2024/s/05/a.jpg") == ["n", "s"]
    assert sites("Pica_pica/a.jpg", "Bubo_bubo/a.jpg") == ["", ""]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 10**5)), min_size=1, max_size=5))
def test_no_minute_is_lost_or_doubled_between_hours(spans):
    starts, seconds = zip(*spans, strict=True)
    local = pd.to_datetime(starts, unit="s")
    hours = split_by_hour(
        pd.DataFrame({"local": local, "seconds": seconds, "has_time": True, "site": ""})
    )
    assert (hours.groupby("file")["minutes"].sum() * 60).tolist() == pytest.approx(seconds)
    assert hours["minutes"].between(0, 60).all()


@given(st.floats(-90, 90), st.floats(-180, 180), st.sampled_from([0.01, 0.1, 0.25, 1]))
def test_a_coarse_position_is_the_centre_of_its_cell(north, east, cell):
    exact = pd.DataFrame({"latitude": [north], "longitude": [east]})
    coarse = coarsen(exact, cell)
    assert ((coarse - exact).abs() <= cell / 2 + 1e-6).all(axis=None)
    assert (coarse / cell % 1).to_numpy() == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("date", "time"),
    [
        ("", "2024-05-01T05:31:00"),
        ("2024-05-01", "2024-05-01T05:31:00"),
        ("2024-05-01 07:00", "2024-05-01T07:01:00"),
        ("2023-06-20", "2023-06-20"),
    ],
)
def test_a_listed_day_keeps_the_time_of_a_clock_that_agrees_with_it(date, time):
    data = pd.DataFrame({"path": ["20240501_053000.wav"], "date": date})
    assert as_iso(read_fieldwork(events(*data["path"]), data=data).rows).tolist() == [time]


def test_one_video_may_be_the_data(tmp_path, write):
    video = write("bare.mp4")
    files = read_fieldwork(write_reef(tmp_path), data=video).files
    assert files[["name", "path", "seconds"]].to_numpy().tolist()[1] == ["bare.mp4", str(video), 60]


@pytest.mark.parametrize(
    ("day", "time"),
    [("2024-05-21 00:00:00", "06:30"), ("45433", "0,270833333"), ("45433.270833333", "")],
)
def test_a_time_is_read_as_spreadsheets_write_it(day, time):
    sites = pd.DataFrame({"folder": ["."], "date": day, "time": time})
    rows = read_fieldwork(events("a.wav"), deployments=sites).rows
    assert as_iso(rows).tolist() == ["2024-05-21T06:31:00"]


def test_an_ambiguous_date_of_a_deployment_matters_only_to_files_without_their_own():
    sites = pd.DataFrame({"folder": ["."], "date": "03/04/2020"})
    rows = read_fieldwork(events("20200405_233000.wav"), deployments=sites).rows
    assert as_iso(rows).tolist() == ["2020-04-05T23:31:00"]
    with pytest.raises(LifeclefError, match="03/04/2020 may have its day or its month first"):
        read_fieldwork(events("a.wav"), deployments=sites)

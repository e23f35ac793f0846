import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from lifeclef import bird
from lifeclef.bird.detection import merge_windows
from lifeclef.bird.distractors import RATE as DISTRACTOR_RATE
from lifeclef.bird.distractors import distractors
from lifeclef.bird.scanning import Scanner
from lifeclef.bird.synthetic import RATE, SONGS, write_soundscape
from lifeclef.common.evaluation import evaluate
from lifeclef.learn.prior import Prior


@pytest.fixture(scope="module")
def model(bird_model):
    return bird.load(bird_model)


@pytest.fixture(scope="module")
def recorders(tmp_path_factory):
    """Two recorders, whose files have one name."""
    folder = tmp_path_factory.mktemp("recorders")
    for seed, site in enumerate(("north", "south")):
        write_soundscape(folder / site / "20240501_053000.wav", seconds=122, seed=seed)
    return folder


@pytest.fixture(scope="module")
def found(model, recorders):
    return model.detect(recorders)


def sing(name, seconds, seed=5):
    return SONGS[name].sing(np.random.default_rng(seed), seconds)


def test_songs_are_found_where_they_were_laid(found, recorders):
    assert list(found)[:5] == ["file", "start", "end", "species", "probability"]
    assert set(found["file"]) == {"north/20240501_053000.wav", "south/20240501_053000.wav"}
    scores = evaluate(found, recorders)
    assert scores["precision"] > 0.9
    assert scores["recall"] > 0.7  # two of the six songs are nearly the same


def test_an_event_has_its_clock_time(found):
    expected = pd.Timestamp("2024-05-01 05:30") + pd.to_timedelta(found["start"], "s")
    assert (pd.to_datetime(found["time"]) == expected).all()


def test_a_long_song_is_one_event_that_ends_with_the_file(model, tmp_path):
    soundfile.write(tmp_path / "long.wav", sing("Avis gravis", 22.5), RATE)
    events, windows = model.detect(tmp_path), model.detect(tmp_path, windows=True, threshold=0.5)
    assert events[["start", "end", "species"]].to_numpy().tolist() == [[0, 22.5, "Avis gravis"]]
    assert windows["start"].tolist() == [0, 5, 10, 15, 20]
    assert events["probability"][0] == windows["probability"].max()


def test_weather_engines_and_silence_give_no_species(model, tmp_path):
    sound = np.concatenate([one / np.abs(one).max() for one in distractors(21, seed=9)])
    soundfile.write(tmp_path / "noise.wav", sound, DISTRACTOR_RATE)
    soundfile.write(tmp_path / "silence.wav", np.zeros(12 * RATE), RATE)
    soundfile.write(tmp_path / "one sample.wav", [0.5], RATE)
    found = model.detect(tmp_path)
    assert found.empty
    assert found.attrs["durations"] == {"noise.wav": 84, "one sample.wav": 0, "silence.wav": 12}


def test_real_noises_give_hardly_any_species(model, real_data):
    assert model.detect(real_data / "bird/noise")["file"].nunique() <= 2


def test_a_list_narrows_the_answers_and_changes_none(model, recorders, found, write, caplog):
    listed = write("list.txt", "avis GRAVIS\nAvis rapida_Quick Bird\nAvis absens\n")
    wanted = found[found["species"].isin(["Avis gravis", "Avis rapida"])].reset_index(drop=True)
    assert len(wanted)
    pd.testing.assert_frame_equal(model.detect(recorders, species=listed, workers=1), wanted)
    assert "cannot find: Avis absens" in caplog.text


def test_a_prior_changes_the_odds_by_the_day_on_the_recorders_clock(model, recorders):
    class InMay(Prior):
        species = ("Avis gravis",)

        def ratios(self, places):
            return np.where(places.days == np.datetime64("2024-05-01"), 4.0, 1.0)[:, None]

    plain, helped = (
        model.detect(recorders, species=["Avis gravis"], windows=True, threshold=1e-9, **options)
        for options in ({}, {"prior": InMay(), "at": (43.6, 3.9)})
    )
    odds, better = (rows["probability"] / (1 - rows["probability"]) for rows in (plain, helped))
    assert better.tolist() == pytest.approx((4 * odds).tolist(), rel=1e-3)


def test_five_times_the_sound_takes_no_more_memory(model, tmp_path):
    scanner = Scanner(model.extractor, model.scorer, model.presence, np.arange(6), 0.5)
    minute, peaks = sing("Avis gravis", 60), []
    for minutes in (4, 20):
        soundfile.write(tmp_path / "long.wav", np.tile(minute, minutes)[::2], RATE // 2)
        tracemalloc.start()
        scanner(tmp_path / "long.wav")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


@given(st.sets(st.tuples(st.integers(0, 9), st.integers(0, 2))))
def test_merging_joins_exactly_the_neighbours(finds):
    windows, species = np.array(list(finds), int).reshape(-1, 2).T
    first, last, named, _ = merge_windows(windows, species, np.ones(len(finds)))
    events = list(zip(first.tolist(), last.tolist(), named.tolist(), strict=True))
    assert sorted((w, s) for a, b, s in events for w in range(a, b + 1)) == sorted(finds)
    assert not {(w, s) for a, b, s in events for w in (a - 1, b + 1)} & finds


def test_a_model_from_before_soundscapes_scans_them(recorders):
    stored = next((Path(__file__).parents[1] / "learn/stored").glob("format-1-bird-mfcc"))
    found = bird.load(stored).detect(recorders / "north")
    assert evaluate(found, recorders / "north")["recall"] >= 0.5


def test_the_command_lists_all_files_and_clips_the_best(cli, bird_model, recorders, write):
    shutil.copytree(recorders, "audio")
    write("audio/north/broken.wav", "notes")
    Path("audio/south/20240501_053000.wav").rename("audio/south/19700101_000000.wav")
    outcome = cli("bird", "detect", bird_model, "audio", "--out", "found.csv")
    assert outcome.status == 3
    assert "clock was not set" in outcome.err
    assert pd.read_csv("found.files.csv")["clock"].tolist() == ["name", "unset"]
    assert pd.read_csv("found.skipped.csv")["query"].tolist() == ["north/broken.wav"]
    assert cli("bird", "detect", bird_model, "audio", "--out", "found.csv").status == 1

    assert cli("bird", "clips", "found.csv", "audio", "--out", "clips", "--best", 1).status == 0
    found, clips = pd.read_csv("found.csv"), pd.read_csv("clips/clips.csv")
    assert clips["probability"].tolist() == found.groupby("species")["probability"].max().tolist()
    for clip in clips.itertuples():
        whole, rate = soundfile.read(f"audio/{clip.observation}")
        expected = whole[round(clip.from_second * rate) : round(clip.to_second * rate)]
        assert np.array_equal(soundfile.read(f"clips/{clip.path}")[0], expected)

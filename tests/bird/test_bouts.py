import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from lifeclef import bird
from lifeclef.bird.bouts import find_bouts
from lifeclef.bird.excerpts import cut
from lifeclef.bird.lessons import read_labelled_sound, read_unknown_sound
from lifeclef.bird.synthetic import write_soundscape
from lifeclef.common.errors import LifeclefError
from lifeclef.common.evaluation import evaluate


def test_a_model_is_learned_from_labels_beside_soundscapes(tmp_path, songs):
    for seed in range(5):
        write_soundscape(tmp_path / f"{seed}.wav", seconds=122, seed=seed)
    model = bird.train(tmp_path, method="mfcc")
    assert (model.validation.records, model.validation.observations) == (30, 5)
    assert evaluate(model.predict(songs), songs).score > 0.9


def test_clips_stand_in_for_their_recording_and_keep_what_is_known_of_it(tmp_path, write):
    for name in "ab":
        soundfile.write(tmp_path / f"{name}.wav", np.arange(240_000) / 2**18, 8000, "PCM_24")
    table = write("whole.csv", "path,species,author,lat\na.wav,x,Ann,43.5\nb.wav,y,Bo,\n")
    timed = write(
        "timed.csv",
        "path,start,end,species\na.wav,3,7,x\na.wav,6,9,y\na.wav,8,9,noise\na.wav,15,18,Noise\n"
        "a.wav,22,23,x?\na.wav,23,26,rain\na.wav,40,41,x\nlost.wav,1,2,x\n",
    )
    records = read_labelled_sound([table, timed]).set_index("query")
    assert records["problem"][records["problem"] != ""].to_dict() == {
        "a.wav (39.5-41.5 s)": "it lies past the recording's end",
        "lost.wav (0.5-2.5 s)": "its recording was not found",
    }
    shown = records.loc[records["problem"] == "", ["species", "background_species", "author"]]
    assert {query: tuple(row) for query, row in shown.iterrows()} == {
        "b.wav": ("y", "", "Bo"),
        "a.wav (2.75-7.25 s)": ("x", "y", "Ann"),
        "a.wav (5.75-9.25 s)": ("y", "x", "Ann"),
        "a.wav (14.75-18.25 s)": ("", "", "Ann"),
    }
    assert records.index[records["is_unknown"].eq(True)].tolist() == ["a.wav (14.75-18.25 s)"]
    clip = records.loc["a.wav (2.75-7.25 s)"]
    assert clip["latitude"] == 43.5
    assert np.array_equal(soundfile.read(clip["path"])[0] * 2**18, np.arange(22_000, 58_000))


def test_species_folders_keep_their_labels_beside_annotations(songs, tmp_path, write):
    folder = shutil.copytree(songs, tmp_path / "labelled")
    write("labelled/guesses.csv", "file,start,end,species,probability\na.wav,0,5,Avis falsa,0.9\n")
    assert len(read_labelled_sound(folder)) == 36
    labels = next((folder / "Avis gravis").iterdir()).with_suffix(".txt")
    labels.write_text("0\t2\tAvis gravis\n")
    records = read_labelled_sound(folder)
    assert records["species"].value_counts().tolist() == [6] * 6
    assert records["query"].str.endswith(" s)").sum() == 1
    labels.write_text("0\t2\tsong\n")
    with pytest.raises(LifeclefError, match="move the annotations out"):
        read_labelled_sound(folder)


def test_a_recorders_day_is_one_observation_and_long_unknowns_are_windows(tmp_path):
    write_soundscape(tmp_path / "20240501_053000.wav", seconds=22)
    assert read_labelled_sound(tmp_path)[["author", "date"]].to_numpy().tolist() == [
        [str(tmp_path.resolve()), "2024-05-01"]
    ]
    windows = read_unknown_sound(tmp_path, workers=1)
    assert [soundfile.info(path).duration for path in windows["path"]] == [5] * 4
    with pytest.raises(LifeclefError, match="also labelled"):
        bird.train(tmp_path, unknowns=tmp_path)


def test_overlapping_spans_are_cut_exactly_across_pieces(tmp_path):
    samples = np.random.default_rng(0).uniform(-1, 1, 35_000).astype(np.float32)
    soundfile.write(tmp_path / "a.wav", samples, 1000, "FLOAT")
    spans = [(33, 50), (9.5, 21), (0, 10), (10, 10.001), (36, 37)]
    found = dict(cut(tmp_path / "a.wav", spans))
    assert sorted(found) == [0, 1, 2, 3]
    for number, clip in found.items():
        assert np.array_equal(clip, samples[slice(*(round(1000 * t) for t in spans[number]))])


@given(st.lists(st.tuples(st.integers(0, 600), st.integers(0, 300)), min_size=1, max_size=8))
def test_bouts_cover_every_event_in_clips_of_a_few_seconds(tenths):
    starts, lengths = np.array(tenths).T / 10
    bouts = find_bouts(pd.DataFrame({"start": starts, "end": starts + lengths, "species": "x"}))
    assert (bouts["end"] - bouts["start"]).between(1, 10.501).all()
    for moment in np.linspace(starts, starts + lengths, 7).ravel():
        assert ((bouts["start"] <= moment) & (moment <= bouts["end"])).any()


def test_real_audacity_labels_are_cut(real_data):
    records = read_labelled_sound(real_data / "bird/formats/audacity/spinetail.txt")
    assert set(records["species"]) == {"SP", "CRER"}
    assert soundfile.info(records["path"][0]).samplerate == pytest.approx(44_100)

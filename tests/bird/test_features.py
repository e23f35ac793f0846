import tracemalloc

import librosa
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from lifeclef import bird
from lifeclef.bird.baseline import MfccStatistics
from lifeclef.bird.front_end import FrontEnd
from lifeclef.bird.mfcc import LIFECLEF_MEL, mfcc_with_deltas
from lifeclef.bird.synthetic import RATE, SONGS, Song
from lifeclef.common.evaluation import evaluate


def song(seed=0, seconds=3.0):
    return SONGS["Avis tremula"].sing(np.random.default_rng(seed), seconds).astype(np.float32)


def librosa_options(mel):
    names = {"sr": mel.rate, "n_fft": mel.window, "hop_length": mel.hop, "n_mels": mel.bands}
    return names | {"fmin": mel.low, "fmax": mel.high}


def librosa_mfcc(samples):
    mfcc = librosa.feature.mfcc(y=samples, n_mfcc=16, **librosa_options(LIFECLEF_MEL))
    return np.vstack([mfcc, *(librosa.feature.delta(mfcc, order=order) for order in (1, 2))]).T


@pytest.mark.parametrize("mel", [LIFECLEF_MEL, FrontEnd().mel])
def test_the_mel_spectrogram_is_librosas(mel):
    theirs = librosa.feature.melspectrogram(y=song(), **librosa_options(mel)).T
    np.testing.assert_allclose(mel.power(song()), theirs, rtol=1e-3)


@settings(max_examples=20)
@given(st.integers(0, 99), st.floats(0.1, 4), st.sampled_from([1e-4, 1, 1e3]))
def test_mfcc_and_deltas_are_librosas(seed, seconds, gain):
    samples = song(seed, seconds) * gain
    np.testing.assert_allclose(mfcc_with_deltas(samples), librosa_mfcc(samples), atol=2e-3)


def test_the_baseline_hears_the_right_channel_at_44100(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.column_stack([song(0), song(1)]), RATE, "FLOAT")
    right = librosa.load(tmp_path / "a.wav", sr=44_100, mono=False)[0][1]
    frames = librosa_mfcc(right)
    expected = np.concatenate([frames.mean(axis=0), frames.std(axis=0)])
    np.testing.assert_allclose(MfccStatistics()(tmp_path / "a.wav")["vector"], expected, atol=0.05)


def test_the_gain_does_not_change_the_answer(bird_model, tmp_path):
    for name, gain in ("faint", 1e-5), ("loud", 3e4):
        soundfile.write(tmp_path / f"{name}.wav", song() * gain, RATE, "FLOAT")
    best = bird.load(bird_model).predict(tmp_path, top=1)
    assert best["species"].tolist() == ["Avis tremula"] * 2
    assert best["probability"][0] == pytest.approx(best["probability"][1], abs=1e-3)


@pytest.mark.parametrize("method", ["mfcc", "mfcc-baseline"])
def test_silent_and_tiny_recordings_give_no_nan(songs, tmp_path, method):
    odd = {"silent": np.zeros(RATE), "offset": np.full(RATE, 0.3), "one sample": [0.5]}
    odd |= {"10 ms": song()[:220], "not finite": np.where(song() > 0.1, np.nan, np.inf)}
    (tmp_path / "Avis gravis").mkdir()
    for name, samples in odd.items():
        soundfile.write(tmp_path / "Avis gravis" / f"{name}.wav", samples, RATE, "FLOAT")
    model = bird.train([songs, tmp_path], method=method)
    run = model.predict(tmp_path)
    assert not model.findings.skipped
    assert run["query"].nunique() == len(odd)
    assert np.isfinite(run[["probability", "unknown"]]).all(axis=None)


def test_silence_is_no_species(bird_model, tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(RATE), RATE)
    run = bird.load(bird_model).predict(tmp_path / "silent.wav")
    assert run["unknown"][0] > 0.8
    assert not run["accepted"].any()


def test_steady_noise_is_no_species(bird_model, tmp_path):
    white = np.random.default_rng(7).normal(0, 0.05, 8 * 44_100)
    for name, noise in ("white", white), ("brown", np.cumsum(white) / 200):
        soundfile.write(tmp_path / f"{name}.wav", noise, 44_100, "FLOAT")
    assert (bird.load(bird_model).predict(tmp_path)["unknown"] > 0.8).all()


def test_a_short_song_is_found_in_a_long_recording_in_bounded_memory(bird_model, tmp_path):
    peaks, wind = [], Song(0, 0, 1, 1).sing(np.random.default_rng(0), seconds=30)
    for minutes in (6, 18):
        samples = np.tile(wind, minutes * 2)
        samples[-20 * RATE : -17 * RATE] = song()
        soundfile.write(tmp_path / "long.wav", samples, RATE)
        tracemalloc.start()
        FrontEnd()(tmp_path / "long.wav")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
    assert bird.load(bird_model).predict(tmp_path / "long.wav")["species"][0] == "Avis tremula"


@pytest.mark.parametrize(("train", "test"), [("train.csv", "test.csv"), ("train", "test")])
def test_real_recordings_reach_the_target(real_data, train, test):
    folder = real_data / "bird/xc"
    model = bird.train(folder / train, method="mfcc")
    mrr = evaluate(model.predict(folder / test), folder / test).score
    assert mrr >= 0.63
    claimed = model.validation.figures["mrr"]
    assert claimed.low <= mrr <= claimed.high

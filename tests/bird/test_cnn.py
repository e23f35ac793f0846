import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st

from lifeclef import bird
from lifeclef.bird.augmentation import Chorus, Sound
from lifeclef.bird.front_end import STEADIED, FrontEnd
from lifeclef.bird.network import ranking_loss
from lifeclef.bird.synthetic import RATE, SONGS, Song
from lifeclef.common.errors import LifeclefError
from lifeclef.common.records import read_records
from lifeclef.learn.networks.muon import orthogonal
from tiny_networks import offline, score_on_two_folds


def test_the_default_hears_two_species_at_once(songs, tmp_path, monkeypatch):
    score_on_two_folds(monkeypatch)
    pair, random = ("Avis gravis", "Avis rapida"), np.random.default_rng(3)
    soundfile.write(tmp_path / "hiss.wav", random.normal(0, 0.1, 3 * RATE), RATE)
    method = offline(bird.configure(), tmp_path, steps=40)
    model = bird.train(songs, method=method, unknowns=tmp_path / "hiss.wav")
    voices = [SONGS[name].sing(random, 10) for name in pair]
    soundfile.write(tmp_path / "duet.wav", sum(v / np.abs(v).max() for v in voices) / 2, RATE)
    found = model.detect(tmp_path / "duet.wav", threshold=0.2)  # it has had few steps
    assert set(found["species"]) == set(pair)
    assert found["probability"].sum() > 1


def test_one_species_and_unknowns_make_a_detector(songs, tmp_path):
    table = tmp_path / "one.csv"
    files = sorted((songs / "Avis gravis").iterdir())
    table.write_text("path,species\n" + "".join(f"{path},Avis gravis\n" for path in files[:5]))
    others = [songs / name for name in ("Avis rapida", "Avis tremula", "Avis ascendens")]
    model = bird.train(table, unknowns=others, method="mfcc")
    assert model.detect(files[5])["species"].tolist() == ["Avis gravis"]
    assert model.detect(songs / "Avis similis").empty


def test_one_file_of_unknowns_does_not_make_everything_a_detection(songs, tmp_path):
    table = read_records(songs).query("species == 'Avis gravis'")
    for seed, name in enumerate(("taught.wav", "new.wav")):
        soundfile.write(
            tmp_path / name, np.random.default_rng(seed).normal(0, 0.1, 30 * RATE), RATE
        )
    model = bird.train(table, unknowns=tmp_path / "taught.wav", method="mfcc")
    assert model.detect(tmp_path).empty
    assert len(model.detect(songs / "Avis gravis")) == 6


def test_species_above_the_usual_range_are_told_apart_within_their_own(cli, tmp_path):
    """Songs played at eight times their rate stand for bats' calls."""
    random = np.random.default_rng(0)
    for name, song in ("up", Song(4000, 6000, 0.15, 3)), ("down", Song(6000, 4000, 0.15, 3)):
        (tmp_path / "bats" / name).mkdir(parents=True)
        for take in range(6):
            soundfile.write(f"bats/{name}/{take}.wav", song.sing(random), 8 * RATE)
    cli("bird", "train", "bats", "--out", "m", "--method", "mfcc", "--frequencies", 2e4, 6e4)
    model = bird.load("m")
    assert model.validation.figures["top1"].value == 1
    soundfile.write("bats/audible.wav", np.ones(RATE), RATE)
    found = model.detect("bats")
    assert set(found["high"]) == {60_000}
    assert "holds nothing above 11025 Hz" in found.attrs["skipped"]["audible.wav"]


@given(st.integers(0, 100_000), st.integers(100, 100_000))
def test_every_band_of_any_range_hears_something(low, width):
    mel = STEADIED.within((low, low + width)).mel
    assert mel.rate > 2 * mel.high
    assert mel.power(np.random.default_rng(0).normal(size=2 * mel.window)).any(axis=0).all()


def test_a_range_the_wrong_way_round_is_refused(songs):
    with pytest.raises(LifeclefError, match="give the lower frequency"):
        bird.train(songs, method=bird.configure(frequencies=(8000, 1000)))


def test_a_change_in_the_noise_is_not_heard_as_sound():
    noise = np.random.default_rng(0).normal(size=5 * STEADIED.rate).astype(np.float32)
    noise[len(noise) // 2 :] *= 10
    steadied, plain = (one.describe([noise])["levels"] for one in (STEADIED, FrontEnd()))
    assert steadied[-250:].mean() < 0.2 * plain[-250:].mean()


def test_crops_are_labelled_with_what_was_mixed_into_them():
    def tone(band):
        levels = np.zeros((300, 72), np.float32)
        levels[:, band] = 9
        return Sound.of(levels)

    bands = [10, 30, 50]
    chorus = Chorus(
        lambda row: tone(bands[row]),
        np.array([0.5, 0.5, 0]),
        np.arange(3),
        [[2], [], []],
        lambda random: tone(68),
        frames=32,
    )
    crops, targets = chorus.batch(200, np.random.default_rng(0))
    loudest = np.array([crops[:, :, band - 3 : band + 4].max(axis=(1, 2)) for band in bands[:2]]).T
    assert (loudest[targets[:, :2] == 1] > 0.7).all()
    assert (loudest[targets[:, :2] == 0] < 1.0).all()
    assert targets[:, 2] == pytest.approx(0.3 * targets[:, 0])  # its background species
    assert set((targets == 1).sum(axis=1)) == {0, 1, 2}


def test_the_loss_is_cross_entropy_beside_silence_and_singers_do_not_compete():
    logits = torch.tensor([[2.0, -30, -30]])
    assert ranking_loss(logits, torch.tensor([[1.0, 0, 0]])) == pytest.approx(np.log1p(np.exp(-2)))
    assert ranking_loss(logits, torch.zeros(1, 3)) == pytest.approx(np.log1p(np.exp(2)))
    assert ranking_loss(torch.tensor([[20.0, 40, -30]]), torch.tensor([[1.0, 1, 0]])) < 1e-6


def test_muon_evens_out_a_gradients_singular_values():
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(20, 6), full_matrices=False)
    evened = orthogonal(left @ torch.diag(torch.logspace(0, -1.3, 6)) @ right, rounds=3)
    assert (left.T @ evened @ right.T).diagonal().tolist() == pytest.approx([1] * 6, abs=0.35)

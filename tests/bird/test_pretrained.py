import functools
import http.server
import shutil
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile

from lifeclef import bird
from lifeclef.bird import birdnet_files
from lifeclef.bird.synthetic import RATE, SONGS
from lifeclef.common.errors import LifeclefError
from tiny_networks import save_sound_encoder

HAWK, KINGBIRD = "Buteo lineatus", "Tyrannus tyrannus"


def test_birdnet_names_real_birds_with_no_training(cli, real_data):
    folder = real_data / "bird/formats/xeno-canto"
    outcome = cli("bird", "predict", "birdnet", folder, "--out", "run.csv", "--top", 1)
    assert "non-commercial" in outcome.err
    assert [line.split(",")[2] for line in Path("run.csv").read_text().split("\n")[1:3]] == [
        HAWK,
        KINGBIRD,
    ]
    found = bird.load("birdnet").detect(folder, species=[HAWK, "Eastern Kingbird"])
    assert set(zip(found["file"], found["species"], strict=True)) == {
        ("XC166986.mp3", HAWK),
        ("XC31347.mp3", KINGBIRD),
    }


def test_birdnets_dogs_and_engines_are_no_species(birdnet_folder):
    species = bird.load(birdnet_folder).species
    assert len(species) == 6522 - 11
    assert not {"Dog", "Human vocal", "Power tools"} & set(species)


def test_birdnets_own_opinion_is_asked_of_the_species_that_it_knows(cli, songs):
    for made_up, name in zip(SONGS, ["parus_major", "Eurasian Wren", "Avis nova"], strict=False):
        Path(f"data/{name}").mkdir(parents=True)
        for path in sorted((songs / made_up).iterdir())[:2]:
            shutil.copy(path, f"data/{name}")
    outcome = cli("bird", "train", "data", "--out", "model", "--method", "birdnet")
    assert "non-commercial" in outcome.out
    classes, columns = birdnet_files.find_birdnet().classes(), bird.load("model").scorer.columns
    named = [classes[column][0] if column >= 0 else None for column in columns.of_species]
    assert named == [None, "Troglodytes troglodytes", "Parus major"]


@pytest.fixture
def makers(tmp_path, monkeypatch):
    """A local stand-in for the makers' server. Gives the path of the archive that it serves."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/birdnet.zip"
        monkeypatch.setattr(birdnet_files, "ADDRESS", address)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("LIFECLEF_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("LIFECLEF_BIRDNET")
        yield tmp_path / "birdnet.zip"
        server.shutdown()


def test_only_the_published_network_is_kept_and_only_once(makers, birdnet_folder):
    def publish(network):
        with zipfile.ZipFile(makers, "w") as archive:
            archive.write(network, "audio-model.tflite")
            archive.write(real.labels, "labels/en_us.txt")

    real = birdnet_files.files_in(birdnet_folder)
    with pytest.raises(LifeclefError, match=r"cannot be downloaded .*404.*LIFECLEF_BIRDNET"):
        birdnet_files.find_birdnet()
    publish(real.labels)
    with pytest.raises(LifeclefError, match="not the published one"):
        birdnet_files.find_birdnet()
    publish(real.network)
    birdnet_files.find_birdnet()
    makers.unlink()
    assert birdnet_files.find_birdnet().classes() == real.classes()


def test_any_tflite_file_gives_its_embedding_and_not_its_logits(birdnet_folder, tmp_path):
    soundfile.write(tmp_path / "a.wav", SONGS["Avis gravis"].sing(np.random.default_rng(0)), RATE)
    network = birdnet_files.files_in(birdnet_folder).network
    own = bird.configure("encoder", backbone=str(network)).extractor()
    expected = bird.configure("birdnet").extractor()(tmp_path / "a.wav")["vector"]
    assert own(tmp_path / "a.wav")["vector"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("backbone", "message"),
    [
        (None, "needs --backbone"),
        ("notes.onnx", "cannot be opened"),
        ("notes.tflite", "cannot be opened"),
        ("tiny.onnx", "give it with --rate"),
    ],
)
def test_an_encoder_that_cannot_serve_is_refused(cli, songs, write, backbone, message):
    write("notes.onnx", "notes"), write("notes.tflite", "notes"), save_sound_encoder("tiny.onnx")
    options = ["--backbone", backbone] if backbone else []
    outcome = cli("bird", "train", songs, "--out", "m", "--method", "encoder", *options)
    assert outcome.status == 1
    assert message in outcome.err

import json
import shutil

import pytest

from lifeclef import bird
from lifeclef.common.errors import LifeclefError


@pytest.fixture
def folder(bird_model, tmp_path):
    return shutil.copytree(bird_model, tmp_path / "model")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"task": "plant"}, "is a plant model, not a bird model"),
        ({"format_version": 99, "species": 0}, "has model format 99.*upgrade"),
        ({"species": "x"}, "is damaged"),
        ({"settings": {"zones": "many"}}, "is damaged"),
        ({"method": "magic"}, "no bird method 'magic'"),
        ({"parts": {"../secret": "0"}}, "secret is missing"),
    ],
)
def test_a_wrong_card_is_refused(folder, change, message):
    card = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(card | change))
    with pytest.raises(LifeclefError, match=message):
        bird.load(folder)


def test_damaged_weights_are_noticed(folder):
    weights = folder / "head.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"oops")
    with pytest.raises(LifeclefError, match=r"head\.safetensors is missing or has changed"):
        bird.load(folder)


def test_a_model_reads_nothing_outside_its_folder(folder, bird_model):
    (folder / "head.safetensors").unlink()
    (folder / "head.safetensors").symlink_to(bird_model / "head.safetensors")
    with pytest.raises(LifeclefError, match="is a link"):
        bird.load(folder)


def test_overwriting_replaces_the_old_model_and_nothing_else(folder, songs):
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(LifeclefError, match="already exists"):
        bird.train(songs, folder)
    bird.train(songs, folder, method="mfcc-baseline", overwrite=True)
    parts = bird.load(folder).card.parts
    assert {path.name for path in folder.iterdir()} - {"suspects.csv"} == {
        "model.json",
        "notes.txt",
        *parts,
    }

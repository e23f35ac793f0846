import io

import numpy as np
import pytest
import soundfile
from PIL import Image

from fieldwork_files import write_photo, write_reef, write_whistle
from lifeclef.app.previews import preview
from lifeclef.common.errors import LifeclefError
from lifeclef.common.sightings import read_sightings


def opened(shown):
    return Image.open(io.BytesIO(shown.picture))


@pytest.mark.parametrize(
    ("name", "span"),
    [("a.wav", {}), ("a.flac", {"start": 8, "end": 9}), ("a.mp3", {"start": 5, "end": 10})],
)
def test_a_whistle_is_seen_and_heard_at_its_pitch(tmp_path, name, span):
    write_whistle(tmp_path / name, at=8, hertz=3000)
    shown = preview({"path": str(tmp_path / name), "medium": "sound", **span}, (200, 120), 4)
    darkest = np.asarray(opened(shown).convert("L")).mean(axis=1).argmin()
    assert 12_000 * (1 - darkest / 120) == pytest.approx(3000, abs=150)
    sound, rate = soundfile.read(io.BytesIO(shown.sound))
    assert 3 <= len(sound) / rate < 4.2
    assert np.abs(np.fft.rfft(sound)).argmax() * rate / len(sound) == pytest.approx(3000, abs=5)


def test_a_fish_lies_inside_its_box(tmp_path):
    row = read_sightings(write_reef(tmp_path)).rows.iloc[0].to_dict()
    red, green, _ = np.asarray(opened(preview(row))).astype(int).transpose(2, 0, 1)
    fish, box = (np.argwhere((red > 200) & own) for own in (green < 50, green > 180))
    assert 0 < (fish.min(axis=0) - box.min(axis=0)).min() < 10
    assert 0 < (box.max(axis=0) - fish.max(axis=0)).min() < 10


def test_a_thumbnail_does_not_carry_the_photo_s_position(tmp_path):
    write_photo(tmp_path / "a.jpg", position=(43.7, 3.8))
    picture = opened(preview({"path": str(tmp_path / "a.jpg"), "medium": "picture"}, (100, 100)))
    assert picture.size == (100, 75)
    assert not picture.getexif()


@pytest.mark.parametrize(("name", "medium"), [("a.jpg", "picture"), ("a.wav", "sound")])
def test_a_damaged_or_missing_file_is_our_own_error(write, name, medium):
    for path in write(name, "no media"), write("x").with_name("gone"):
        with pytest.raises(LifeclefError):
            preview({"path": str(path), "medium": medium})

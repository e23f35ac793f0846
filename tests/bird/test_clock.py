import numpy as np
import pytest
import soundfile

from lifeclef.bird.clock import read_clock


def recording(path, comment="", guano=""):
    with soundfile.SoundFile(path, "w", 8000, 1, "PCM_U8", format="WAV") as file:
        file.comment = comment or "none"
        file.write(np.zeros(801))  # an odd length is padded
    if guano:
        text = f"GUANO|Version: 1.0\nTimestamp: {guano}\nMake: x\n".encode()
        with path.open("ab") as file:
            file.write(b"guan" + len(text).to_bytes(4, "little") + text)
    return path


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("20190611_093000.WAV", "2019-06-11T09:30:00"),
        ("S4A01234_20190611$093000.wav", "2019-06-11T09:30:00"),
        ("site 7 2019-06-11 09.30.00.flac", "2019-06-11T09:30:00"),
        ("20190611T093000+0200_pond.wav", "2019-06-11T09:30:00+02:00"),
        ("Swift_20190611_093000Z.wav", "2019-06-11T09:30:00+00:00"),
        ("20190611_093000-0001.wav", "2019-06-11T09:30:00"),
        ("20190611_093000-100000.wav", "2019-06-11T09:30:00"),
        ("5E886000.WAV", "2020-04-04T10:22:56+00:00"),
        ("ARU_2021_07_20210611_093000.wav", "2021-06-11T09:30:00"),
        ("BC2024_12_20240501_053000_UTC.wav", "2024-05-01T05:30:00+00:00"),
        ("a_20240501_053000(-0400).wav", "2024-05-01T05:30:00-04:00"),
        ("S20240501T053000123456+1000_E20240501T063000.wav", "2024-05-01T05:30:00+10:00"),
        ("20240501_0530.wav", "2024-05-01T05:30:00"),
        ("XC166986.mp3", ""),
        ("20191341_093000.wav", ""),
    ],
)
def test_names(tmp_path, name, time):
    assert read_clock(tmp_path / name).at(0) == time


@pytest.mark.parametrize(
    ("zone", "offset"), [("", "+00:00"), ("+1", "+01:00"), ("-3:30", "-03:30"), ("-0:30", "-00:30")]
)
def test_an_audiomoths_offset(tmp_path, zone, offset):
    comment = f"Recorded at 23:59:30 03/04/2021 (UTC{zone}) by AudioMoth 24526B065D325963"
    clock = read_clock(recording(tmp_path / "20210403_235930.WAV", comment))
    assert (clock.at(45), clock.source) == (f"2021-04-04T00:00:15{offset}", "audiomoth")


def test_guano_comes_first_unless_it_lacks_an_offset(tmp_path):
    comment = "Recorded at 10:00:00 01/05/2024 (UTC+2) by AudioMoth"
    zoned = recording(tmp_path / "a.wav", comment, "2024-05-01T10:00:01.5-05:00")
    assert read_clock(zoned).at(0) == "2024-05-01T10:00:01.500000-05:00"
    local = recording(tmp_path / "b.wav", comment, "2024-05-01 10:00:00")
    assert read_clock(local).at(0) == "2024-05-01T10:00:00+02:00"


@pytest.mark.parametrize("name", ["19700101_000500.WAV", "0000012C.WAV"])
def test_an_unset_clock_gives_no_time(tmp_path, name):
    clock = read_clock(recording(tmp_path / name, "Recorded at 00:05:00 01/01/1970 (UTC) by"))
    assert (clock.at(0), clock.source) == ("", "unset")


def test_a_real_audiomoth(real_data):
    clock = read_clock(real_data / "bird/formats/audio/audiomoth.wav")
    assert clock.at(0) == "2020-04-04T10:25:00+00:00"

import av
import numpy as np
import pytest
import soundfile

from lifeclef.bird.audio import read_pieces
from lifeclef.common.errors import LifeclefError


def tone(hertz, rate, seconds=2.0):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)


def read(path, rate=32_000, channel="mix"):
    return np.concatenate(list(read_pieces(path, rate, 0.7, channel)))


def pitch(samples, rate=32_000):
    return np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)


@pytest.mark.parametrize(
    ("name", "subtype", "rate", "channels"),
    [
        ("a.wav", "PCM_U8", 8_000, 1),
        ("a.WAV", "PCM_24", 384_000, 2),
        ("a.wav", "DOUBLE", 32_000, 6),
        ("a.flac", "PCM_16", 44_100, 2),
        ("a.Mp3", "MPEG_LAYER_III", 22_050, 2),
        ("a.ogg", "VORBIS", 48_000, 1),
        ("a.ogg", "OPUS", 48_000, 2),
    ],
)
def test_any_format_rate_depth_and_channels_give_the_same_sound(
    tmp_path, name, subtype, rate, channels
):
    soundfile.write(tmp_path / name, np.tile(tone(3000, rate)[:, None], channels), rate, subtype)
    samples = read(tmp_path / name)
    assert (len(samples), pitch(samples)) == pytest.approx((64_000, 3000), abs=2)
    assert samples.std() == pytest.approx(0.5 / np.sqrt(2), rel=0.03)


def test_m4a_is_read_and_its_right_channel_found(tmp_path):
    stereo = np.float32([tone(1000, 44_100), tone(3000, 44_100) / 2])
    with av.open(tmp_path / "a.m4a", "w") as file:
        stream = file.add_stream("aac", rate=44_100)
        frame = av.AudioFrame.from_ndarray(stereo, "fltp", "stereo")
        frame.sample_rate = 44_100
        file.mux([*stream.encode(frame), *stream.encode(None)])
    mixed, right = (read(tmp_path / "a.m4a", channel=channel) for channel in ("mix", "right"))
    assert (pitch(mixed), pitch(right)) == pytest.approx((1000, 3000), abs=2)
    assert len(mixed) == pytest.approx(64_000, rel=0.03)


def test_pieces_of_an_mp3_join_without_clicks(tmp_path):
    soundfile.write(tmp_path / "a.mp3", np.random.default_rng(0).normal(0, 0.1, 300_000), 32_000)
    whole = soundfile.read(tmp_path / "a.mp3", dtype="float32")[0]
    np.testing.assert_allclose(read(tmp_path / "a.mp3"), whole, atol=1e-5)


@pytest.mark.parametrize("stated", [0, 8192])
def test_a_recorder_that_lost_power_before_closing_its_file(tmp_path, stated):
    soundfile.write(tmp_path / "a.wav", tone(3000, 32_000), 32_000)
    content = bytearray((tmp_path / "a.wav").read_bytes())
    content[4:8] = content[40:44] = stated.to_bytes(4, "little")  # the sizes are written last
    (tmp_path / "a.wav").write_bytes(content)
    np.testing.assert_allclose(read(tmp_path / "a.wav"), tone(3000, 32_000), atol=1e-4)


@pytest.mark.parametrize(
    ("suffix", "change", "seconds"),
    [
        ("mp3", lambda content: content * 2, 10),
        ("flac", lambda content: content + b"TAG" + bytes(125), 5),
        ("flac", lambda content: content[: len(content) // 2], 2.5),
    ],
    ids=["joined", "tagged", "cut off"],
)
def test_all_the_sound_in_a_file_is_read(tmp_path, suffix, change, seconds):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, np.random.default_rng(0).normal(0, 0.1, 5 * 32_000), 32_000)
    path.write_bytes(change(path.read_bytes()))
    assert len(read(path)) / 32_000 == pytest.approx(seconds, abs=0.2)


def test_what_is_no_recording_is_an_error(write, tmp_path):
    soundfile.write(tmp_path / "real.wav", tone(3000, 8000), 8000)
    soundfile.write(tmp_path / "blank.wav", np.zeros(0), 8000)
    playlist = write("list.mp3", "ffconcat version 1.0\nfile real.wav\n")
    for path in (write("text.wav", "field notes"), playlist, tmp_path / "blank.wav"):
        with pytest.raises(LifeclefError):
            read(path)


def test_real_recordings_are_read_to_their_end(real_data):
    paths = [
        p for p in (real_data / "bird/formats").rglob("*") if p.suffix in (".wav", ".mp3", ".flac")
    ]
    assert len(paths) == 7
    for path in paths:
        assert len(read(path)) / 32_000 == pytest.approx(soundfile.info(path).duration, rel=0.02)

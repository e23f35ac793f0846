from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image, PngImagePlugin

from lifeclef.bird.audio import read_pieces
from lifeclef.common.evaluation import evaluate
from lifeclef.common.media import SOUNDS

SECRET = "Secretus"
CODECS = {"mp3": "mp3", "flac": "flac", "wav": "pcm_s16le", "m4a": "aac", "opus": "libopus"}


def write_sound(path, random):
    with av.open(path, "w") as file:
        file.metadata["title"] = SECRET
        stream = file.add_stream(CODECS[path.suffix[1:]], rate=48_000, layout="mono")
        stream.metadata["comment"] = SECRET
        samples = random.normal(0, 0.1, (1, 24_000)).astype(np.float32)
        frame = av.AudioFrame.from_ndarray(samples, "flt", "mono")
        frame.sample_rate = 48_000
        file.mux([*stream.encode(frame), *stream.encode(None)])


def write_picture(path, random):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x010E] = SECRET
    text.add_text("Title", SECRET)
    picture = Image.fromarray(random.integers(256, size=(16, 24, 3), dtype=np.uint8))
    picture.save(path, exif=exif, pnginfo=text, comment=SECRET, xmp=SECRET.encode())


def content(path):
    if path.suffix in SOUNDS:
        return np.concatenate(list(read_pieces(path, 48_000, 10))).std()
    return np.asarray(Image.open(path)).mean()


@pytest.mark.parametrize("suffix", [*CODECS, "jpg", "png", "tif", "webp"])
def test_nothing_in_a_blind_test_names_the_species(cli, tmp_path, suffix):
    random, rows = np.random.default_rng(0), []
    for number in range(6):
        path = tmp_path / f"{SECRET}-{number}.{suffix}"
        (write_sound if suffix in CODECS else write_picture)(path, random)
        assert SECRET.encode() in path.read_bytes()
        rows.append((path.name, f"{SECRET} s{number % 2}", path.stem, "Ann", SECRET, SECRET))
    columns = ["path", "species", "observation", "author", "family", "notes"]
    pd.DataFrame(rows, columns=columns).to_csv("data.csv", index=False)
    assert cli("split", "data.csv", "--out", "sets", "--blind").status == 0

    test, truth = pd.read_csv("sets/test.csv"), pd.read_csv("sets/truth.csv")
    assert list(test) == ["path", "observation", "author"]
    for name in ("test.csv", *test["path"]):
        assert SECRET.encode() not in (tmp_path / "sets" / name).read_bytes()
    for copy, original in truth[["path", "original"]].to_numpy():
        expected = content(tmp_path / "sets" / original)
        assert content(tmp_path / "sets" / copy) == pytest.approx(expected, rel=0.03)
    assert evaluate(truth[["path", "species"]].assign(rank=1), "sets/truth.csv").score == 1


def test_a_tag_at_the_end_of_an_mp3_is_dropped(cli, real_data, write):
    tagged = (real_data / "bird/formats/xeno-canto/XC166986.mp3").read_bytes()
    write("data/x/a.mp3", tagged), write("data/x/b.mp3", tagged + b"\0")
    cli("split", "data", "--out", "sets", "--blind", "--protocol", "birdclef2014")
    assert b"Buteo" in tagged[-700:]
    assert b"Buteo" not in Path("sets/blind/000001.mp3").read_bytes()


def test_real_recordings_lose_their_tags(cli, real_data, tmp_path):
    data = real_data / "bird/xc/test.csv"
    assert cli("split", data, "--out", "sets", "--blind", "--test-share", 0.1).status == 0
    truth, tagged = pd.read_csv("sets/truth.csv"), 0
    for copy, original, species in truth[["path", "original", "species"]].to_numpy():
        names = [species.encode(encoding) for encoding in ("utf-8", "utf-16-le")]
        tagged += any(name in (tmp_path / "sets" / original).read_bytes() for name in names)
        assert not any(name in (tmp_path / "sets" / copy).read_bytes() for name in names)
        assert content(tmp_path / "sets" / copy) == pytest.approx(
            content(tmp_path / "sets" / original), rel=0.03
        )
    assert tagged


def test_a_smaller_blind_test_leaves_no_copy_of_the_one_before(cli, tmp_path):
    random = np.random.default_rng(0)
    for species in "ab":
        (tmp_path / "data" / species).mkdir(parents=True)
        for number in range(4):
            write_picture(tmp_path / "data" / species / f"{species}{number}.png", random)
    command = "split", "data", "--out", "sets", "--blind", "--overwrite", "--test-share"
    assert cli(*command, 0.5).status == 0
    (tmp_path / "sets/blind/notes.txt").write_text("mine")
    assert cli(*command, 0.25).status == 0
    left = sorted(path.name for path in (tmp_path / "sets/blind").iterdir())
    assert left == ["000001.png", "000002.png", "notes.txt"]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_a_table_of_videos_is_blinded_frame_for_frame(cli, suffix):
    def frames(path):
        with av.open(path) as file:
            return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]

    random, names = np.random.default_rng(0), [f"{SECRET}{n}.{suffix}" for n in range(6)]
    for name in names:
        with av.open(name, "w") as file:
            stream = file.add_stream("mpeg4", rate=10, width=32, height=24)
            file.metadata["title"] = stream.metadata["title"] = SECRET
            for pixels in random.integers(256, size=(5, 24, 32, 3), dtype=np.uint8):
                file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
            file.mux(stream.encode())
    pd.DataFrame({"path": names, "species": list("ababab")}).to_csv("videos.csv", index=False)
    assert cli("split", "videos.csv", "--out", "sets", "--blind").status == 0
    for copy, original in pd.read_csv("sets/truth.csv")[["path", "original"]].to_numpy():
        assert SECRET.encode() in Path("sets", original).read_bytes()
        assert SECRET.encode() not in Path("sets", copy).read_bytes()
        assert np.array_equal(frames(f"sets/{copy}"), frames(f"sets/{original}"))
    refused = cli("split", ".", "--out", "other", "--blind")
    assert refused.status == 1
    assert "holds videos, which split takes only as a table" in refused.err

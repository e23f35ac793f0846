import struct
import zlib
from datetime import datetime

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from lifeclef.common.errors import LifeclefError
from lifeclef.common.leaks import audit
from lifeclef.common.observations import group_observations
from lifeclef.common.pictures import open_picture, read_exif
from lifeclef.common.records import read_records
from lifeclef.common.shots import with_exif
from lifeclef.common.splits import split
from lifeclef.learn.pixels import read_picture
from lifeclef.plant.framing import read_subject
from lifeclef.plant.synthetic import LEAVES

LEAF = LEAVES["Folium lobatum"].draw(np.random.default_rng(0)).crop((0, 20, 256, 236))
GREY = LEAF.convert("L")


def cut_out():
    pixels = np.array(LEAF.convert("RGBA"))
    pixels[np.asarray(GREY) > 220] = 0  # transparent black
    return Image.fromarray(pixels)


def assert_looks_like(picture, expected, within=4):
    assert (picture.mode, picture.size) == ("RGB", expected.size)
    difference = np.asarray(picture, float) - np.asarray(expected.convert("RGB"))
    assert np.abs(difference).mean() < within


@pytest.mark.parametrize(
    ("name", "saved", "expected"),
    [
        *((f"a.{suffix}", LEAF, LEAF) for suffix in ("jpg", "png", "tif", "webp", "heic")),
        ("grey.jpg", GREY, GREY),
        ("cmyk.jpg", LEAF.convert("CMYK"), LEAF),
        ("cmyk.tif", LEAF.convert("CMYK"), LEAF),
        ("palette.png", LEAF.quantize(), LEAF),
        ("16-bit.png", Image.fromarray(np.asarray(GREY, np.uint16) * 257), GREY),
        ("12-bit.tif", Image.fromarray(np.asarray(GREY, np.uint16) * 16), GREY),
        ("14-bit.tif", Image.fromarray(np.asarray(GREY, np.uint16) * 64), GREY),
        ("float.tif", Image.fromarray(np.asarray(GREY, np.float32) / 255), GREY),
    ],
)
def test_any_format_and_mode_gives_the_same_picture(tmp_path, name, saved, expected):
    saved.save(tmp_path / name)
    assert_looks_like(read_picture(tmp_path / name, 200), expected)


def test_a_transparent_background_is_a_white_sheet(tmp_path):
    cut_out().save(tmp_path / "a.png")
    assert read_picture(tmp_path / "a.png", 200).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic"])
def test_a_turned_camera_gives_an_upright_picture(tmp_path, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    LEAF.transpose(Image.Transpose.ROTATE_90).save(tmp_path / f"a.{suffix}", exif=exif.tobytes())
    assert_looks_like(read_picture(tmp_path / f"a.{suffix}", 200), LEAF)


@pytest.mark.parametrize("mode", ["L", "RGBA", "CMYK"])
def test_a_turned_raw_tiff_is_not_scrambled(tmp_path, mode):
    LEAF.convert(mode).transpose(Image.Transpose.ROTATE_90).save(
        tmp_path / "a.tif", tiffinfo={274: 6}
    )
    assert_looks_like(read_picture(tmp_path / "a.tif", 200), LEAF.convert(mode))


@pytest.mark.parametrize("suffix", ["png", "webp"])
def test_malformed_exif_does_not_cost_the_picture(tmp_path, suffix):
    LEAF.save(tmp_path / f"a.{suffix}", exif=b"Exif\0\0garbage")
    assert_looks_like(read_picture(tmp_path / f"a.{suffix}", 200), LEAF)


def test_the_time_of_a_batch_export_is_no_time_of_shooting(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = "2020:04:23 10:00:00"
    LEAF.save(tmp_path / "a.jpg", exif=exif)
    assert "taken" not in read_exif(tmp_path / "a.jpg")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic"])
def test_a_truncated_picture_is_an_error(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    LEAF.save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(LifeclefError, match="damaged"):
        read_picture(path, 200)


def png_that_claims(side, path):
    Image.new("L", (1, 1)).save(path)
    header = b"IHDR" + struct.pack(">II", side, side) + path.read_bytes()[24:29]
    content = path.read_bytes()
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    return path


def test_the_pixel_limit_admits_real_scans_and_refuses_more_unread(tmp_path):
    with open_picture(png_that_claims(20_000, tmp_path / "scan.png")) as picture:
        assert picture.size == (20_000, 20_000)
    for side in (23_000, 100_000):
        with pytest.raises(LifeclefError, match="more than 500,000,000 pixels"):
            read_picture(png_that_claims(side, tmp_path / "bomb.png"), 200)


def test_a_small_leaf_on_a_large_scan_keeps_its_detail(tmp_path):
    scan = Image.new("RGB", (4000, 3000), LEAF.getpixel((0, 0)))
    scan.paste(LEAF.resize((1024, 864)), (2500, 300))
    scan.save(tmp_path / "scan.jpg")
    subject = read_subject(tmp_path / "scan.jpg", 224)
    assert max(subject.size) >= 224
    assert (np.asarray(subject.convert("L")) < 200).mean() > 0.15


def shoot(path, time, camera="A", gps=None):
    exif = Image.Exif()
    exif[ExifTags.Base.Model] = camera
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = time
    exif.get_ifd(ExifTags.IFD.GPSInfo).update(gps or {})
    path.parent.mkdir(exist_ok=True)
    Image.new("RGB", (16, 16), zlib.crc32(path.name.encode()) >> 8).save(path, exif=exif.tobytes())
    return path


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "heic"])
def test_exif_gives_the_camera_time_and_place(tmp_path, suffix):
    gps = {1: "s", 2: (33, 30, 36), 3: "W", 4: (70, 15, 0)}
    assert read_exif(shoot(tmp_path / f"a.{suffix}", "2020:04:23 10:00:00", gps=gps)) == {
        "camera": "A",
        "taken": datetime(2020, 4, 23, 10),
        "latitude": -33.51,
        "longitude": -70.25,
    }


def test_an_unset_clock_and_no_fix_are_unknown(tmp_path):
    gps = {1: "N", 2: (0, 0, 0), 3: "E", 4: (0, 0, 0)}
    assert read_exif(shoot(tmp_path / "a.jpg", "0000:00:00 00:00:00", gps=gps)) == {"camera": "A"}


@pytest.fixture
def walk(tmp_path):
    shots = [("x", "10:00", "A"), ("x", "10:04", "A"), ("x", "10:09", "A"), ("x", "11:00", "A")]
    shots += [("x", "10:01", "B"), ("y", "10:02", "A")]
    for number, (species, time, camera) in enumerate(shots):
        shoot(tmp_path / species / f"{number}.jpg", f"2020:04:23 {time}:00", camera)
    return read_records(tmp_path)


def test_one_cameras_shots_of_a_species_within_minutes_are_one_observation(walk):
    assert group_observations(with_exif(walk)).tolist() == [0, 0, 0, 1, 2, 3]
    with_ids = walk.assign(observation=list("abcdef"))
    assert group_observations(with_exif(with_ids)).tolist() == [0, 1, 2, 3, 4, 5]


def test_splits_and_audits_know_of_bursts(walk):
    assert audit(walk[:1], walk[1:]).leaks["test"].tolist() == ["x/1.jpg", "x/2.jpg"]
    for seed in range(5):
        sets = split(walk, seed=seed)
        assert sets.test["query"].isin(walk["query"][:3]).sum() in (0, 3)
        assert sets.test["date"].str.startswith("2020-04-23").all()


@pytest.mark.parametrize("name", ["a.png", "raw.tif", "packed.tif"])
@pytest.mark.parametrize("bits", [12, 14, 16])
def test_colour_that_fills_some_of_its_16_bits_is_as_bright_as_any(tmp_path, name, bits):
    pixels = np.asarray(LEAF.convert("RGB"))
    packing = [cv2.IMWRITE_TIFF_COMPRESSION, 1] * (name == "raw.tif")
    cv2.imwrite(str(tmp_path / name), pixels[..., ::-1].astype(np.uint16) << bits - 8, packing)
    assert np.abs(np.asarray(read_picture(tmp_path / name, 1000), int) - pixels).max() <= 1

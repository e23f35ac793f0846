"""A file past a limit is refused from what it claims, and one just within it is read."""

import re
import struct
import wave
import zipfile
from pathlib import Path

import openpyxl
import pytest
import rasterio
from PIL import Image

from lifeclef import geo
from lifeclef.bird.audio import read_pieces
from lifeclef.common import limits
from lifeclef.common.boxes.masks import evaluate_masks
from lifeclef.common.boxes.reading import read_boxes
from lifeclef.common.errors import LifeclefError
from lifeclef.common.records import read_records
from lifeclef.common.taxa import read_species_list
from lifeclef.fish.frames import Reading
from lifeclef.fish.videos import find_video
from lifeclef.geo.rasters import Rasters
from lifeclef.learn.pixels import read_picture
from made_videos import counting

OCCURRENCE = "species,latitude,longitude\nAbies alba,45,3\n"


def text(name, content, size=None):
    """With a `size`, the rest of the file is a hole, which takes no room on disk."""

    def make(folder):
        with (folder / name).open("wb") as file:
            file.write(content.encode())
            file.truncate(size)
        return folder / name

    return make


def patched(path, at, layout, *values):
    content = bytearray(path.read_bytes())
    struct.pack_into(layout, content, at, *values)
    path.write_bytes(content)
    return path


def picture(side):
    def make(folder):
        Image.new("L", (4, 4)).save(folder / "0.bmp")
        return patched(folder / "0.bmp", 18, "<ii", side, side)

    return make


def video(folder):
    path = counting(folder / "a.avi", 2, codec="rawvideo")
    return patched(path, path.read_bytes().index(b"strf") + 12, "<ii", 12_000, 12_000)


def sound(rate, channels=1, kind=b"RIFF"):
    def make(folder):
        with wave.open(str(folder / "a.wav"), "w") as file:
            file.setparams((channels, 2, rate, 0, "NONE", ""))
            file.writeframes(bytes(600_000))
        if kind == b"unclosed":  # which FFmpeg reads
            patched(folder / "a.wav", 4, "<I", 36)
        return folder / "a.wav"

    return make


def raster(side, **options):
    def make(folder):
        place = {"crs": "EPSG:4326", "transform": rasterio.Affine(1e-4, 0, 0, 0, -1e-4, 50)}
        shape = {"width": side, "height": side, "count": 1, "dtype": "int16"} | options
        rasterio.open(
            folder / "a.tif", "w", sparse_ok=True, compress="lzw", **place, **shape
        ).close()
        return folder

    return make


def archive(name, packed=None, unpacked=None, members=None):
    def make(folder):
        with zipfile.ZipFile(folder / name, "w") as file:
            file.writestr("a.csv", OCCURRENCE)
            if packed:
                file.infolist()[0].compress_size, file.infolist()[0].file_size = packed, unpacked
            for _ in range(bool(members) * zipfile.ZIP_FILECOUNT_LIMIT):
                file.filelist.append(file.filelist[0])
        if members:
            end = (folder / name).read_bytes().rindex(b"PK\6\6")
            patched(folder / name, end + 24, "<QQ", members, members)
        return folder / name

    return make


def workbook(corner, value):
    def make(folder):
        book = openpyxl.Workbook()
        book.active.append(["species"]), book.active.append(["Abies alba"])
        book.active[corner].value, book.active[corner].number_format = value, "0.0"
        book.save(folder / "a.xlsx")
        return folder / "a.xlsx"

    return make


def sidecar(path):
    path.with_suffix(".wav").touch()
    raise LifeclefError(read_records(path.parent)["problem"][0])


def frames(path):
    return list(Reading(find_video(path)))


def samples(path):
    return sum(map(len, read_pieces(path, 22_050, 5)))


def within(path):
    return geo.prepare(text("a.csv", OCCURRENCE)(path.parent), within=path)


COCO = '{"images": [], "info": ' + " " * 5000
PAST = {
    "picture": (picture(23_000), lambda path: read_picture(path, 224), limits.PICTURE_PIXELS),
    "mask": (
        picture(10_001),
        lambda p: evaluate_masks(p.parent, p.parent, None, None),
        limits.FRAME_PIXELS,
    ),
    "video": (video, frames, limits.FRAME_PIXELS),
    "raster in one strip": (raster(40_000, blockysize=40_000), Rasters, limits.RASTER_BLOCK_CELLS),
    "bands": (raster(1, count=10_001), Rasters, limits.RASTER_BANDS),
    "sample rate": (sound(900_000_000), samples, limits.SAMPLE_RATE),
    "sample rate, unclosed": (sound(900_000_000, kind=b"unclosed"), samples, limits.SAMPLE_RATE),
    "channels": (sound(48_000, 1000), samples, limits.CHANNELS),
    "sidecar": (text("a.xml", "<Audio>", 10**9), sidecar, limits.METADATA_BYTES),
    "deep sidecar": (text("a.xml", "<Audio>" + "<a>" * 10**6), sidecar, limits.DEPTH),
    "meta.xml": (
        text("meta.xml", "<a>", 10**9),
        lambda p: geo.prepare(p.parent),
        limits.METADATA_BYTES,
    ),
    "xml": (text("a.xml", "<video>" + " " * 5000, 10**9), read_boxes, limits.XML_BYTES),
    "deep xml": (text("a.xml", "<video>" + "<a>" * 10**6), read_boxes, limits.DEPTH),
    "json": (text("a.json", COCO, 3 * 10**9), read_boxes, limits.JSON_BYTES),
    "deep json": (text("a.json", COCO + "[" * 101 + "]" * 101 + "}"), read_boxes, limits.DEPTH),
    "deep json, far in": (
        text("a.json", COCO + " " * 10**5 + "[" * 10**6),
        read_boxes,
        limits.DEPTH,
    ),
    "deep polygon": (text("a.wkt", "GEOMETRYCOLLECTION(" * 10**5), within, limits.DEPTH),
    "key frames": (
        text("a.xml", '<video><keyFrame start="0" end="999999999"/></video>'),
        read_boxes,
        limits.LISTED_FRAMES,
    ),
    "members": (archive("a.zip", members=250_001), geo.prepare, limits.ARCHIVE_MEMBERS),
    "unpacked": (archive("a.zip", 10**11, 10**12), geo.prepare, limits.UNPACKED_BYTES),
    "packing": (archive("a.zip", 10**6, 10**9), geo.prepare, limits.PACKING),
    "workbook": (archive("a.xlsx", 10**9, 3 * 10**9), read_records, limits.WORKBOOK_BYTES),
    "far cell": (workbook("XFD1048576", 1), read_species_list, limits.FILLED_CELLS),
    "columns": (text("a.csv", "path," * 20_001 + "\n", 10**10), read_records, limits.COLUMNS),
    "a wide row": (
        text("a.csv", "path,a\n" + "a,b\n" * 99 + "," * 10**6),
        read_records,
        limits.COLUMNS,
    ),
    "ragged rows": (
        text("a.csv", "path,a\n" + "a\n" * 10**4 + "," * 19_000),
        read_records,
        limits.FILLED_CELLS,
    ),
    "one line": (text("a.csv", "a" * 2 * 10**6, 10**10), read_records, limits.CELL_CHARACTERS),
    "open quote": (
        text("a.csv", 'path,a\n"' + "a,b\n" * 10**6),
        read_records,
        limits.CELL_CHARACTERS,
    ),
}


@pytest.mark.parametrize("case", PAST)
def test_a_file_past_a_limit_is_refused(tmp_path, case):
    make, read, limit = PAST[case]
    path = make(tmp_path)
    with pytest.raises(LifeclefError, match=f"more than {limit.most:,} {limit.unit}"):
        read(path)


@pytest.mark.parametrize("kind", [b"RIFF", b"unclosed"])
def test_a_recording_of_one_hertz_is_not_inflated(tmp_path, kind):
    with pytest.raises(LifeclefError, match="fewer than 1,000 samples a second"):
        samples(sound(1, kind=kind)(tmp_path))


def test_a_far_cell_in_an_open_document_is_refused(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    gap = '<table:table-cell table:number-columns-repeated="16000"/>'
    rows = (
        f'<table:table-row table:number-rows-repeated="100000">{cell}{gap}{cell}</table:table-row>'
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
    with pytest.raises(LifeclefError, match=f"max {limits.FILLED_CELLS.most}"):
        read_records(tmp_path / "a.ods")


def test_what_users_really_bring_is_within_the_limits(tmp_path, write):
    assert samples(sound(500_000)(tmp_path)) == 0.6 * 22_050
    assert read_species_list(workbook("XFD1048576", None)(tmp_path)) == ["Abies alba"]
    assert Rasters(raster(100_000, tiled=True)(tmp_path)).layers[0].grid.shape[0] == 100_000
    birds = [f"Genus species{number}_A Common Name" for number in range(15_000)]
    assert read_species_list(write("a.csv", ",".join(["row_id", *birds]))) == birds


def test_the_manual_states_each_limit():
    page = (Path(__file__).parents[1] / "docs/data.md").read_text("utf-8").partition("## Limits")[2]
    sizes = {"": 1, " million": 10**6, " MB": 10**6, " GB": 10**9}
    numbers = re.findall(r"(\d[\d,]*)( million| MB| GB)?", page)
    stated = {int(digits.replace(",", "")) * sizes[unit] for digits, unit in numbers}
    assert {one.most for one in vars(limits).values() if isinstance(one, limits.Limit)} <= stated

"""What systems leave in folders and archives is not data."""

import zipfile

import numpy as np
import pytest
from PIL import Image

from lifeclef import geo
from lifeclef.common.boxes.masks import evaluate_masks
from lifeclef.common.records import read_records
from lifeclef.common.sound.events import read_annotated_sound
from lifeclef.fish.videos import find_footage
from lifeclef.geo.layers import find_layers

OCCURRENCES = "species,latitude,longitude\nAbies alba,45,3\n"
GRID = "ncols 1\nnrows 1\nxllcorner 3\nyllcorner 45\ncellsize 0.5\n7\n"


def clutter(name):
    return [".DS_Store", "Thumbs.db", f"._{name}", f"~${name}", f"__MACOSX/{name}"]


@pytest.fixture
def littered(write):
    def littered(name, content="x"):
        for other in clutter(name):
            write(f"in/{other}", b"\0\5\26\7")
        return write(f"in/{name}", content)

    return littered


def test_frames_and_masks(littered):
    frame = littered("1.png")
    Image.fromarray(np.array([[0, 255]], np.uint16)).save(frame)
    (deployment,) = find_footage(frame.parent).deployments
    assert deployment.chapters[0].pictures == ("1.png",)
    assert evaluate_masks(frame.parent, frame.parent, None, None).score == 1


def test_rasters(littered):
    assert [layer.name for layer in find_layers(littered("ph.asc", GRID).parent)] == ["ph"]


def test_annotations(littered, caplog):
    sound, labels = littered("a.wav"), littered("a.txt", "0\t1\tx\n")
    for source in labels, labels.parent:
        assert read_annotated_sound(source).files["path"].tolist() == [str(sound)]
    assert not caplog.text


def test_lists_that_a_shell_made(littered, write):
    sound = littered("a.wav")
    listed = write("in/all.csv", "\n".join(["path", "a.wav", *clutter("a.wav")[:4]]))
    for data in listed, [sound, sound.with_name("Thumbs.db")]:
        assert read_records(data)["query"].tolist() == ["a.wav"]


def test_archives(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in (*clutter("a.csv"), "a.csv"):
            archive.writestr(f"download/{name}", OCCURRENCES)
    assert geo.prepare(tmp_path / "a.zip").species.tolist() == ["Abies alba"]

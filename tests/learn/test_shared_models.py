"""A sound model opens after whatever happens to a folder on its way to a colleague."""

import json
import shutil
import sys
import unicodedata
from pathlib import Path

import pandas as pd
import pytest

from lifeclef import geo
from lifeclef.app.info import model_info
from lifeclef.common.errors import LifeclefError
from lifeclef.learn.cache import checksum

STORED = Path(__file__).parents[1] / "geo/stored/format-1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED, tmp_path / "model")


def answers(folder):
    model = geo.load(folder)
    return model.suitability(pd.DataFrame({"latitude": [45.3, 45.6], "longitude": [4.2, 4.7]}))


@pytest.mark.skipif(sys.platform == "win32", reason="it cannot hold some of these names")
@pytest.mark.parametrize(
    "name",
    [
        ".DS_Store",
        "._elevation.tif",
        "Icon\r",
        "thumbs.db",
        ".directory",
        "@eaDir/elevation.tif@SynoEAStream",
        "elevation.tif:Zone.Identifier",
        "elevation.qml",
        "README.txt",
        "of-an-overwritten-model.tif.aux.xml",
    ],
)
def test_what_systems_and_people_leave_among_the_rasters_changes_nothing(folder, name):
    for path in folder / name, folder / "rasters" / name:
        path.parent.mkdir(exist_ok=True)
        path.write_text("")
    pd.testing.assert_frame_equal(answers(folder), answers(STORED))


def test_pyramids_are_refused_with_a_way_out_that_works(folder):
    pyramids = shutil.copy(folder / "rasters/elevation.tif", folder / "rasters/elevation.tif.ovr")
    with pytest.raises(LifeclefError, match=r"elevation\.tif\.ovr .*: move it out"):
        geo.load(folder)
    pyramids.unlink()
    assert geo.load(folder).species


@pytest.mark.parametrize(("saved", "unpacked"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_layers_accents_may_change_their_form(folder, saved, unpacked):
    name, on_disk = (unicodedata.normalize(form, "élévation") for form in (saved, unpacked))
    layout, card = folder / "variables.json", folder / "model.json"
    for path in layout, card:
        path.write_text(path.read_text("utf-8").replace("elevation", name), "utf-8")
    content = json.loads(card.read_bytes())
    content["parts"][layout.name] = checksum(layout)
    card.write_text(json.dumps(content))
    (folder / "rasters/elevation.tif").rename(folder / f"rasters/{on_disk}.tif")
    pd.testing.assert_frame_equal(answers(folder), answers(STORED))
    assert f"rasters/{name}.tif" in model_info(folder)["parts"]
    geo.load(folder).save(folder, overwrite=True)
    pd.testing.assert_frame_equal(answers(folder), answers(STORED))


def test_a_model_that_was_unpacked_one_folder_deeper_is_pointed_to(folder):
    with pytest.raises(LifeclefError, match=r"is not a model.* Is it .*model\?"):
        geo.load(folder.parent)

"""The options of `predict` that shape answers, from the command line to the files."""

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

from lifeclef import geo, plant
from lifeclef.common.records import read_records
from lifeclef.plant.synthetic import write_species_folders

NORTH, SOUTH = "Gemina borealis", "Gemina australis"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model with one kind of leaf under two names, and a geo model that knows their homes."""
    folder = tmp_path_factory.mktemp("twins")
    write_species_folders(folder / "leaves", each=6)
    records = read_records(folder / "leaves")
    records.loc[:5, "species"] = [NORTH, SOUTH] * 3
    plant.train(records, folder / "model", method="shape")
    random = np.random.default_rng(0)
    sites = {"latitude": random.uniform(42, 50, 300), "longitude": random.uniform(0, 5, 300)}
    occurrences = pd.DataFrame(sites).assign(species=np.where(sites["latitude"] > 46, NORTH, SOUTH))
    geo.train(occurrences, folder / "geo", method="knn")
    (folder / "twins").mkdir()
    for latitude in 43, 49:
        exif, tag = Image.Exif(), ExifTags.GPS
        gps = {tag.GPSLatitudeRef: "N", tag.GPSLatitude: (latitude, 0, 0)}
        exif[ExifTags.IFD.GPSInfo] = gps | {tag.GPSLongitudeRef: "E", tag.GPSLongitude: (2, 0, 0)}
        with Image.open(records["path"][0]) as picture:
            picture.save(folder / f"twins/{latitude}.jpg", exif=exif, quality=95)
    return folder


def predict(cli, folder, *options):
    return cli("plant", "predict", folder / "model", folder / "twins", "--out", "run.csv", *options)


@pytest.mark.parametrize(
    ("where", "expected"), [((), [SOUTH, NORTH]), (("--at", "49,2"), [NORTH, NORTH])]
)
def test_a_geo_model_decides_between_look_alikes(cli, folder, where, expected):
    assert predict(cli, folder, "--prior", folder / "geo", "--top", 1, *where).status == 0
    assert pd.read_csv("run.csv")["species"].tolist() == expected


def test_auto_prints_the_share_and_the_watch_list_lies_beside_the_run(cli, folder, write):
    watched = write("invasive.txt", f"{SOUTH.upper()}\r\n\r\n")
    outcome = predict(cli, folder, "--unknown-share", "auto", "--watch", watched)
    assert "Estimated unknown share: 0." in outcome.out
    assert pd.read_csv("run.watch.csv")["species"].tolist() == [SOUTH] * 2


@pytest.mark.parametrize(
    "option",
    [("--unknown-share", "75"), ("--at", "431.2,3"), ("--at", "Paris"), ("--date", "03/04/2020")],
)
def test_a_bad_option_is_a_usage_error(cli, folder, option):
    outcome = predict(cli, folder, *option)
    assert outcome.status == 2
    assert option[0] in outcome.err

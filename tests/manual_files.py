"""Small synthetic files under the names that the manual uses."""

import shutil

import numpy as np
import pandas as pd
from PIL import ExifTags, Image

from lifeclef.bird import synthetic as birds
from lifeclef.fish import synthetic as fish
from lifeclef.geo.synthetic import write_country
from lifeclef.plant import synthetic as plants
from tiny_networks import save_timm

# The species that the pages map, and two that the geo model must know to be a prior.
NAMESAKES = {
    "Calida sylvatica": "Quercus ilex",
    "Media sylvatica": "Folium ovatum",
    "Media pratensis": "Avis gravis",
}
FRANCE = '{"type": "Polygon", "coordinates": [[[2, 44], [4.5, 44], [4.5, 47], [2, 47], [2, 44]]]}'


def write_files(folder):
    for write in (_write_sounds, _write_pictures, _write_videos, _write_places):
        write(folder)


def _write_unlabelled(synthetic, folder):
    synthetic.write_species_folders(folder / "sorted", each=1, seed=1)
    for path in list(folder.glob("sorted/*/*")):
        path.rename(folder / path.name)
    shutil.rmtree(folder / "sorted")


def _write_sounds(folder):
    birds.write_species_folders(folder / "songs", each=4)
    _write_unlabelled(birds, folder / "new-songs")
    birds.write_soundscape(folder / "recorders/north/20240501_053000.wav", seconds=40)
    birds.write_soundscape(folder / "recorders/south/20240502_060000.wav", seconds=20, seed=2)
    (folder / "rare.txt").write_text("Avis ascendens\n")


def _write_pictures(folder):
    plants.write_species_folders(folder / "photos", each=4)
    plants.write_species_folders(folder / "from-the-web", each=1, seed=2)
    _write_unlabelled(fish, folder / "look-alikes")
    _write_unlabelled(plants, folder / "new-photos")
    paths = sorted((folder / "new-photos").iterdir())
    for path in paths:
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2024:05:01 10:00:00"
        Image.open(path).copy().save(path, exif=exif)
    table = {"path": [f"new-photos/{path.name}" for path in paths], "observation": [*"aabbcc"]}
    pd.DataFrame(table).to_csv(folder / "plants.csv", index=False)
    (folder / "invasive.txt").write_text("Folium lobatum\n")
    save_timm("test_resnet", folder / "weights")


def _write_videos(folder):
    fish.write_species_folders(folder / "crops", each=3)
    fish.write_videos(folder / "annotated", count=2, frames=50)
    fish.write_videos(folder / "videos", count=1, frames=40, seed=1)
    for path in list((folder / "videos").iterdir()):
        path.rename(path.with_stem("dive"))
    (folder / "synonyms.csv").write_text("synonym,accepted\nPiscis rufus,Piscis ruber\n")
    (folder / "true-masks").mkdir()
    truth = Image.new("L", fish.SIZE)
    truth.paste(255, (0, 0, 96, 144))
    truth.save(folder / "true-masks/000020.png")


def _write_places(folder):
    write_country(folder, sites=120)
    table = pd.read_csv(folder / "occurrences.csv").replace(NAMESAKES)
    table["confidence"] = np.where(table["id"] % 10, 0.99, 0.5)
    table.to_csv(folder / "occurrences.csv", index=False)
    table[["species"]].drop_duplicates().to_csv(folder / "taxref.csv", index=False)
    (folder / "france.geojson").write_text(FRANCE)
    table["id"] = table.groupby(["latitude", "longitude"]).ngroup()
    points = table[["id", "latitude", "longitude"]].drop_duplicates()
    points.to_csv(folder / "points.csv", index=False)
    pd.crosstab(table["id"], table["species"]).to_csv(folder / "surveys.csv")

"""A small survey whose every figure can be worked out by hand."""

import numpy as np
import pandas as pd
import soundfile
from PIL import ExifTags, Image

from lifeclef.common.decisions import Decision, Store, decisions_file

OWL, WREN = "Bubo bubo", "Troglodytes troglodytes"
SITES = """folder,site,latitude,longitude,timezone,country
north,Old quarry,43.7213,3.8547,Europe/Paris,fr
south,Marsh,43.5521,3.9288,Europe/Paris,fr
"""
# The first runs across local midnight, and nothing was recorded on 3 May.
FILES = """file,duration,time
north/a.wav,1800,2024-05-01T21:50:00+00:00
north/b.wav,600,2024-05-04T04:00:00+00:00
south/a.wav,1200,2024-05-01T04:00:00+00:00
"""
DETECTIONS = f"""file,start,end,species,probability
north/a.wav,0,5,{WREN},0.9
north/a.wav,900,905,{OWL},0.8
north/a.wav,960,965,{OWL},0.6
south/a.wav,5,10,{WREN},0.7
"""


def write_survey(folder):
    (folder / "sites.csv").write_text(SITES)
    (folder / "may.files.csv").write_text(FILES)
    (folder / "may.csv").write_text(DETECTIONS)
    return folder / "may.csv"


def decide(table, *decisions):
    store = Store(decisions_file(table))
    store.create()
    for decision in decisions:
        store.add(decision)
    return store


def review_survey(table):
    """Confirm the first owl, reject the second, and correct the southern wren."""
    return decide(
        table,
        Decision("north/a.wav", OWL, "confirmed", OWL, (900, 905)),
        Decision("north/a.wav", OWL, "rejected", "", (960, 965)),
        Decision("south/a.wav", WREN, "corrected", "Cettia cetti", (5, 10)),
    )


def write_photo(path, colour="green", taken=None, position=None):
    exif, tags = Image.Exif(), ExifTags.GPS
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    if position:
        gps = exif.get_ifd(ExifTags.IFD.GPSInfo)
        gps[tags.GPSLatitude], gps[tags.GPSLatitudeRef] = (position[0], 0, 0), "N"
        gps[tags.GPSLongitude], gps[tags.GPSLongitudeRef] = (position[1], 0, 0), "E"
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (400, 300), colour).save(path, exif=exif)


def write_whistle(path, seconds=12, at=8, hertz=3000, rate=16_000):
    """Write faint noise, with one second of a pure tone."""
    sound = 0.002 * np.random.default_rng(0).normal(size=seconds * rate)
    sound[at * rate :][:rate] += 0.3 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound, rate)


def write_reef(folder):
    """Write three frames, and two tracks of one species that meet in the second. One is unsure."""
    (folder / "reef").mkdir()
    for frame in range(3):
        pixels = np.full((120, 160, 3), (0, 60, 200), np.uint8)
        pixels[40:60, 20 + 10 * frame : 50 + 10 * frame] = 255, 0, 0
        Image.fromarray(pixels).save(folder / "reef" / f"{frame}.png")
    boxes = pd.DataFrame(
        {
            "video": "reef",
            "frame": [0, 1, 2, 1],
            "track": [1, 1, 1, 2],
            "x": [20, 30, 40, 100],
            "y": 40,
            "width": 30,
            "height": 20,
            "score": [0.5, 0.9, 0.6, 0.4],
            "species": "Chromis Chrysura",
            "probability": [0.95, 0.95, 0.95, 0.55],
            "unknown": 0.01,
            "accepted": [True, True, True, False],
            "time": [0, 2, 4, 2],
            "deployment": "reef",
        }
    )
    boxes.to_csv(folder / "fish.csv", index=False)
    files = "video,frames,fps,step,first,last\nreef,3,0.5,1,0,2\nbare.mp4,30,0.5,1,0,29\n"
    (folder / "fish.files.csv").write_text(files)
    return folder / "fish.csv"

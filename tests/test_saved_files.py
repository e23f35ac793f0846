"""Every kind of file, saved in every way, gives what the clean file gives."""

import json
import unicodedata
from datetime import date

import pytest

from lifeclef import geo
from lifeclef.app.fieldwork.deployments import read_deployments
from lifeclef.app.fieldwork.times import read_times
from lifeclef.common.boxes.reading import read_boxes
from lifeclef.common.dates import day_readings, sure_days
from lifeclef.common.official import read_any_run
from lifeclef.common.protocols import PLAIN, find_protocol
from lifeclef.common.queries import plain_path
from lifeclef.common.records import read_records
from lifeclef.common.sound.events import read_events
from lifeclef.common.taxa import read_species_list, read_synonyms
from lifeclef.common.truth import read_truth
from lifeclef.fish.videos import find_footage
from lifeclef.geo.points import read_points
from lifeclef.learn.taxonomy import with_taxonomy
from saved_files import WAYS, Sample

SOUND, VIDEO, ALOE = "forêt 1/été #2.wav", "forêt 1/été #2.mp4", "Aloë vera"
APRIL, MAY = date(2020, 4, 23), date(2020, 5, 2)


def cells(table, columns):
    """A query is as it was written, and stands for any spelling of its path."""
    rows = table[columns.split()].astype(object).fillna("").to_numpy().tolist()
    return [
        [
            plain_path(c) if name == "query" else c
            for name, c in zip(columns.split(), row, strict=True)
        ]
        for row in rows
    ]


def records(path):
    found = read_records(path, labelled=True)
    found["date"] = sure_days(day_readings(found["date"])).astype(str)
    return cells(found, "path species observation author date latitude")


def run(protocol):
    rules = find_protocol(protocol) if protocol else PLAIN
    return lambda path: cells(read_any_run(path, rules), "query rank species probability")


def truth(protocol):
    rules = find_protocol(protocol) if protocol else PLAIN
    return lambda path: cells(read_truth(path, rules), "query species background_species")


def events(path):
    found = read_events(path)
    return cells(found, "path start end species low" + " probability" * ("probability" in found))


def events_of_folder(path):
    return events(path.parent)


def boxes(path):
    return cells(read_boxes(path), "path frame track x width species optional")


def videos(path):
    return [
        [one.name, *(str(v.path) for v in one.chapters)] for one in find_footage(path).deployments
    ]


def deployments(path):
    found = read_deployments(path).reset_index()
    found["date"] = read_times(found["date"])["local"].astype(str)
    return cells(found, "folder site latitude timezone date")


def occurrences(path):
    points = geo.prepare(path).points
    rows = points.rows.assign(day=points.days.astype(str), north=points.positions.north)
    return cells(rows, "id species day north")


def points(path):
    found = read_points(path)
    return cells(found.rows.assign(east=found.positions.east), "id east")


def taxonomy(path):
    return list(map(list, with_taxonomy({}, [ALOE, "NA"], path)["family"].items()))


def table(name, header, *rows, separator=","):
    return Sample(name, header and header.split(","), list(rows), separator)


RAVEN = table(
    "forêt 1/été #2.Table.1.selections.txt",
    "Selection,View,Begin Time (s),End Time (s),Low Freq (Hz),High Freq (Hz),Species",
    [1, "Spectrogram 1", 1.5, 2.25, 800.5, 4000.0, ALOE],
    [2, "Spectrogram 1", 3.0, 4.75, 900.0, 5000.0, "007"],
    separator="\t",
)
AUDACITY = table(
    "forêt 1/été #2.txt",
    None,
    [1.5, 2.25, ALOE],
    ["\\", 800.5, 4000.0],
    [3.0, 4.75, "007"],
    separator="\t",
)
TIMED = [[SOUND, 1.5, 2.25, ALOE, 800.5], [SOUND, 3.0, 4.75, "007", ""]]
BOXES = [[VIDEO, 3, 7, 10.5, 30.0, ALOE, False], [VIDEO, 4, 8, 11.0, 2.5, "007", False]]
OCCURRENCES = [["007", ALOE, "2020-04-23", 43.5], ["8", "Pica pica", "2020-05-02", -4.25]]

# Each kind: its clean file, how it is read, and what that must give.
KINDS = {
    "data": (
        table(
            "data.csv",
            "path,species,observation,author,date,latitude",
            [SOUND, "NA", "007", "Müller, Zoë", APRIL, 43.5],
            ["b.wav", ALOE, "7", "", MAY, -4.25],
        ),
        records,
        [
            [SOUND, "NA", "007", "Müller, Zoë", "2020-04-23", 43.5],
            ["b.wav", ALOE, "7", "", "2020-05-02", -4.25],
        ],
    ),
    "videos": (
        table("videos.csv", "path,deployment", [VIDEO, "Récif"], ["b.mp4", "007"]),
        videos,
        [["Récif", VIDEO], ["007", "b.mp4"]],
    ),
    "truth": (
        table("truth.csv", "query,species", [SOUND, "NA"], ["007", ALOE]),
        truth(None),
        [[SOUND, "NA", ""], ["007", ALOE, ""]],
    ),
    "official truth": (
        table("truth.txt", None, ["007", "NA", "a,b"], ["8", ALOE, "c"], separator=";"),
        truth("birdclef2014"),
        [["007", "NA", "a;b"], ["8", ALOE, "c"]],
    ),
    "run": (
        table(
            "run.csv",
            "query,rank,species,probability",
            [SOUND, 1, "NA", 0.75],
            [SOUND, 2, ALOE, 0.2],
        ),
        run(None),
        [[SOUND, 1, "NA", 0.75], [SOUND, 2, ALOE, 0.2]],
    ),
    "official run": (
        table("run.txt", None, ["007", "NA", 0.75, 1], ["007", "08", 0.2, 2], separator=";"),
        run("birdclef2014"),
        [["007", 1, "NA", 0.75], ["007", 2, "08", 0.2]],
    ),
    "run of 2011": (
        table(
            "run.txt",
            None,
            ["1.jpg", "Aloë", "vera", 1, 0.75],
            ["1.jpg", "Acer", "opalus", 2, 0.2],
            separator=" ",
        ),
        run("imageclef2011"),
        [["1.jpg", 1, ALOE, 0.75], ["1.jpg", 2, "Acer opalus", 0.2]],
    ),
    "run of sets": (
        table("run.csv", "surveyId,predictions", ["007", "NA 08"], ["8", "9"]),
        run("survey-f1"),
        [["007", 1, "NA", 1.0], ["007", 2, "08", 0.5], ["8", 1, "9", 1.0]],
    ),
    "species list": (
        table("list.csv", "species", ["NA"], [ALOE], ["007"]),
        lambda path: [read_species_list(path)],
        [["NA", ALOE, "007"]],
    ),
    "bare list": (
        table("list.txt", None, ["NA"], [ALOE], ["007"]),
        lambda path: [read_species_list(path)],
        [["NA", ALOE, "007"]],
    ),
    "synonyms": (
        table("names.csv", "synonym,accepted", ["007", ALOE], ["NA", "Pica pica"]),
        lambda path: list(map(list, read_synonyms(path))),
        [["007", ALOE], ["NA", "Pica pica"]],
    ),
    "bare synonyms": (
        table("names.csv", None, [ALOE, "007"], ["NA", "Pica pica"]),
        lambda path: list(map(list, read_synonyms(path))),
        [[ALOE, "007"], ["NA", "Pica pica"]],
    ),
    "taxonomy": (
        table("taxa.csv", "species,family", [ALOE, "Asphodelaceae"], ["NA", "Corvidae"]),
        taxonomy,
        [[ALOE, "Asphodelaceae"], ["NA", "Corvidae"]],
    ),
    "deployments": (
        table(
            "sites.csv",
            "folder,site,latitude,longitude,timezone,date",
            ["forêt 1/#2", "Forêt", 43.5, 1.25, "UTC+2", APRIL],
            ["007", "007", -4.25, 3.0, "", MAY],
        ),
        deployments,
        [
            ["forêt 1/#2", "Forêt", 43.5, "UTC+2", "2020-04-23"],
            ["007", "007", -4.25, "", "2020-05-02"],
        ],
    ),
    "events": (
        table("events.csv", "file,start,end,species,low", *TIMED),
        events,
        TIMED,
    ),
    "raven": (RAVEN, events, [TIMED[0], [*TIMED[1][:-1], 900.0]]),
    "raven folder": (RAVEN, events_of_folder, [TIMED[0], [*TIMED[1][:-1], 900.0]]),
    "audacity": (AUDACITY, events, TIMED),
    "audacity folder": (AUDACITY, events_of_folder, TIMED),
    "birdclef": (
        table(
            "forêt 1/run.txt",
            None,
            ["été #2", "00:00:05-00:00:10", ALOE, 0.75],
            ["été #2", "00:01:00-00:01:05", "007", 0.5],
            separator=";",
        ),
        events,
        [[SOUND, 5.0, 10.0, ALOE, "", 0.75], [SOUND, 60.0, 65.0, "007", "", 0.5]],
    ),
    "kaggle run": (
        table("forêt 1/run.csv", "row_id,NA,007", ["été #2_5", 0.75, 0.5]),
        events,
        [[SOUND, 0.0, 5.0, "NA", "", 0.75], [SOUND, 0.0, 5.0, "007", "", 0.5]],
    ),
    "kaggle labels": (
        table("labels.csv", "filename,seconds,birds", [SOUND, 5, "nocall"], [SOUND, 10, "NA 007"]),
        events,
        [[SOUND, 5.0, 10.0, "NA", ""], [SOUND, 5.0, 10.0, "007", ""]],
    ),
    "boxes": (
        table(
            "boxes.csv",
            "video,frame,track,x,y,width,height,species",
            [VIDEO, 3, 7, 10.5, 20, 30, 40, ALOE],
            [VIDEO, 4, 8, 11, 20, 2.5, 40, "NA"],
        ),
        boxes,
        [BOXES[0], [*BOXES[1][:-2], "NA", False]],
    ),
    "viame": (
        table(
            "forêt 1/été #2.csv",
            "# 1: Detection or Track-id,2: Video or Image Identifier,3: Unique Frame Identifier",
            [7, "", 3, 10.5, 20, 40.5, 60, 1, -1, ALOE, 1],
            [8, "", 4, 11, 20, 13.5, 60, 1, -1, "007", 1],
        ),
        boxes,
        BOXES,
    ),
    "mot": (
        table(
            "forêt 1/été #2.txt",
            None,
            [4, 7, 11.5, 21, 30, 40, 1, -1],
            [5, 8, 12, 21, 2.5, 40, 0, -1],
        ),
        boxes,
        [[*BOXES[0][:-2], "", False], [*BOXES[1][:-2], "", True]],
    ),
    "occurrences": (
        table(
            "occurrences.csv",
            "id,species,latitude,longitude,date",
            ["007", "NA", 43.5, 1.25, APRIL],
            ["8", ALOE, -4.25, 3.0, MAY],
        ),
        occurrences,
        [["007", "NA", "2020-04-23", 43.5], ["8", ALOE, "2020-05-02", -4.25]],
    ),
    "points": (
        table("points.csv", "id,x,y", ["007", 652345.5, 6861234.0], ["7", 651000.0, 6862000.25]),
        points,
        [["007", 652345.5], ["7", 651000.0]],
    ),
    "gbif": (
        table(
            "0001.csv",
            "gbifID,class,species,locality,decimalLatitude,decimalLongitude,eventDate",
            ["007", "Liliopsida", ALOE, '"Le Pin", 2 km N', 43.5, 1.25, APRIL],
            ["8", "Aves", "Pica pica", "", -4.25, 3.0, MAY],
            separator="\t",
        ),
        occurrences,
        OCCURRENCES,
    ),
    "ebird": (
        table(
            "ebd.txt",
            "GLOBAL UNIQUE IDENTIFIER,SCIENTIFIC NAME,OBSERVATION COUNT,"
            "LATITUDE,LONGITUDE,OBSERVATION DATE",
            ["007", ALOE, "X", 43.5, 1.25, APRIL],
            ["8", "Pica pica", 2, -4.25, 3.0, MAY],
            separator="\t",
        ),
        occurrences,
        OCCURRENCES,
    ),
    "inaturalist": (
        table(
            "observations.csv",
            "id,observed_on,latitude,longitude,captive_cultivated,scientific_name",
            ["007", APRIL, 43.5, 1.25, False, ALOE],
            ["8", MAY, -4.25, 3.0, False, "Pica pica"],
            ["9", MAY, -4.5, 3.5, True, "Pica pica"],
        ),
        occurrences,
        OCCURRENCES,
    ),
}


@pytest.fixture
def folder(write, tmp_path):
    for name in (SOUND, VIDEO, ".DS_Store", "forêt 1/._été #2.txt", "forêt 1/Thumbs.db"):
        write(name, b"\0\5\26\7")
    return tmp_path


def read_in(folder, read, path):
    top = f"{folder}/"
    return [[c.removeprefix(top) if isinstance(c, str) else c for c in row] for row in read(path)]


def cases():
    for kind, (clean, _, _) in KINDS.items():
        yield pytest.param(kind, clean, id=f"{kind}, clean")
        for way, change in WAYS.items():
            if (saved := change(clean)) != clean:
                yield pytest.param(kind, saved, id=f"{kind}, {way}")


@pytest.mark.parametrize(("kind", "saved"), list(cases()))
def test_a_table_reads_the_same_however_it_was_saved(folder, kind, saved):
    _, read, expected = KINDS[kind]
    assert read_in(folder, read, saved.save(folder)) == expected


SIDECAR = """<?xml version="1.0" encoding="UTF-8"?>
<Audio>
  <ObservationId>007</ObservationId><Author>Zoë &amp; Ann</Author><Date>2020-04-23</Date>
  <Place><Latitude>43.5</Latitude></Place><Genus>Aloë</Genus><Species>vera</Species>
</Audio>
"""
FISHCLEF = f"""<?xml version="1.0" encoding="UTF-8"?>
<video>
  <frame id="3"><object fish_species="{ALOE}" trackingId="7" x="10.5" y="2" w="30" h="4"/></frame>
</video>
"""
COCO = {
    "videos": [{"id": 1, "name": "été #2.mp4"}],
    "images": [{"id": 1, "video_id": 1, "frame_index": 3}],
    "categories": [{"id": 1, "name": ALOE}],
    "annotations": [{"image_id": 1, "category_id": 1, "track_id": 7, "bbox": [10.5, 2, 30, 4]}],
}
DOCUMENTS = {
    "sidecar": (
        ".xml",
        SIDECAR,
        lambda path: records(path.parent),
        [SOUND, ALOE, "007", "Zoë & Ann", "2020-04-23", 43.5],
    ),
    "fishclef": (".xml", FISHCLEF, boxes, BOXES[0]),
    "coco": (".json", json.dumps(COCO, indent=1, ensure_ascii=False), boxes, BOXES[0]),
}
RESAVED = {
    "clean": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "notepad's unicode": lambda text: text.encode("utf-16"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "declared": lambda text: text.replace("UTF-8", "macintosh").encode(
        "mac-roman" if "UTF-8" in text else "utf-8"
    ),
    "empty lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "accents apart": lambda text: unicodedata.normalize("NFD", text).encode(),
    "decimal commas": lambda text: (
        text.replace("43.5", "43,5").replace('"10.5"', '"10,5"').encode()
    ),
    "day first": lambda text: text.replace("2020-04-23", "23/04/20 14:05").encode(),
    "comment": lambda text: text.replace("?>", "?><!-- <Date>1999-01-01</Date> -->").encode(),
    "tags in capitals": lambda text: (
        text.replace("Author", "AUTHOR")
        .replace("frame id", "FRAME ID")
        .replace("/frame", "/FRAME")
        .encode()
    ),
    "namespace": lambda text: (
        text.replace("<Audio", '<Audio xmlns="urn:x"')
        .replace("<video", '<video xmlns="urn:x"')
        .encode()
    ),
}


@pytest.mark.parametrize("way", RESAVED)
@pytest.mark.parametrize("kind", DOCUMENTS)
def test_a_document_reads_the_same_however_it_was_saved(folder, write, kind, way):
    suffix, text, read, expected = DOCUMENTS[kind]
    name = SOUND.replace(".wav", suffix)
    if way == "accents apart":
        name = name.replace("é", "e\N{COMBINING ACUTE ACCENT}")
    assert read_in(folder, read, write(name, RESAVED[way](text))) == [expected]


@pytest.mark.parametrize("forms", [("NFD", "NFD"), ("NFC", "NFD"), ("NFD", "NFC")])
def test_each_part_of_a_path_is_found_in_the_form_that_the_disk_has(write, tmp_path, forms):
    on_disk = write("/".join(map(unicodedata.normalize, forms, SOUND.split("/"))))
    found = read_records(KINDS["data"][0].save(tmp_path))
    assert on_disk.samefile(found["path"][0])
    assert found["query"][0] == SOUND

import json

import crowsetta
import pandas as pd
import pytest

from lifeclef.common.boxes.reading import read_annotated_video
from lifeclef.common.detection_formats import export_detections
from lifeclef.common.errors import LifeclefError
from lifeclef.common.evaluation import evaluate
from lifeclef.common.sound.events import read_annotated_sound

SPAN = ["start", "end", "species"]


@pytest.fixture
def heard(write):
    write("heard.files.csv", "file,duration\nn/a.wav,15.02\nn/quiet.wav,4\ns/b.wav,12\n")
    return write(
        "heard.csv",
        "file,start,end,species,probability,duration,low,high\n"
        "n/a.wav,0,10,Parus major,0.9,15.02,400,12000\n"
        "n/a.wav,5,10,Pica pica,0.6,15.02,400,12000\n"
        "s/b.wav,10,12,Pica pica,0.7,12,400,12000\n",
    )


@pytest.fixture
def seen(write):
    write("seen.files.csv", "video,width,height,fps\nn/a.mp4,320,240,25\ns/a.mp4,640,480,25\n")
    return write(
        "seen.csv",
        "video,frame,track,x,y,width,height,score,species,probability\n"
        'n/a.mp4,0,0,-2,3,10,20,0.9,"<b> & ""c"", d",0.8\n'
        "n/a.mp4,3,1,5,6,7,8,0.4,,0.5\n",
    )


@pytest.mark.parametrize(("name", "out"), [("raven", "o"), ("raven", "o.txt"), ("audacity", "o")])
def test_events_come_back_from_raven_and_audacity(heard, tmp_path, name, out):
    export_detections(heard, name, tmp_path / out)
    back = read_annotated_sound(tmp_path / out)
    assert back.rows[SPAN].to_numpy().tolist() == pd.read_csv(heard)[SPAN].to_numpy().tolist()
    assert len(back.names) == (3 if out == "o" else 2)
    assert evaluate(heard, tmp_path / out)["f1"] == 1


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # crowsetta's
def test_crowsetta_reads_them_and_the_offsets_count_silent_files(heard, tmp_path):
    export_detections(heard, "raven", tmp_path / "all.txt")
    boxes = crowsetta.formats.bbox.Raven.from_file(tmp_path / "all.txt", "Species").to_bbox()
    assert [box.onset for box in boxes] == [0, 5, 15.02 + 4 + 10]
    export_detections(heard, "audacity", tmp_path / "labels")
    labels = crowsetta.formats.seq.AudSeq.from_file(tmp_path / "labels/n/a.detections.txt")
    assert labels.labels.tolist() == ["Parus major", "Pica pica"]


def test_raven_is_told_where_the_recordings_lie(heard, write):
    recording = write("disk/may/n/a.wav")
    write("heard.files.csv", f"file,duration,path\nn/a.wav,15,{recording}\n")
    (text,) = export_detections(heard, "raven").values()
    assert [line.split("\t")[-2] for line in text.splitlines()[2:]] == [str(recording), "s/b.wav"]


def test_the_challenges_runs(heard, write):
    names = write("taxa.csv", "primary_label,scientific_name,rank\ngretit1,Parus major,species\n")
    run = write("run.csv", *export_detections(heard, "birdclef-soundscapes", names=names).values())
    assert run.read_text().splitlines() == [
        "a;00:00:00-00:00:05;gretit1;0.9",
        "a;00:00:05-00:00:10;gretit1;0.9",
        "a;00:00:05-00:00:10;Pica pica;0.6",
        "b;00:00:10-00:00:15;Pica pica;0.7",
    ]
    assert evaluate(run, heard, "birdclef-soundscapes", names=names).score == 1
    sample = write("sample.csv", "row_id,wren1,gretit1\nx_5,0.5,0.5\n")
    (text,) = export_detections(heard, "kaggle", names=names, classes=sample).values()
    silent = [f"{id_},0.0,0.0" for id_ in ("a_15", "quiet_5", "b_5", "b_10", "b_15")]
    assert text.splitlines() == ["row_id,wren1,gretit1", "a_5,0.0,0.9", "a_10,0.0,0.9", *silent]


@pytest.mark.parametrize(
    ("name", "out"), [("viame", "o"), ("coco", "o.json"), ("fishclef2015", "o")]
)
def test_boxes_come_back(seen, tmp_path, name, out):
    export_detections(seen, name, tmp_path / out)
    back, first = (read_annotated_video(path) for path in (tmp_path / out, seen))
    pd.testing.assert_frame_equal(back.rows.iloc[:, 1:], first.rows.iloc[:, 1:])
    assert [video.removesuffix(".mp4") for video in back.names] == ["n/a", "s/a"]


def test_coco_has_the_frame_sizes(seen):
    image = json.loads(*export_detections(seen, "coco").values())["images"][1]
    assert (image["frame_index"], image["width"], image["height"]) == (3, 320, 240)


@pytest.mark.parametrize(
    "name", ["raven", "audacity", "birdclef-soundscapes", "viame", "coco", "fishclef2015"]
)
def test_a_run_that_found_nothing_can_be_exported(heard, seen, tmp_path, name):
    run = seen if name in ("viame", "coco", "fishclef2015") else heard
    run.write_text(run.read_text().splitlines()[0])
    assert export_detections(run, name, tmp_path / "out")
    assert export_detections(run, name)
    if name in ("raven", "viame", "coco", "fishclef2015"):
        read = read_annotated_video if run == seen else read_annotated_sound
        assert read(tmp_path / "out").rows.empty


def test_names_stay_text_and_files_stay_inside_the_folder(tmp_path):
    files = ["../../a.wav", "/b.wav", "C:\\c.wav", "d.wav", "d.mp3"]
    rows = pd.DataFrame({"file": files, "start": 0, "end": 1, "species": "=1+1\tx"})
    texts = export_detections(rows, "raven", tmp_path / "out")
    stems = [name.removesuffix(".Table.1.selections.txt") for name in texts]
    assert stems == ["a", "b", "C/c", "d.wav", "d.mp3"]
    assert all("\t'=1+1 x\t" in text for text in texts.values())


def test_nothing_is_overwritten_or_guessed(heard, write, tmp_path):
    mine = write("n/a.detections.txt", "0\t1\tmine\n")
    with pytest.raises(LifeclefError, match="already exists"):
        export_detections(heard, "audacity", tmp_path)
    assert mine.read_text() == "0\t1\tmine\n"
    assert not (tmp_path / "s").exists()
    twins = pd.DataFrame({"file": ["n/a.wav", "s/a.wav"], "start": 0, "end": 1, "species": "x"})
    for name, message in [
        ("raven", "that of n/a.wav is not known"),
        ("audacity", "Give a folder"),
        ("kaggle", "would share one id"),
        ("coco", "is for boxes"),
    ]:
        with pytest.raises(LifeclefError, match=message):
            export_detections(twins, name, tmp_path / "out.txt")


def test_the_commands(cli, heard, seen):
    assert cli("export", heard, "--format", "raven", "--out", "tables").status == 0
    scores = json.loads(cli("evaluate", heard, "tables", "--json", "--threshold", "0.65").out)
    assert [scores[name] for name in ("precision", "recall", "score")] == [1, 2 / 3, 0.8]
    assert cli("export", seen, "--format", "fishclef2015", "--out", "xml").status == 0
    shown = cli("evaluate", seen, "xml", "--protocol", "fishclef2014", "--by", "video").out
    assert "2 detections against 2 annotations in 2 annotated frames of 2 videos" in shown
    assert cli("export", seen, "--format", "viame").status == 1
    assert cli("export", seen, "--format", "gif").status == 2


def test_exported_labels_do_not_pass_for_peoples(heard, write):
    folder = write("rec/n/a.txt", "0\t1\towl\n").parents[1]
    export_detections(heard, "audacity", folder)
    assert read_annotated_sound(folder).rows["species"].tolist() == ["owl"]


def test_names_are_mapped_one_way():
    rows = pd.DataFrame({"file": "a.wav", "start": [0, 1], "end": 2, "species": ["old", "new"]})
    assert export_detections(rows, "audacity", names={"old": "new"})["a.txt"].count("new") == 2

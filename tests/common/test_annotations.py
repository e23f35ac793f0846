import json

import crowsetta
import numpy as np
import pandas as pd
import pytest

from lifeclef.common.boxes.reading import has_boxes, read_annotated_video, read_boxes
from lifeclef.common.errors import LifeclefError
from lifeclef.common.sound.events import has_events, read_annotated_sound, read_events

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
WREN = RAVEN + "Species\n1\tSpectrogram 1\t1\t1.5\t2\t900\t8000\twren\n"


def events_of(source):
    return read_events(source)[["file", "start", "end", "species"]].to_numpy().tolist()


def boxes_of(source):
    return read_boxes(source).iloc[:, :8].to_numpy().tolist()


@pytest.mark.parametrize(
    "text",
    [
        WREN,
        RAVEN + "Species\tAnnotation\n1\tSpectrogram 1\t1\t1.5\t2\t900\t8000\t\twren\n",
        RAVEN + "Annotation\n1\tWaveform 1\t1\t1,5\t2\t\t\twren\n"
        "1\tSpectrogram 1\t1\t1,5\t2\t900\t8000\twren\n",
        "1.500000\t2.000000\twren\r\n\\\t900.0\t8000.0\r\n",
        "My labels\n\nStart;Duration;Label;Low freq;High freq\n0:01,5;0,5;wren;900;8000\n",
    ],
)
def test_one_event_as_programs_and_people_write_it(write, text):
    rows = read_events(write("dawn.txt", text))
    assert rows.iloc[:, :6].to_numpy().tolist() == [["dawn", 1.5, 2, "wren", 900, 8000]]


def test_a_combined_table_counts_from_each_file(write):
    header = RAVEN + "Common Name\tSpecies Code\tConfidence\tBegin Path\tFile Offset (s)\n"
    lines = [
        "1\tSpectrogram 1\t1\t3\t6\t0\t15000\tSora\tsora\t0.8\tD:\\n\\1.wav\t3\n",
        "2\tSpectrogram 1\t1\t69\t72\t0\t15000\tSora\tsora\t0.7\tD:\\s\\1.wav\t9\n",
        "3\tSpectrogram 1\t1\t120\t123\t0\t15000\tnocall\tnocall\t1\tD:\\s\\2.wav\t0\n",
    ]
    south = write("s/1.wav")
    found = read_annotated_sound(write("BirdNET_SelectionTable.txt", header + "".join(lines)))
    assert found.rows[["start", "end"]].to_numpy().tolist() == [[3, 6], [9, 12]]
    assert found.files["path"].tolist() == ["", str(south), ""]


@pytest.mark.parametrize(
    "text",
    [
        "row_id,site,seconds,birds\nx_1_5,x,5,nocall\nx_1_10,x,10,a b\n",
        "filename,seconds,bird\nx_1,5,nocall\nx_1,10,a b\n",
        "filename,start,end,primary_label\nx_1,00:00:00,00:00:05,nocall\n"
        + "x_1,00:00:05,00:00:10,a;b\n" * 2,
        "row_id,a,b,c\nx_1_5,0,0,0\nx_1_10,1,1,0\n",
    ],
)
def test_kaggle_labels_of_every_year(write, text):
    recording, labels = write("soundscapes/x_1_20190904.ogg"), write("labels.csv", text)
    assert events_of(labels) == [["x_1", 5, 10, "a"], ["x_1", 5, 10, "b"]]
    found = read_annotated_sound(labels)
    assert found.listed["end"].tolist() == [5, 10]
    assert set(found.rows["path"]) == {str(recording)}


def test_a_folder_pairs_each_file_with_its_own_recording(write, tmp_path):
    for name in ("n/1.WAV", "s/1.WAV", "s/2.flac", "s/3.wav", "s/4.v2.mp3", "w/9.wav"):
        write(name)
    write("n/1.Table.1.selections.txt", WREN)
    write("s/1.Table.1.selections.txt", RAVEN + "Species\n")
    write("s/2.txt", "")
    write("labels/4.v2.txt", "0\t1\towl\n")
    write("w/3.txt", "0\t1\tlost\n")
    write("README.txt", "Recorded in May.")
    write("empty.txt", "")
    write("found.csv", "file,start,end,species,probability\ns/3.wav,0,5,wren,0.9\n")
    found = read_annotated_sound(tmp_path)
    assert found.names == ["s/4.v2.mp3", "n/1.WAV", "s/1.WAV", "s/2.flac", "w/3"]
    assert found.rows["species"].tolist() == ["owl", "wren", "lost"]
    assert found.rows["path"].tolist() == [f"{tmp_path}/s/4.v2.mp3", f"{tmp_path}/n/1.WAV", ""]


def test_other_data_is_not_taken_for_annotations(write, tmp_path):
    write("wren/1.wav")
    write("wren/1.xml", "<Audio><Species>wren</Species></Audio>")
    write("notes.txt", "")
    write("train.csv", "path,species,duration\nwren/1.wav,wren,5\n")
    write("log.csv", "row_id,path,species,start_time,duration,seconds\n")
    write("crops.csv", "path,species,frame,x,y,width,height\n")
    write("run.txt", "1;2;0.5;1\n")
    write("found.csv", "file,start,end,species,probability\n")
    write("found.files.csv", "file,duration\n")
    for source in (tmp_path, tmp_path / "train.csv", tmp_path / "run.txt", tmp_path / "wren/1.wav"):
        assert not has_events(source)
        assert not has_boxes(source)
    write("wren/1.txt", "0\t1\twren\n")
    assert has_events(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,start,end,species\na,5,4,x\n", "row 2: end is 4, so the event ends before"),
        ("file,start,end,species\na,,,x\n", "row 2: start is empty, but an event needs its time"),
        ("file,start,end,species\na,1:xx,2,x\n", "neither seconds nor hh:mm:ss"),
        ("file,start,end,species\na,1700000000,1700000001,x\n", "seconds from the file's start"),
        ("file,start,end\na,1,2\n", "no column 'species'"),
        ("row_id,birds\nfive,x\n", "not of the form <file>_<end second>"),
        ("0\t1\tx\n2 3 y\n", "line 2: '2 3 y' is not a start, an end and a label"),
        (
            RAVEN + "Begin File\tSpecies\n1\tS\t1\t1\t2\t0\t9\ta\tx\n2\tS\t1\t61\t62\t0\t9\tb\tx\n",
            "add the measurement File Offset",
        ),
    ],
)
def test_bad_events_are_explained(write, text, message):
    with pytest.raises(LifeclefError, match=message):
        read_events(write("labels.txt", text))


def test_fishclef_xml_with_its_traps(write, tmp_path):
    fish = '<object h="4" w="3" x="-1" y="2" species_id="9" {}/>'.format
    frames = [
        fish('fish_species="Dascyllus Reticulatus"') * 2,
        fish('species_name="Dascyllus reticulatus"') + fish('species_name="NULL"'),
        "",
    ]
    body = "".join(f'<frame id="{n}">{objects}</frame>' for n, objects in enumerate(frames))
    write("gt/sub_a#1_0.xml", f'<?xml version="1.0"?>\n<video id="a#1">{body}</video>')
    write("gt/b.xml", '<video id="b"></video>')
    for name in ("sub_a#1_0.flv", "b/1.jpg", "c.flv"):
        write(f"videos/{name}")
    found = read_annotated_video(tmp_path)
    assert found.names == ["videos/b", "videos/sub_a#1_0.flv"]
    assert found.rows["species"].tolist() == ["Dascyllus Reticulatus"] * 2 + [""]
    assert found.rows.iloc[0, 1:7].tolist() == [0, -1, -1, 2, 3, 4]
    assert found.listed["frame"].tolist() == [0, 1, 2]


def test_contours_become_boxes_and_scenery_is_no_fish(write):
    outline = (
        '<object trackingId="7" objectType="{}" optional="1"><contour>2 1,5 3</contour></object>'
    )
    text = (
        '<video><keyFrames><keyFrame start="4" end="5"/></keyFrames>'
        f'<frame id="1">{outline.format("coral")}</frame>'
        f'<frame id="4">{outline.format("fish")}</frame></video>'
    )
    found = read_annotated_video(write("reef.xml", text))
    assert found.rows.iloc[:, :9].to_numpy().tolist() == [["reef", 4, 7, 2, 1, 4, 3, "", True]]
    assert found.listed["frame"].tolist() == [4, 5]


COCO = {
    "images": [{"id": 9, "file_name": "frame_000004.jpg"}],
    "categories": [{"id": 3, "name": "jack"}],
    "annotations": [{"image_id": 9, "category_id": 3, "bbox": [1, 2, 10, 20], "track_id": 7}],
}


@pytest.mark.parametrize(
    ("name", "text", "species"),
    [
        ("reef.csv", "7,a.png,4,1,2,11,22,1,-1,cod,0.2,jack,0.8,(atr) big 1,(poly) 1 2\n", "jack"),
        ("reef.csv", "# 1: Detection or Track-id,2: Video\n7,,4,1,2,11,22,1,-1\n", ""),
        ("reef.txt", "5,7,2,3,10,20,1,-1,-1,-1\n", ""),
        ("reef.csv", "5;7;2;3;10;20;1;-1;-1;-1;\n", ""),
        ("reef.csv", "sep=;\n# 1: Detection or Track-id;2\n7;;4;1;2;11;22;1;-1\n", ""),
        ("reef.coco.json", json.dumps(COCO), "jack"),
        ("a.csv", "Video;Frame;Track;X;Y;W;H;Species\nreef;4;7;1;2;10,0;20;jack\n", "jack"),
    ],
)
def test_one_box_as_programs_write_it(write, name, text, species):
    assert boxes_of(write(name, text)) == [["reef", 4, 7, 1, 2, 10, 20, species]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", "<video><frame", "cannot be read as FishCLEF XML"),
        ("a.xml", '<video><frame id="1"><object x="1"/></frame></video>', "object 1: y is empty"),
        ("a.xml", '<!DOCTYPE v [<!ENTITY e "x">]><video>&e;</video>', "cannot be read as FishCLEF"),
        ("a.json", json.dumps(COCO | {"images": []}), "as COCO: it lacks 9"),
        ("a.json", json.dumps(COCO | {"images": [{"id": 9, "file_name": "a.jpg"}]}), "frame_index"),
        ("a.json", json.dumps(COCO["annotations"]), "it is a list of results"),
        ("a.csv", "frame,x,y,width,height\n1.5,0,0,1,1\n", "frame is 1.5, which is not 0, 1, 2"),
        ("a.csv", "1,,0,9,9,5,5,1,-1\n", "line 1: width is -4.0"),
    ],
)
def test_bad_boxes_are_explained(write, name, text, message):
    with pytest.raises(LifeclefError, match=message):
        read_boxes(write(name, text))


def test_a_data_frame_must_name_its_recordings():
    with pytest.raises(LifeclefError, match="no column 'file'"):
        read_events(pd.DataFrame({"start": [0], "end": 1, "species": "wren"}))


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # crowsetta's
def test_real_raven_and_audacity_files_agree_with_crowsetta(real_data):
    formats, oracle = real_data / "bird/formats", crowsetta.formats
    for path in sorted(formats.glob("raven/Recording*"))[1:]:
        theirs = oracle.bbox.Raven.from_file(path, annot_col="Species").to_bbox()
        expected = [[box.onset, box.offset, box.low_freq, box.high_freq] for box in theirs]
        assert read_events(path)[["start", "end", "low", "high"]].to_numpy() == pytest.approx(
            np.array(expected)
        )
    path = formats / "audacity/spinetail.txt"
    theirs = oracle.bbox.AudBBox.from_file(path).to_bbox()
    expected = [[box.onset, box.offset, box.label, box.low_freq, box.high_freq] for box in theirs]
    assert read_events(path).iloc[:, 1:6].to_numpy().tolist() == expected


def test_real_annotations_have_the_counts_that_their_makers_state(real_data):
    fish = read_annotated_video(real_data / "fish/fishclef2015/test")
    assert (len(fish.files), len(fish.listed), len(fish.rows)) == (23, 3528, 4962 - 2)
    contours = read_boxes(real_data / "fish/masks/f4k_gt_120/gt_120.xml")
    assert contours["optional"].value_counts().to_dict() == {True: 102, False: 66}
    assert read_boxes(real_data / "fish/formats/viame/viame.csv")["track"].nunique() == 4
    assert len(read_boxes(real_data / "fish/formats/mot/TUD-Campus/gt.txt")) == 359
    cornell = read_annotated_sound(real_data / "bird/soundscapes/cornell2020")
    assert (len(cornell.listed), (cornell.rows["species"] == "daejun").sum()) == (393, 6)
    assert (read_events(real_data / "bird/xc/events.csv")["path"] != "").sum() == 2866


@pytest.mark.parametrize(("mark", "is_scored"), [("high", False), ("3", False), ("0.3", True)])
def test_a_persons_grade_is_no_probability(write, mark, is_scored):
    path = write("a.txt", f"start,end,species,Confidence\n0,1,wren,{mark}\n")
    assert read_annotated_sound(path).is_scored == is_scored


def test_an_events_own_duration_is_not_its_files(write):
    path = write("a.txt", "start,end,duration,species\n0,5,5,wren\n3,12,9,owl\n")
    assert read_annotated_sound(path).files["duration"].isna().all()


def test_coco_pictures_on_disk_are_numbered_by_their_place(write):
    for number in (2, 4, 10):
        write(f"reef/frame_{number:06}.jpg")
    path = write("reef.json", json.dumps(COCO))
    assert boxes_of(path)[0][:2] == ["reef", 1]
    write("reef.mp4")  # so they are stills, named by their frames
    assert boxes_of(path)[0][1] == 4

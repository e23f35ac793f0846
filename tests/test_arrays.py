"""Arrays give what their files give, and leave nothing behind."""

import tempfile
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from lifeclef import bird, fish, geo, plant
from lifeclef.bird.audio import read_pieces
from lifeclef.bird.sound_arrays import write_samples
from lifeclef.bird.synthetic import write_soundscape
from lifeclef.common.boxes.reading import read_boxes
from lifeclef.common.errors import LifeclefError
from lifeclef.common.evaluation import evaluate
from lifeclef.common.records import read_records
from lifeclef.common.sound.events import read_events
from lifeclef.fish import synthetic
from lifeclef.fish.frame_arrays import write_frames
from lifeclef.fish.frames import Reading
from lifeclef.fish.lessons import read_lessons
from lifeclef.fish.videos import find_video
from lifeclef.learn.picture_arrays import write_picture
from lifeclef.learn.pixels import read_picture
from lifeclef.learn.stand_ins import stand_ins
from lifeclef.learn.workers import Cluster

PIXELS = np.random.default_rng(0).integers(256, size=(24, 30, 3), dtype=np.uint8)
SILENCE = np.zeros(8000)
ALONE = {"workers": 1}


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    """Every test here also holds that no stand-in outlives its call."""
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.glob("lifeclef*"))


@pytest.fixture(scope="module")
def crops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crops")
    synthetic.write_species_folders(folder, each=4)
    records = read_records(folder)[["path", "query", "species"]][:12]
    return records.assign(picture=[np.asarray(Image.open(path)) for path in records["path"]])


@pytest.fixture(scope="module")
def namer(crops):
    return fish.train(crops.drop(columns="picture"), method="colour", **ALONE)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    folder = tmp_path_factory.mktemp("video")
    synthetic.write_videos(folder, count=1, frames=50)
    (path,) = folder.glob("*.mp4")
    with av.open(path) as file:
        frames = np.array([frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)])
    return path, frames, read_boxes(path.with_suffix(".xml"))


def assert_same(run, other):
    pd.testing.assert_frame_equal(run, other, atol=1e-6, rtol=0)


def test_a_data_frame_of_pictures_trains_the_model_of_its_files(crops, namer):
    model = fish.train(crops.drop(columns="path"), method="colour", **ALONE)
    assert model.validation == namer.validation
    expected = namer.predict(crops.drop(columns="picture"), **ALONE)
    assert_same(model.predict(crops, **ALONE), expected)


def test_queries_are_named_by_position_key_index_or_column(crops, namer):
    def queries(data, **options):
        return namer.predict(data, top=1, **ALONE, **options)["query"].tolist()

    frame = pd.DataFrame({"Image": [PIXELS, PIXELS]}, index=[7, 9])
    assert queries(PIXELS) == queries(Image.fromarray(PIXELS)) == ["0"]
    assert queries([PIXELS, PIXELS]) == queries(np.stack([PIXELS, PIXELS])) == ["0", "1"]
    assert queries(one for one in [PIXELS]) == queries(frame["Image"][:1]) == ["0"]
    assert queries({"a": PIXELS, "A": PIXELS, "../b": [PIXELS]}) == ["a", "A", "../b/0"]
    assert queries(frame) == ["7", "9"]
    assert queries(frame.assign(filename=["x.jpg", "y.jpg"])) == ["x.jpg", "y.jpg"]
    assert queries(frame.assign(observation="one"), per="observation") == ["one"]
    assert queries([crops["path"][0], PIXELS]) == ["synthetic-000.png", "1"]
    assert queries(crops["path"][:1].to_numpy()) == ["synthetic-000.png"]


@pytest.mark.parametrize(("tie", "as_index"), [("file", False), ("observation", True)])
def test_arrays_of_one_file_or_observation_are_held_out_together(crops, tie, as_index):
    frame = crops[["picture", "species"]].assign(**{tie: [f"{n // 2}.mp4" for n in range(12)]})
    frame = frame.set_index(tie) if as_index else frame
    model = fish.train(frame, method="colour", **ALONE)
    assert (model.validation.records, model.validation.observations) == (12, 6)


def test_arrays_as_the_truth_are_explained(crops, namer):
    frame = crops[["picture", "species"]].rename(columns={"picture": "image"})
    run = namer.predict(frame, **ALONE)
    with pytest.raises(LifeclefError, match=r"holds arrays in 'image'.*a column 'query'"):
        evaluate(run, frame)
    assert evaluate(run, frame.drop(columns="image").rename_axis("query"))["top1"] == 1


def test_steps_without_a_detector_to_train_are_refused(crops):
    with pytest.raises(LifeclefError, match="--steps is for the detector"):
        fish.train(crops, method="colour", steps=5, **ALONE)


def test_files_among_arrays_are_skipped_under_their_keys(bird_model, songs):
    song = soundfile.read(next(songs.rglob("*.flac")))
    run = bird.load(bird_model).predict({"song": song, "lost": "gone.wav"}, **ALONE)
    assert (set(run["query"]), list(run.attrs["skipped"])) == ({"song"}, ["lost"])


def test_copies_in_a_mapping_are_one_observation_and_are_cached_once(crops, tmp_path, monkeypatch):
    monkeypatch.setenv("LIFECLEF_CACHE", str(tmp_path))
    twice = {name: 2 * list(own["picture"]) for name, own in crops[:8].groupby("species")}
    model = fish.train(twice, method="colour", **ALONE)
    assert model.species == tuple(twice)
    assert (model.validation.records, model.validation.observations) == (16, 8)
    assert len(list(tmp_path.glob("**/features/*/*/*"))) == 8


@pytest.mark.parametrize(
    "picture",
    [
        PIXELS / 255,
        PIXELS.astype(np.uint16) * 257,
        np.dstack([PIXELS, np.full(PIXELS.shape[:2], 255, np.uint8)]),
        PIXELS.astype(np.uint16),
        np.asfortranarray(PIXELS),
        Image.fromarray(PIXELS),
    ],
    ids=["floats", "16 bits", "RGBA", "8 of 16 bits", "Fortran order", "Pillow"],
)
def test_every_form_of_a_picture_gives_its_pixels(picture, tmp_path):
    assert np.array_equal(read_picture(write_picture(picture, f"{tmp_path}/a"), 99), PIXELS)


def test_an_opened_picture_keeps_its_exif_and_its_changes(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(PIXELS).save(original := tmp_path / "turned.jpg", exif=exif)
    upright = np.asarray(read_picture(original, 99))
    with Image.open(original) as picture:
        assert write_picture(picture, f"{tmp_path}/a") == original
        picture.paste("red", (0, 0, 30, 1))
        changed = np.asarray(read_picture(write_picture(picture, f"{tmp_path}/b"), 99))
    assert np.array_equal(changed[:, :-1], upright[:, :-1])
    assert (changed[:, -1] == (255, 0, 0)).all()


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16", "int32"])
def test_samples_of_any_type_and_layout_decode_as_their_file(dtype, tmp_path):
    stereo = np.random.default_rng(0).uniform(-1, 1, (9000, 2))
    soundfile.write(original := tmp_path / "original.wav", stereo, 44_100)
    samples, rate = soundfile.read(original, dtype=dtype)
    (expected,) = read_pieces(original, 32_000, 5)
    for layout in samples, samples.T:
        (found,) = read_pieces(write_samples((layout, rate), f"{tmp_path}/a"), 32_000, 5)
        assert np.array_equal(found, expected)


def test_sounds_train_the_model_of_their_files(songs, bird_model):
    records = read_records(songs)
    sounds = [soundfile.read(path)[0] for path in records["path"]]
    frame = records[["query", "species"]].assign(samples=sounds, sample_rate=22_050)
    model, stored = bird.train(frame, method="mfcc", **ALONE), bird.load(bird_model)
    assert model.validation == stored.validation
    assert_same(model.predict(frame[:3], **ALONE), stored.predict(records[:3], **ALONE))


def test_a_soundscape_is_scanned_and_cut_into_lessons_as_its_file(bird_model, tmp_path):
    write_soundscape(path := tmp_path / "SM4_20240501_053000.wav", seconds=80)
    model, sound = bird.load(bird_model), soundfile.read(path)
    found = model.detect({path.name: sound}, **ALONE)
    assert_same(found, model.detect(path, **ALONE))
    assert found["time"][0].startswith("2024-05-01T05:30")
    events = read_events(path.with_suffix(".txt"))[["start", "end", "species"]]
    with bird.TASK.stand_ins(None) as standing:
        frame = pd.DataFrame({"sound": [(*sound, events)], "author": "Ann"})
        ours = bird.TASK.read_labelled(standing.files(frame, labelled=True))
    assert set(ours["author"]) == {"Ann"}
    theirs = bird.TASK.read_labelled(path.with_suffix(".txt"))
    assert ours["species"].tolist() == theirs["species"].tolist() != []
    for clips in zip(ours["path"], theirs["path"], strict=True):
        assert np.array_equal(*(soundfile.read(clip)[0] for clip in clips))


@given(st.integers(1, 37), st.integers(5, 37), st.sampled_from([0.5, 12.5, 25, 30000 / 1001]))
@settings(max_examples=12)
def test_frames_of_any_size_keep_their_pixels_and_times(height, width, rate):
    frames = np.random.default_rng(0).integers(256, size=(4, height, width, 3), dtype=np.uint8)
    with stand_ins(write_frames) as standing:
        (table,) = standing.files((iter(frames), rate))
        read = [(f.time, f.pixels(f.size)) for f in Reading(find_video(table))]
    times, pixels = zip(*read, strict=True)
    assert np.array_equal(pixels, frames)
    assert times == pytest.approx(np.arange(4) / rate)


def test_frames_are_tracked_and_named_as_their_video(video, namer):
    path, frames, _ = video
    found = namer.detect({path.name: (frames, synthetic.RATE)}, **ALONE)
    expected = namer.detect(path, **ALONE)  # it is scaled from YUV, so a box may move by a pixel
    assert evaluate(found, expected.drop(columns=["score", "probability"]))["f1"] > 0.9
    assert set(found["species"]) == set(expected["species"])
    assert found["time"].to_numpy() == pytest.approx(found["frame"] / synthetic.RATE)


def test_frames_give_a_mask_each(video, tmp_path):
    fish.motion((video[1], synthetic.RATE), tmp_path / "masks")
    masks = [np.asarray(Image.open(path)) for path in sorted((tmp_path / "masks").iterdir())]
    assert np.shape(masks) == video[1].shape[:3]
    assert 0 < np.mean(masks) < 30


def test_frames_with_their_boxes_teach_what_the_annotated_video_does(video):
    path, frames, boxes = video
    with fish.TASK.stand_ins(None) as standing:
        files = standing.files((frames, synthetic.RATE, boxes), labelled=True)
        ours, theirs = (read_lessons(data, None, workers=1) for data in (files, path))
    assert ours.crops[0]["species"].tolist() == theirs.crops[0]["species"].tolist()
    for one, other in zip(ours.clips[0].pictures, theirs.clips[0].pictures, strict=True):
        assert np.array_equal(one.boxes, other.boxes)


def test_points_train_and_are_answered_as_their_table():
    random, centres = np.random.default_rng(0), {"Nordica": (46, 3), "Australis": (44, 4)}
    seen = {name: random.normal(centre, 0.5, (40, 2)) for name, centre in centres.items()}
    rows = [(name, *pair) for name, pairs in seen.items() for pair in pairs]
    table = pd.DataFrame(rows, columns=["species", "lat", "lon"])
    model = geo.train(seen, method="knn")
    assert model.validation == geo.train(table, method="knn").validation
    run = model.predict([(46, 3), (np.nan, 0), (44, 4)], top=1)
    assert run[["query", "species"]].to_numpy().tolist() == [["0", "Nordica"], ["2", "Australis"]]
    assert list(run.attrs["skipped"]) == ["1"]
    plots = pd.DataFrame({"id": [2, 1], "lat": [46, 44], "lon": [3, 4]})
    assert_same(model.predict(plots.set_index("id")), model.predict(plots))
    in_lambert_93 = model.suitability(np.array([700_000, 6_544_474]), crs="EPSG:2154")
    pd.testing.assert_frame_equal(in_lambert_93, model.suitability((46, 3)), atol=1e-3)
    for points, words in (np.zeros((2, 5)), r"shape \(2, 5\)"), ([("a", "b")], "no array"):
        with pytest.raises(LifeclefError, match=f"{words}.*a row of latitude and longitude"):
            model.predict(points)


@pytest.mark.parametrize(
    ("write", "data", "words"),
    [
        (write_picture, [PIXELS, PIXELS.T], r"'1': its shape is \(3, 30, 24\).*channels last"),
        (write_picture, PIXELS.ravel(), r"its shape is \(2160,\)"),
        (write_picture, PIXELS.astype(float), "float64 from 0 to 255, and pixels are uint8"),
        (write_picture, PIXELS / 128 - 1, "from -1 to"),
        (write_picture, PIXELS.astype(np.int64), "holds int64"),
        (write_picture, {"leaf": PIXELS * np.nan}, "'leaf': it holds NaN"),
        (write_picture, PIXELS[:0], "it is empty"),
        (write_picture, [PIXELS, None], "no array of numbers, but a NoneType"),
        (write_picture, {"picture": [PIXELS], "species": ["a"]}, "make a pandas.DataFrame"),
        (write_picture, {}, "No data"),
        (write_picture, {"Acer": [PIXELS], "Ilex": []}, "'Ilex' holds no arrays"),
        (write_samples, SILENCE, r"no rate: give a pair \(samples, rate\)"),
        (write_samples, (8000, SILENCE), "no rate"),
        (write_samples, pd.DataFrame({"audio": [SILENCE]}), "or a column 'rate'"),
        (write_samples, (SILENCE, 44.1), "in whole Hz"),
        (write_samples, (SILENCE, np.array(500)), "its rate is 500"),
        (write_samples, (SILENCE, np.nan), "its rate is nan"),
        (write_samples, (SILENCE + 30_000, 8000), "floats from -1 to 1"),
        (write_samples, (np.zeros((8, 8000)), 8000), "several sounds as a list"),
        (write_frames, np.stack([PIXELS] * 2), r"no rate: give a pair \(frames, rate\)"),
        (write_frames, (PIXELS, 25), r"a video's shape is \(frames, height, width, 3\)"),
        (write_frames, ([PIXELS, PIXELS[1:]], 25), "frame 1 has the shape"),
        (write_frames, ([], 25), "no frames"),
        (write_frames, ([PIXELS], 0), "frames a second"),
    ],
)
def test_a_wrong_array_is_named_with_what_is_expected(write, data, words):
    with pytest.raises(LifeclefError, match=words), stand_ins(write) as standing:
        standing.files(data)


@pytest.mark.parametrize(
    ("task", "arrays"),
    [(plant, [PIXELS]), (fish, [PIXELS]), (bird, [(SILENCE, 8000)]), (geo, np.ones((1, 2)))],
)
def test_labels_in_the_place_of_the_folder_are_explained(task, arrays):
    with pytest.raises(LifeclefError, match=r"have no species\. Give a mapping"):
        task.train(arrays, ["Acer"])


def test_any_name_stays_inside_the_folder(scratch):
    names = ["../../up", "/root", "a\\b:c*?", "", ".", "é" * 500, "\0", "a.png", "a.jpg"]
    with stand_ins(write_picture) as standing:
        (table,) = standing.files(dict.fromkeys(names, PIXELS))
        assert sorted(map(Path, table["path"])) == sorted(scratch.rglob("*.tif"))
        assert table["query"].tolist() == names


def test_answering_arrays_leaves_the_cache_alone(namer, video, tmp_path, monkeypatch):
    monkeypatch.setenv("LIFECLEF_CACHE", str(tmp_path / "cache"))
    namer.write_detections((video[1][:20], synthetic.RATE), tmp_path / "reef.csv", **ALONE)
    assert not list(tmp_path.glob("**/embeddings/*"))
    namer.detect(video[0], **ALONE)
    assert list(tmp_path.glob("**/embeddings/*"))


def test_a_cluster_is_refused_arrays_which_it_could_not_see():
    cluster = stand_ins(write_picture, workers=Cluster("auto"))  # nothing connects to it
    with cluster as standing:
        assert standing.files("photos") == ["photos"]
        with pytest.raises(LifeclefError, match="cannot see arrays"):
            standing.files(PIXELS)

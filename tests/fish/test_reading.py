import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from lifeclef.common.errors import LifeclefError
from lifeclef.fish.frames import Excerpt, Reading
from lifeclef.fish.seeking import frames_at
from lifeclef.fish.videos import find_footage, find_video
from made_videos import action_camera, counting, encode, number_of, numbered

CONTAINERS = [("flv", "flv"), ("mp4", "libx264"), ("avi", "mpeg4"), ("avi", "libx264")]
CONTAINERS += [("mkv", "libx264"), ("mov", "libx264"), ("mts", "libx264")]


def read(source, **excerpt):
    """Give each frame's number, the number that it shows, and its time; and the problems."""
    reading = Reading(find_footage(source).deployments[0], Excerpt(**excerpt))
    frames = [(f.number, number_of(f.pixels((64, 16))), f.time) for f in reading]
    return *map(list, zip(*frames, strict=True)), reading.problems


@pytest.mark.parametrize(("suffix", "codec"), CONTAINERS)
def test_every_frame_comes_with_its_number_and_time(tmp_path, suffix, codec):
    numbers, shown, times, problems = read(counting(tmp_path / f"a#1 é.{suffix}", codec=codec))
    assert numbers == shown == list(range(60))
    assert times == pytest.approx(np.arange(60) / 25, abs=1e-3)
    assert not problems


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
@pytest.mark.parametrize("params", ["keyint=12:scenecut=0", "keyint=12:open-gop=1:b-adapt=0"])
def test_a_later_start_keeps_the_frame_numbers(tmp_path, suffix, params):
    path = counting(tmp_path / f"a.{suffix}", **{"x264-params": params})
    for first in range(1, 56, 2):
        numbers, shown, _, problems = read(path, start=first / 25, duration=0.16)
        assert numbers == shown == list(range(first, first + 4))
        assert not problems


@pytest.mark.parametrize(("rate", "fps", "step"), [(25, 5, 5), (25, 10, 3), (25, 99, 1)])
def test_fps_takes_every_nth_frame(tmp_path, rate, fps, step):
    assert read(counting(tmp_path / "a.mkv", rate=rate), fps=fps)[0] == list(range(0, 60, step))


def test_fps_does_not_drift_at_the_ntsc_rate(tmp_path):
    path = counting(tmp_path / "a.mkv", 250, rate=Fraction(30000, 1001))
    assert read(path, fps=15)[0] == list(range(0, 250, 2))


def test_a_folder_of_frames_is_read_in_natural_order_and_past_a_bad_one(tmp_path):
    for number in range(12):
        Image.fromarray(numbered(number)).save(tmp_path / f"frame{number}.png")
    (tmp_path / "frame3.png").write_bytes(b"no picture")
    numbers, shown, times, problems = read(tmp_path, frame_rate=2)
    assert numbers == shown == [0, 1, 2, *range(4, 12)]
    assert times[-1] == 5.5
    assert "frame3.png" in problems[0]
    assert read(tmp_path, frame_rate=2, start=1, fps=0.5) == ([2, 6, 10], [2, 6, 10], [1, 3, 5], {})


def test_a_cameras_chapters_are_one_deployment(tmp_path):
    names = ["a/GX010007.MP4", "a/GX010008.MP4", "a/GX020007.MP4", "b/GP010007.MP4"]
    for name in [*names, "b/GOPR0007.MP4"]:
        counting(tmp_path / name, 25, first=25 * (name == names[2]))
    Image.new("RGB", (8, 8)).save(tmp_path / "a/GOPR0009.JPG")
    joined = [[v.name for v in one.chapters] for one in find_footage(tmp_path).deployments]
    assert joined == [[names[0], names[2]], [names[1]], ["b/GOPR0007.MP4", names[3]]]
    numbers, shown, times, _ = read(tmp_path, start=0.92, duration=0.16)
    assert (numbers, shown) == ([23, 24, 0, 1], [23, 24, 25, 26])
    assert times == pytest.approx([0.92, 0.96, 1, 1.04])


def test_no_deployment_runs_across_a_lost_chapter(tmp_path, write, caplog):
    for name in ("GH010001", "GX010001", "GX030001", "GX050001"):
        counting(tmp_path / f"{name}.MP4", 2)
    write("GX040001.MP4", "no video")
    Image.fromarray(numbered(0)).save(write("stills/1.png"))
    joined = [[v.name[:4] for v in one.chapters] for one in find_footage(tmp_path).deployments]
    assert joined == [["GH01"], ["GX01"], ["GX03", "GX04"], ["GX05"], ["stil"]]
    assert caplog.text.count("a new deployment begins") == 2


def test_a_table_joins_any_videos_in_its_order(tmp_path, write):
    counting(tmp_path / "b.mp4", 2)
    table = write("videos.csv", "File;Deployment ID\nb.mp4;reef\nc.mp4;\na.mp4;Reef\n")
    joined = {d.name: [v.name for v in d.chapters] for d in find_footage(table).deployments}
    assert joined == {"reef": ["b.mp4", "a.mp4"], "c.mp4": ["c.mp4"]}


@pytest.mark.parametrize(("suffix", "codec"), CONTAINERS[:-1])
def test_a_video_that_breaks_off_keeps_its_first_frames_and_says_so(tmp_path, suffix, codec):
    grain = np.random.default_rng(0).integers(0, 60, (100, 48, 128, 1), np.uint8)
    frames = [numbered(number) // 4 * 3 + grain[number] for number in range(100)]
    path = encode(tmp_path / f"a.{suffix}", frames, codec, bf="0")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    numbers, shown, _, problems = read(path)
    assert 10 < len(numbers) < 80
    assert numbers[:-1] == shown[:-1]
    assert f"breaks off after frame {numbers[-1]}" in problems[0]
    assert number_of(next(frames_at(find_video(path).chapters[0], [9]))) == 9


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_turned_camera_is_read_upright_by_both_decoders(tmp_path, rotation):
    stored = np.ascontiguousarray(np.rot90(numbered(11), -rotation // 90))
    deployment = find_video(encode(tmp_path / "a.mp4", [stored] * 3, rotation=rotation))
    frame = next(iter(Reading(deployment)))
    assert frame.size == (128, 48)
    assert number_of(frame.pixels(frame.size)) == 11
    assert number_of(next(frames_at(deployment.chapters[0], [1]))) == 11


@pytest.mark.parametrize(("suffix", "codec"), CONTAINERS)
def test_seeking_is_exact(tmp_path, suffix, codec):
    video = find_video(counting(tmp_path / f"a.{suffix}", codec=codec)).chapters[0]
    assert list(map(number_of, frames_at(video, [41, 7, 59]))) == [41, 7, 59]
    with pytest.raises(LifeclefError, match="no frame 60"):
        list(frames_at(video, [60]))


def test_what_is_no_video_is_named(tmp_path, write):
    for path, options, message in [
        (write("a.mp4", "text"), {}, "a.mp4: it is not a video"),
        (counting(tmp_path / "b.mp4"), {"start": 9}, "b.mp4: it has no frame after 9 s"),
        (tmp_path / "b.mp4", {"fps": 0}, "fps is 0"),
        (tmp_path / "c.mp4", {}, "does not exist"),
        (write("d/notes.txt").parent, {}, "holds no frames"),
    ]:
        with pytest.raises(LifeclefError, match=message):
            read(path, **options)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak memory from /proc")
def test_4k_with_sound_and_telemetry_gives_every_frame_in_constant_memory(tmp_path):
    path = action_camera(tmp_path / "GX010001.MP4", 60)
    with av.open(str(path)) as container:
        assert {stream.type for stream in container.streams} == {"video", "audio", "data"}
    script = (
        "import sys; from lifeclef.fish.surveys import survey;"
        "print(next(survey(sys.argv[1], workers=1)).files['frames'][0]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    frames, kilobytes = subprocess.check_output([sys.executable, "-c", script, path]).split()
    assert int(frames) == 60
    assert int(kilobytes) < 600_000  # the frames themselves are 750,000


def test_real_videos_have_the_frames_that_their_source_states(real_data):
    numbers, _, _, problems = read(real_data / "fish/masks/f4k_gt_120/gt_120.flv")
    assert (len(numbers), problems) == (308, {})
    # It has 5 frames a second, unevenly, and its header says 8.
    assert read(real_data / "fish/masks/f4k_gt_120/gt_120.flv", fps=2.5)[0] == numbers[::2]

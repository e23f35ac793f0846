"""Fish: `detect` beside the usual pipeline, and the other commands."""

import shutil
from pathlib import Path

import cv2
import numpy as np

from benchmarks.inputs import copied, kept, model, real_data
from benchmarks.predicting import COLD_START, predict_row
from benchmarks.programs import Program, call, lifeclef, peer
from benchmarks.table import Row
from benchmarks.timing import Bench, benchmark
from lifeclef.fish.encoding import write_video
from lifeclef.fish.frames import Excerpt, Reading
from lifeclef.fish.videos import find_video

FULL_HD, RATE = (1920, 1080), 25


def test_clips() -> list[Path]:
    return sorted((real_data() / "fish/fishclef2015/test").glob("*.flv"))


def usual_pipeline(videos: Path) -> Program:
    """It writes found.csv."""
    train = real_data() / "fish/fishclef2015/train"
    head = kept("fish-peer.npz", lambda out: peer("mog2_mobilenet", "train", train, out))
    return peer("mog2_mobilenet", "detect", videos, head, "found.csv", HF_HUB_OFFLINE="1")


def detect_row(bench: Bench, videos: Path, title: str, **options) -> Row:
    return bench.time(
        f"`fish detect`, {title}",
        lifeclef("fish detect", model("fish-videos"), videos, "--out", "found.csv"),
        call("fish", "load({}).detect({})", model("fish-videos"), videos),
        **options,
    )


@benchmark("fish predict")
def predict(bench: Bench):
    crops = real_data() / "fish/crops/test"
    one = min(crops.rglob("*.png"))
    yield predict_row(bench, "fish", model("fish-crops"), one, "one file", **COLD_START)
    if not bench.is_tiny:
        yield predict_row(bench, "fish", model("fish-crops"), crops, "269 crops")


@benchmark("fish detect")
def detect(bench: Bench):
    if not bench.is_tiny:
        yield detect_row(bench, test_clips()[0], "one clip of 300 frames")
    clips = test_clips()[:: bench.size(3, 100)]
    videos = copied(clips, bench.scratch) / "test"
    usual = {"MOG2 and MobileNetV3": usual_pipeline(videos)}
    yield detect_row(
        bench, videos, f"{len(clips)} clips, one core", peers=usual, cores=[0], faster=2
    )


@benchmark()
def full_hd(bench: Bench):
    """Enlarge a busy clip, with a sensor's noise so that decoding costs what it really does."""
    clip = next((real_data() / "fish/fishclef2015/train").glob("9a6b*.flv"))
    noise = np.random.default_rng(0).integers(0, 8, (1100, 1920, 3), np.uint8)
    count, videos = bench.size(250, 10), bench.folder()
    frames = (
        (number / RATE, cv2.add(frame.pixels(FULL_HD), noise[number % 20 :][:1080]))
        for number, frame in zip(range(count), Reading(find_video(clip)), strict=False)
    )
    write_video(videos / "GX010001.MP4", frames, FULL_HD)
    shutil.copy(videos / "GX010001.MP4", videos / "GX020001.MP4")
    seconds = 2 * count / RATE
    yield detect_row(bench, videos, f"{seconds:g} s of 1080p in two chapters", seconds=seconds)


@benchmark("fish motion", "fish draw", "fish stills")
def pictures(bench: Bench):
    video = test_clips()[0]
    boxes = video.with_suffix(".xml")
    for seconds in bench.sizes(2, 60):
        part, excerpt = ("--duration", seconds), f"excerpt=lifeclef.fish.Excerpt(0, {seconds})"
        frames = sum(1 for _ in Reading(find_video(video), Excerpt(0, seconds)))
        yield bench.time(
            f"`fish motion`, {frames} frames",
            lifeclef("fish motion", video, *part, "--out", "masks"),
            call("fish", f"motion({{}}, 'masks', {excerpt})", video),
        )
        yield bench.time(
            f"`fish draw`, {frames} frames",
            lifeclef("fish draw", boxes, video, *part, "--out", "drawn.mp4"),
            call("fish.drawing", f"draw({{}}, {{}}, 'drawn.mp4', {excerpt})", boxes, video),
        )
    for count in bench.sizes(1, 10):
        files = [file for clip in test_clips()[:count] for file in (clip, clip.with_suffix(".xml"))]
        videos = copied(files, bench.folder()) / "test"
        yield bench.time(
            f"`fish stills`, {count} of the test clips",
            lifeclef("fish stills", videos, videos, "--out", "stills"),
            call("fish.drawing", "stills({}, {}, 'stills')", videos, videos),
        )

"""Fish: masks, crops and detections on the real data, and `detect` against the usual pipeline.

python -m benchmarks.fish [FOLDER] keeps its models in FOLDER, and trains only those that it lacks.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.timing import LIFECLEF, peak_megabytes, process, race, real_data
from lifeclef import fish
from lifeclef.common.evaluation import evaluate
from lifeclef.fish.encoding import write_video
from lifeclef.fish.frames import Reading
from lifeclef.fish.videos import find_video

PEER = (sys.executable, Path(__file__).parent / "peers/mog2_mobilenet.py")
DATA = real_data() / "fish"
NAMES = "synonym,accepted\nChaetodon Lununatus,Chaetodon Lunulatus\n"
ONE_CORE = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


def write_swaying(source: Path, folder: Path) -> None:
    """Make a synthetic clip: all of a real one, and its truth, sways by 2 pixels in gusts."""
    waves = np.random.default_rng(1).normal(size=(6, 6, 8, 2))
    waves = np.array(
        [cv2.resize(wave, (320, 240), interpolation=cv2.INTER_CUBIC) for wave in waves]
    )
    grid = np.dstack(np.meshgrid(np.arange(320), np.arange(240)))
    for part, rule in (("input", cv2.INTER_LINEAR), ("groundtruth", cv2.INTER_NEAREST)):
        (folder / part).mkdir(parents=True)
        for path in (source / part).iterdir():
            time = int(path.stem[2:])
            phases = time / np.array([2.1, 4.7, 9.3])
            shifts = np.tensordot(np.append(np.sin(phases), np.cos(phases)), waves, 1) / np.sqrt(3)
            places = (grid + 2 * (1 + 0.6 * np.sin(time / 23)) * shifts).astype(np.float32)
            picture = cv2.imread(str(path))
            swayed = cv2.remap(picture, places, None, rule, borderMode=cv2.BORDER_REFLECT)
            cv2.imwrite(str(folder / part / f"{path.stem}.png"), swayed)


def measure_masks(scratch: Path) -> None:
    write_swaying(DATA / "masks/cdnet_highway", scratch / "swaying")
    videos = (DATA / "masks/f4k_gt_120/gt_120.flv", DATA / "masks/cdnet_highway/input")
    print("Pixel F on f4k_gt_120, cdnet_highway, and the highway swaying (synthetic)")
    for method in ("median", "mog2", "knn"):
        scores = []
        for video in (*videos, scratch / "swaying/input"):
            fish.motion(video, scratch / "masks", method=method, overwrite=True)
            scores.append(f"{evaluate(scratch / 'masks', video.parent)['f1']:.3f}")
        print(f"  {method:8}", *scores, flush=True)


def measure_detections(model: Path, head: Path, scratch: Path) -> None:
    test, ours, theirs = DATA / "fishclef2015/test", scratch / "ours.csv", scratch / "theirs.csv"
    detect = (*LIFECLEF, "fish", "detect", model, test, "--out", ours, "--workers", 1)
    race(
        "Detecting in the 6,900 test frames, on one core",
        {
            "lifeclef": process(*detect, **ONE_CORE),
            "MOG2 and MobileNetV3": process(*PEER, "detect", test, head, theirs, **ONE_CORE),
        },
        rounds=1,
    )
    (names := scratch / "names.csv").write_text(NAMES)
    for run in (ours, theirs):
        figures = evaluate(run, test, names=names).figures
        print(" ", run.stem, *(f"{n} {figures[n]}" for n in ("f1", "recall_70", "species_f1")))


def measure_large(model: Path, scratch: Path) -> None:
    """Enlarge a busy clip, with a sensor's noise so that decoding costs what it really does."""
    clip = next((DATA / "fishclef2015/train").glob("9a6b*.flv"))
    noise = np.random.default_rng(0).integers(0, 8, (1100, 1920, 3), np.uint8)
    frames = (
        (frame.number / 25, cv2.add(frame.pixels((1920, 1080)), noise[frame.number % 20 :][:1080]))
        for frame in Reading(find_video(clip))
    )
    write_video(short := scratch / "1080p.mp4", frames, (1920, 1080))
    for chapter in range(1, 5):
        (scratch / "long").mkdir(exist_ok=True)
        shutil.copy(short, scratch / f"long/GX0{chapter}0001.MP4")
    detect = (*LIFECLEF, "fish", "detect", model, "--out", scratch / "large.csv", "--overwrite")
    race(
        "Detecting in 1080p at 25 frames a second, on all cores",
        {"11.3 s of video": process(*detect, short)},
        rounds=1,
    )
    race("", {"45.1 s of video": process(*detect, scratch / "long")}, rounds=1)
    print(f"  peak memory: {peak_megabytes(*detect, short):.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        scratch, kept = Path(temporary), Path(sys.argv[1] if sys.argv[1:] else temporary)
        for name, data in (("crops", "crops/train.csv"), ("videos", "fishclef2015/train")):
            if not (kept / name).exists():
                train = process(*LIFECLEF, "fish", "train", DATA / data, "--out", kept / name)
                race(f"Training on {data}", {"lifeclef": train}, rounds=1)
        if not (kept / "peer.npz").exists():
            process(*PEER, "train", DATA / "fishclef2015/train", kept / "peer.npz")()
        measure_masks(scratch)
        run = fish.load(kept / "crops").predict(DATA / "crops/test.csv")
        print(
            "\nAccuracy on the test crops:", evaluate(run, DATA / "crops/test.csv").figures["top1"]
        )
        measure_detections(kept / "videos", kept / "peer.npz", scratch)
        measure_large(kept / "videos", scratch)

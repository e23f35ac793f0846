"""Fish: masks, crops and detections on the real data, beside the usual pipeline."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.fish import usual_pipeline
from benchmarks.inputs import model, real_data
from benchmarks.programs import run
from lifeclef import fish
from lifeclef.common.evaluation import evaluate

DATA = real_data() / "fish"
NAMES = "synonym,accepted\nChaetodon Lununatus,Chaetodon Lunulatus\n"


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


def measure_detections(scratch: Path) -> None:
    test = DATA / "fishclef2015/test"
    run(usual_pipeline(test), scratch)
    (names := scratch / "names.csv").write_text(NAMES)
    for name, found in (
        ("lifeclef", fish.load(model("fish-videos")).detect(test)),
        ("MOG2 and MobileNetV3", scratch / "found.csv"),
    ):
        figures = evaluate(found, test, names=names).figures
        print(" ", name, *(f"{n} {figures[n]}" for n in ("f1", "recall_70", "species_f1")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure_masks(Path(scratch))
        crops = DATA / "crops/test.csv"
        ranked = fish.load(model("fish-crops")).predict(crops)
        print("\nAccuracy on the test crops:", evaluate(ranked, crops).figures["top1"])
        measure_detections(Path(scratch))

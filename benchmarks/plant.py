"""The default plant model's `predict`, beside a plain timm script."""

from multiprocessing.pool import ThreadPool
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.inputs import copied, model, real_data
from benchmarks.predicting import COLD_START, predict_row
from benchmarks.programs import peer
from benchmarks.timing import Bench, benchmark


def enlarged(pictures: list[Path], folder: Path) -> Path:
    """Make 12-megapixel JPEGs, with a sensor's noise so that they are of a real size."""
    noise = np.random.default_rng(0).normal(0, 4, (3000, 4000, 1)).astype(np.int16)

    def enlarge(path: Path) -> None:
        pixels = np.asarray(Image.open(path).convert("RGB").resize((4000, 3000))) + noise
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / path.name, quality=92)

    with ThreadPool() as pool:
        pool.map(enlarge, pictures)
    return folder


@benchmark("plant predict")
def predict(bench: Bench):
    test = sorted((real_data() / "plant/imageclef2011/test").glob("*.jpg"))
    small, large = test[: bench.size(None, 1)], test[: bench.size(40, 1)]
    one = copied(test[:1], bench.folder())
    bench.run(peer("timm_predict", one))  # so that its weights are on disk
    yield predict_row(bench, "plant", model("plant"), test[0], "one file", **COLD_START)
    for title, folder in (
        (f"{len(small)} small pictures", copied(small, bench.folder())),
        (f"{len(large)} pictures of 12 megapixels", enlarged(large, bench.folder())),
    ):
        timm = {"timm": peer("timm_predict", folder, HF_HUB_OFFLINE="1")}
        yield predict_row(bench, "plant", model("plant"), folder, title, peers=timm, faster=2)

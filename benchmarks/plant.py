"""The default plant model's `predict` against a plain timm script."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.timing import LIFECLEF, process, race, real_data
from lifeclef import plant

PEER = Path(__file__).parent / "peers/timm_predict.py"


def enlarge(pictures: list[Path], folder: Path) -> None:
    """Make 12-megapixel JPEGs, with a sensor's noise so that they are of a real size."""
    folder.mkdir()
    noise = np.random.default_rng(0).normal(0, 4, (3000, 4000, 1)).astype(np.int16)
    for path in pictures:
        pixels = np.asarray(Image.open(path).convert("RGB").resize((4000, 3000))) + noise
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / path.name, quality=92)


def measure(title: str, model: Path, pictures: Path) -> None:
    out = ("--out", model.with_name("run.csv"), "--overwrite")
    race(
        f"Predicting {title}, on all cores",
        {
            "lifeclef, in Python": lambda: plant.load(model).predict(pictures),
            "lifeclef": process(*LIFECLEF, "plant", "predict", model, pictures, *out),
            "timm script": process(sys.executable, PEER, pictures),
        },
        rounds=1,
    )


if __name__ == "__main__":
    leaves = real_data() / "plant/imageclef2011"
    test = sorted((leaves / "test").glob("*.jpg"))
    with tempfile.TemporaryDirectory() as scratch:
        model, one, large = (Path(scratch, name) for name in ("model", "one", "large"))
        plant.train(leaves / "train", model)
        one.mkdir()
        shutil.copy(test[0], one)
        enlarge(test[:60], large)
        process(sys.executable, PEER, one)()  # so that its weights are on disk
        measure("one picture", model, one)
        measure("248 small pictures", model, leaves / "test")
        measure("876 small pictures", model, leaves)
        measure("60 pictures of 12 megapixels", model, large)

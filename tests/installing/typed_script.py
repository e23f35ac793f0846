"""A user's script, which must pass strict mypy against the installed wheel. It is never run.

Each `type: ignore` marks a mistake that mypy must see: strict mode refuses one that is not needed.
"""

from pathlib import Path
from typing import assert_type

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from lifeclef import bird, fish, geo, plant
from lifeclef.bird.model import BirdModel
from lifeclef.common.errors import LifeclefError
from lifeclef.common.evaluation import evaluate
from lifeclef.common.metrics import reciprocal_ranks
from lifeclef.common.splits import split
from lifeclef.fish.model import FishModel
from lifeclef.learn.model import Model


def birds(samples: NDArray[np.float32]) -> float:
    sets = split("songs", seed=1)
    model = bird.train(sets.train, "model", method=bird.configure("cnn", frequencies=(50, 1000)))
    assert_type(model, BirdModel)
    assert_type(bird.load(Path("model")).detect((samples, 48_000), threshold=0.5), pd.DataFrame)
    bird.train({"Bubo bubo": [(samples, 48_000)]}, seed="1")  # type: ignore[arg-type]
    model.detect("recorders", treshold=0.5)  # type: ignore[call-arg]
    return evaluate(model.predict(sets.test, top=3), sets.test).score


def plants(pixels: NDArray[np.uint8], picture: Image.Image) -> tuple[str, ...]:
    model = plant.train({"Acer": [pixels, picture], "Quercus": [pixels]}, method="shape")
    assert_type(model, Model)
    assert_type(plant.load("model").predict([pixels, "leaf.jpg"]), pd.DataFrame)
    model.predict(picture, per="picture")  # type: ignore[arg-type]
    model.predict(3)  # type: ignore[arg-type]
    return model.species


def fishes(frames: NDArray[np.uint8], boxes: pd.DataFrame) -> pd.DataFrame:
    assert_type(fish.train([(frames, 25, boxes), "crops"], steps=100), FishModel)
    fish.motion((frames, 25), "masks")
    return fish.load("model").detect((frames, 29.97), excerpt=fish.Excerpt(fps=5))


def places(points: NDArray[np.float64]) -> pd.DataFrame:
    model = geo.train({"Quercus ilex": points}, rasters="rasters")
    assert_type(model, geo.GeoModel)
    plant.load("model").predict("photos", prior=model.prior(), at=(43.6, 3.9))
    try:
        return geo.load("model").predict(points, top=30)
    except LifeclefError:
        return model.suitability((43.6, 3.9))


def mean_reciprocal_rank(ranks: NDArray[np.int64]) -> float:
    return float(reciprocal_ranks(ranks).mean())

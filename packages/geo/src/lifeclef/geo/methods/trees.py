"""Boosted trees. Each tree predicts all the species at once, through their main gradients."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from lifeclef.common.arrays import Floats
from lifeclef.geo.features import Sites
from lifeclef.geo.methods.base import Method, Predictor, as_rates, principal_axes
from lifeclef.geo.survey import Survey
from lifeclef.learn.weights import load_weights, save_weights

if TYPE_CHECKING:
    import xgboost

_TREES, _GRADIENTS = "trees.json", "gradients.safetensors"
_MOST_SITES_FOR_AXES = 4000


@dataclass(frozen=True)
class Gradients:
    """The principal axes of the sites' species lists."""

    axes: Floats  # (species, gradients)
    frequencies: Floats


@dataclass(frozen=True)
class Forest(Predictor):
    booster: "xgboost.Booster"
    gradients: Gradients

    def rates(self, sites: Sites) -> Floats:
        scores = self.booster.inplace_predict(sites.timeless).reshape(len(sites), -1)
        frequencies = self.gradients.frequencies
        return as_rates(frequencies + scores @ self.gradients.axes.T, frequencies)

    def save(self, folder: Path) -> None:
        (folder / _TREES).write_bytes(self.booster.save_raw("json"))
        save_weights(self.gradients, folder / _GRADIENTS)

    @classmethod
    def load(cls, folder: Path) -> Self:
        import xgboost

        booster = xgboost.Booster(
            {"nthread": 1}, model_file=bytearray((folder / _TREES).read_bytes())
        )
        return cls(booster, load_weights(Gradients, folder / _GRADIENTS))


@dataclass(frozen=True)
class Trees(Method):
    name = "trees"
    predictor = Forest

    rounds: int = 120
    depth: int = 5
    rate: float = 0.04
    gradients: int = 64

    def fit(self, survey: Survey, seed: int) -> Forest:
        import xgboost

        frequencies = survey.frequencies
        sample = survey.at_most(_MOST_SITES_FOR_AXES, seed).presence.toarray()
        axes = principal_axes(sample - frequencies, self.gradients)[0]
        targets = survey.presence @ axes - frequencies @ axes
        settings = {
            "multi_strategy": "multi_output_tree",
            "max_depth": self.depth,
            "learning_rate": self.rate,
            "min_child_weight": float(np.clip(len(survey) / 50, 1, 10)),
            "subsample": 0.5,
            "colsample_bytree": min(1.0, max(0.2, 6 / survey.sites.timeless.shape[1])),
            "max_bin": 32,
            "base_score": 0,
            "nthread": 1,  # folds run side by side
            "seed": seed,
        }
        examples = xgboost.DMatrix(survey.sites.timeless, targets, nthread=1)
        return Forest(xgboost.train(settings, examples, self.rounds), Gradients(axes, frequencies))

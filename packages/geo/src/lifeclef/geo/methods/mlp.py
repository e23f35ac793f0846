"""A multilayer perceptron on point values and sinusoidal coordinates."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from lifeclef.common.arrays import Floats
from lifeclef.geo.methods.base import Method, Predictor
from lifeclef.geo.methods.perceptrons import Lessons, Perceptrons, Training
from lifeclef.geo.sites import Family, Sites
from lifeclef.geo.survey import Survey

_WAVES = 32
_TURNS = np.arange(_WAVES) * np.pi * (3 - 5**0.5)  # the golden angle spreads their directions
# From the region's radius down to a fifteenth of it. The first axis of a position is the flattest.
_WAVE_VECTORS = np.geomspace(1.5, 15, _WAVES) * [np.cos(3 * _TURNS), np.sin(_TURNS), np.cos(_TURNS)]


def point_inputs(sites: Sites) -> Floats:
    angles = sites.features_of(Family.POSITION) @ _WAVE_VECTORS
    return np.hstack(
        [sites.of_any_year, 0.7 * np.sin(angles), 0.7 * np.cos(angles)], dtype=np.float32
    )


def point_lessons(survey: Survey) -> Lessons:
    inputs = np.vstack([point_inputs(one.sites) for one in (survey, survey.others) if one])
    others = survey.others.presence if survey.others else None
    return Lessons(inputs, survey.presence, others, survey.frequencies)


@dataclass(frozen=True)
class PointNetwork(Predictor):
    perceptrons: Perceptrons

    def rates(self, sites: Sites) -> Floats:
        return self.perceptrons(point_inputs(sites))

    def save(self, folder: Path) -> None:
        self.perceptrons.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(Perceptrons.load(folder))


@dataclass(frozen=True)
class Mlp(Method):
    name = "mlp"
    predictor = PointNetwork
    learns_other_taxa = True

    training: Training = Training(members=1)

    def fit(self, survey: Survey, seed: int) -> PointNetwork:
        from lifeclef.geo.networks.training import train_perceptrons

        return PointNetwork(train_perceptrons(point_lessons(survey), self.training, seed))

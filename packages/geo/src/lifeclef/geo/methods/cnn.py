"""A convolutional network on patches of the rasters, beside the values at the point."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from lifeclef.common.arrays import Floats
from lifeclef.common.errors import LifeclefError
from lifeclef.geo.methods.base import Method, Predictor
from lifeclef.geo.methods.mlp import point_inputs, point_lessons
from lifeclef.geo.methods.perceptrons import Perceptrons, Training
from lifeclef.geo.rasters import PATCH_SIZE
from lifeclef.geo.sites import Sites
from lifeclef.geo.survey import Survey
from lifeclef.learn.onnx_network import OnnxNetwork
from lifeclef.learn.schedule import Schedule

_TRUNK = "patches.onnx"
_PATCHES_AT_ONCE = 32


@dataclass(frozen=True)
class PatchNetwork(Predictor):
    trunk: OnnxNetwork  # from patches to a few features
    perceptrons: Perceptrons
    scratch: object = field(default=None, repr=False)  # holds the trunk's file until it is saved

    def rates(self, sites: Sites) -> Floats:
        assert sites.rasters is not None
        size, seen = int(str(self.trunk.input_shape[-1])), []
        for start in range(0, len(sites), _PATCHES_AT_ONCE):
            positions = sites.positions[start : start + _PATCHES_AT_ONCE]
            seen.append(self.trunk.run(sites.rasters.patches(positions, size))[0])
        return self.perceptrons(np.hstack([point_inputs(sites), np.vstack(seen)]))

    def save(self, folder: Path) -> None:
        self.trunk.save(folder / _TRUNK)
        self.perceptrons.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(OnnxNetwork(folder / _TRUNK), Perceptrons.load(folder))


@dataclass(frozen=True)
class Cnn(Method):
    name = "cnn"
    predictor = PatchNetwork
    folds = 1
    learns_other_taxa = True

    size: int = PATCH_SIZE
    training: Training = Training(
        Schedule(epochs=12, least_steps=150, batch=64, rate=4e-3), members=1
    )

    def fit(self, survey: Survey, seed: int) -> PatchNetwork:
        from lifeclef.geo.networks.patches import PatchTrunk
        from lifeclef.geo.networks.training import train_perceptrons

        if survey.sites.rasters is None:
            raise LifeclefError("The method cnn learns from patches of rasters: pass --rasters.")
        positions = survey.sites.positions
        if survey.others:
            positions = positions.followed_by(survey.others.sites.positions)
        trunk = PatchTrunk(survey.sites.rasters, positions, self.size, seed)
        perceptrons = train_perceptrons(point_lessons(survey), self.training, seed, trunk)
        scratch = tempfile.TemporaryDirectory()
        trunk.export(Path(scratch.name, _TRUNK))
        return PatchNetwork(OnnxNetwork(Path(scratch.name, _TRUNK)), perceptrons, scratch)

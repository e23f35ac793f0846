"""The same answer everywhere: what any other method has to beat."""

from dataclasses import dataclass

import numpy as np

from lifeclef.common.arrays import Floats
from lifeclef.geo.methods.base import Method, Predictor
from lifeclef.geo.sites import Sites
from lifeclef.geo.survey import Survey


@dataclass(frozen=True)
class Frequencies(Predictor):
    shares: Floats

    def rates(self, sites: Sites) -> Floats:
        return np.tile(self.shares, (len(sites), 1))


@dataclass(frozen=True)
class Frequency(Method):
    name = "frequency"
    predictor = Frequencies

    def fit(self, survey: Survey, seed: int) -> Frequencies:
        return Frequencies(survey.frequencies)

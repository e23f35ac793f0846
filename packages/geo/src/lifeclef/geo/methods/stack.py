"""A network on top of the Gaussian process.

The process gives each species the mean of similar sites. From all those means together the network
recognises the kind of community, and so which species go with it here. It learns from what the
process says of each site without that site's block, as it will be asked about new ones.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from lifeclef.common.arrays import Floats
from lifeclef.geo.methods.base import Method, Predictor, as_rates, principal_axes
from lifeclef.geo.methods.gaussian_process import GaussianProcess, Kriging
from lifeclef.geo.methods.perceptrons import Lessons, Perceptrons, Training
from lifeclef.geo.sites import Sites
from lifeclef.geo.survey import Survey
from lifeclef.learn.weights import load_weights, save_weights

_COMMUNITY = "community.safetensors"
_COMMUNITY_AXES = 128
_OTHER_SITES = 12_000  # each costs a row of the kernel


@dataclass(frozen=True)
class Community:
    axes: Floats  # (species, axes)

    def inputs(self, sites: Sites, departures: Floats) -> Floats:
        return np.hstack([sites.of_any_year / 2, departures @ self.axes])


@dataclass(frozen=True)
class Stacked(Predictor):
    kriging: Kriging
    community: Community
    perceptrons: Perceptrons

    def rates(self, sites: Sites) -> Floats:
        departures, frequencies = self.kriging.departures(sites), self.kriging.frequencies
        refined = self.perceptrons(self.community.inputs(sites, departures))
        return (as_rates(frequencies + departures, frequencies) + refined) / 2

    def save(self, folder: Path) -> None:
        self.kriging.save(folder)
        save_weights(self.community, folder / _COMMUNITY)
        self.perceptrons.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        community = load_weights(Community, folder / _COMMUNITY)
        return cls(Kriging.load(folder), community, Perceptrons.load(folder))


@dataclass(frozen=True)
class Stack(Method):
    name = "stack"
    predictor = Stacked
    learns_other_taxa = True

    process: GaussianProcess = GaussianProcess()
    training: Training = Training()

    def fit(self, survey: Survey, seed: int) -> Stacked:
        from lifeclef.geo.networks.training import train_perceptrons

        solution = self.process.solve(survey, seed)
        kriging, departures = solution.kriging, solution.held_out_departures()
        axes, deviations = principal_axes(departures, _COMMUNITY_AXES)
        # Halfway to whitened: the small axes count, but not as much as the main gradients.
        community = Community(axes * 1.5 / np.sqrt((deviations * deviations[0]).clip(1e-6)))
        inputs = [community.inputs(solution.centres.sites, departures)]
        if others := survey.others and survey.others.at_most(_OTHER_SITES, seed):
            inputs.append(community.inputs(others.sites, kriging.departures(others.sites)))
        lessons = Lessons(
            np.vstack(inputs),
            solution.centres.presence,
            others.presence if others else None,
            survey.frequencies,
            solution.sizes,
        )
        return Stacked(kriging, community, train_perceptrons(lessons, self.training, seed))

"""The seam that every geo method fits."""

from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import numpy as np

from lifeclef.common.arrays import Floats
from lifeclef.geo.sites import Sites
from lifeclef.geo.survey import Survey
from lifeclef.learn.method import FOLDS
from lifeclef.learn.weights import load_weights, save_weights

_FLOOR = 0.3  # of a species' frequency: the rate at which a linear estimate starts to bend


class Predictor(ABC):
    """A fitted method. By default it is a dataclass of arrays, which is all that is saved."""

    @abstractmethod
    def rates(self, sites: Sites) -> Floats:
        """Give (sites, species) chances that a visit records the species.

        A site's row never depends on the other sites.
        """

    def save(self, folder: Path) -> None:
        # A copy has the fields, and nothing that was cached since.
        save_weights(
            replace(cast(Any, self)), folder / f"{type(self).__name__.lower()}.safetensors"
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        return load_weights(cls, folder / f"{cls.__name__.lower()}.safetensors")


class Method(ABC):
    """A frozen dataclass of settings."""

    name: ClassVar[str]
    predictor: ClassVar[type[Predictor]]
    folds: ClassVar[int] = FOLDS  # those that it has the time to be scored on
    learns_other_taxa: ClassVar[bool] = False

    @abstractmethod
    def fit(self, survey: Survey, seed: int) -> Predictor:
        """Learn all the survey's species, though some may have no record in it."""


def as_rates(estimates: Floats, frequencies: Floats) -> Floats:
    """Bend linear estimates so that they stay above 0, and in their order.

    >>> as_rates(np.array([-0.1, 0.0, 0.5]), np.array(0.1)).round(3)
    array([0.002, 0.015, 0.5  ])
    """
    rates: Floats = (np.sqrt(estimates**2 + (_FLOOR * frequencies) ** 2) + estimates) / 2
    return rates.clip(_FLOOR * frequencies / 1000, 1)


def principal_axes(centred: Floats, most: int) -> tuple[Floats, Floats]:
    """Give the (columns, axes) directions of most variance, and the deviations along them."""
    is_wide = centred.shape[1] > len(centred)
    variances, axes = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    kept = np.flatnonzero(variances >= 1e-6 * variances[-1])[::-1][:most]
    lengths = np.sqrt(variances[kept].clip(1e-12))
    axes = centred.T @ axes[:, kept] / lengths if is_wide else axes[:, kept]
    return axes, lengths / len(centred) ** 0.5

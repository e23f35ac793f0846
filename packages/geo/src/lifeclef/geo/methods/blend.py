"""A weighted mean of methods. The weights are those with the least error on held-out blocks."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from lifeclef.common.arrays import Floats
from lifeclef.geo.methods.base import Method, Predictor
from lifeclef.geo.sites import Sites

_LEAST_WEIGHT = 0.05  # a member with less is not worth its time


@dataclass(frozen=True)
class Blend:
    name: ClassVar[str] = "blend"

    members: tuple[Method, ...]


@dataclass(frozen=True)
class Mixture:
    """The fitted members by their methods' names. A single method is a mixture of one."""

    members: Mapping[str, Predictor]
    weights: Mapping[str, float]

    def rates(self, sites: Sites) -> Floats:
        first, *rest = (self.weights[name] * one.rates(sites) for name, one in self.members.items())
        return sum(rest, first)

    def save(self, folder: Path) -> None:
        for name, member in self.members.items():
            (folder / name).mkdir()
            member.save(folder / name)


def choose_weights(products: Floats) -> Floats:
    """Give the weights, at least 0 and with the sum 1, that minimise `w @ products @ w`.

    `products` holds the products of the members' errors.

    >>> choose_weights(np.array([[1.0, 0, 1], [0, 3, 3], [1, 3, 9]])).round(2)
    array([0.75, 0.25, 0.  ])
    """
    from scipy.optimize import nnls

    count = len(products)
    root = np.linalg.cholesky(products / (products.trace() + 1e-30) + 1e-9 * np.eye(count)).T
    # At any given sum the best weights are in the same proportions.
    weights = nnls(np.vstack([root, np.ones(count)]), np.eye(count + 1)[-1])[0]
    weights[weights < _LEAST_WEIGHT * weights.sum()] = 0
    shares: Floats = weights / weights.sum()
    return shares

"""The species of the nearest sites, in space and in environment."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from lifeclef.common.arrays import Floats, Ints
from lifeclef.geo.methods.base import Method, Predictor, principal_axes
from lifeclef.geo.sites import Family, Sites
from lifeclef.geo.survey import Survey

_ENVIRONMENT_AXES = 8  # a search tree is of no use with many more
_MOST_NEIGHBOURS = 200
_PRIOR_SHARE = 0.03  # so that a species absent from the neighbours is not impossible


@dataclass(frozen=True)
class Neighbourhoods(Predictor):
    places: Floats
    axes: Floats  # from features to environments
    environments: Floats
    species: Ints  # of each site in turn
    starts: Ints  # of each site's species
    frequencies: Floats
    count: int

    def rates(self, sites: Sites) -> Floats:
        queries = sites.features_of(Family.POSITION), sites.of_any_year.astype(float) @ self.axes
        votes = sum(
            self._votes(tree, query) for tree, query in zip(self._trees, queries, strict=True)
        )
        rates: Floats = (1 - _PRIOR_SHARE) * votes / 2 + _PRIOR_SHARE * self.frequencies
        return rates

    def _votes(self, tree: KDTree, queries: Floats) -> Floats:
        distances, nearest = tree.query(queries, np.arange(self.count) + 1)
        weights = 1 / (distances + distances[:, -1:] / 10 + 1e-9)
        weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
        starts = np.arange(len(queries) + 1) * self.count
        voters = _sparse(weights.ravel(), nearest.ravel(), starts, (len(queries), tree.n))
        votes: Floats = (voters @ self._presence).toarray()
        return votes

    @cached_property
    def _trees(self) -> list[KDTree]:
        return [KDTree(self.places), KDTree(self.environments)]

    @cached_property
    def _presence(self) -> csr_array:
        shape = len(self.places), len(self.frequencies)
        return _sparse(np.ones(len(self.species), np.float32), self.species, self.starts, shape)


def _sparse(values: Floats, columns: Ints, starts: Ints, shape: tuple[int, int]) -> csr_array:
    """SciPy trusts these indices with its memory, and they may come from a stranger's model."""
    matrix = csr_array((values, columns, starts), shape)
    is_outside = (matrix.indices < 0) | (matrix.indices >= shape[1])
    if is_outside.any() or (matrix.indptr[1:] < matrix.indptr[:-1]).any():
        raise ValueError("its sites and species do not fit each other")
    return matrix


@dataclass(frozen=True)
class Neighbours(Method):
    """The mean of two votes weighted by distance: of the nearest sites, and of the most alike."""

    name = "knn"
    predictor = Neighbourhoods

    count: int | None = None  # by default, the square root of the number of sites

    def fit(self, survey: Survey, seed: int) -> Neighbourhoods:
        features, presence = survey.sites.of_any_year, survey.presence
        axes = principal_axes(features - features.mean(axis=0), _ENVIRONMENT_AXES)[0]
        count = self.count or min(_MOST_NEIGHBOURS, round(len(survey) ** 0.5))
        return Neighbourhoods(
            places=survey.sites.features_of(Family.POSITION),
            axes=axes,
            environments=features @ axes,
            species=presence.indices,
            starts=presence.indptr,
            frequencies=survey.frequencies,
            count=min(count, len(survey)),
        )

"""Learning from unlabelled queries.

A species' own records lie among its landmarks. A new species forms a crowd where there are none.
So the queries are taken as weak examples of nothing, which lowers the scores within such crowds,
and each query shares its scores with its close neighbours. The constants were chosen on streams
drawn from the leaf and bird training sets.
"""

import numpy as np

from lifeclef.common.arrays import Floats, equal_shares
from lifeclef.learn.head import kernel
from lifeclef.learn.novelty.reference import PENALTY, SHARPNESS, Reference

_NEIGHBOURS, _PULL = 5, 2.0
_STRENGTHS = (0.3, 1.0)  # of a query beside a landmark: at first, and once it looks unknown
_LOOKS_UNKNOWN, _SOFTNESS = 0.25, 0.08  # in scores
# A stream that is full of one known species must not argue that species away.
_MOST_KNOWN, _MOST_AGAINST = 1.0, 2.0  # for each of its landmarks
_MOST_LOST = 0.5  # in scores
_MOST_LANDMARKS = 1500


class Neighbourhood:
    """Queries scored together. It takes memory as the square of their number, time as the cube."""

    def __init__(self, reference: Reference, embeddings: Floats) -> None:
        placed = reference.place(embeddings)
        self._reference, self._scores = reference, reference.score(placed)
        self._among, self._to_landmarks = placed @ placed.T, placed @ reference.prototypes.T
        self._links = _links(self._among, self._to_landmarks.max(axis=1))
        self._smoother = _smoother((self._links + self._links.T) / 2)
        self._smoothed, self._best = self._smoother @ self._scores, self._scores.argmax(axis=1)
        self._landmarks_each = len(reference.labels) / len(np.unique(reference.labels))
        self.alone: Floats = self._scores.max(axis=1)  # each query's best score
        self.smoothed: Floats = self._smoothed.max(axis=1)  # shared with its neighbours

    def thinned(self, is_known: Floats) -> Floats:
        """Weigh the queries as if the stream were so short that no known species crowds it."""
        return self._cap(is_known, _MOST_KNOWN)

    def opposed(self, weights: Floats | float = 1.0) -> Floats:
        """Give each query's best score once the others have counted against it."""
        covariance, doubts = self._covariance(), np.ones(len(self.alone))
        for strength in _STRENGTHS:
            against = weights * strength * doubts + 1e-3
            against *= self._cap(against, _MOST_AGAINST)
            inverse = np.linalg.inv(covariance + np.diag(PENALTY / against))
            without_itself = inverse @ self._scores / inverse.diagonal()[:, None]
            scores = np.maximum(self._smoother @ without_itself, self._smoothed - _MOST_LOST)
            best: Floats = scores.max(axis=1)
            doubts = 1 / (1 + np.exp((best - _LOOKS_UNKNOWN) / _SOFTNESS))
        return best

    def among_twins(self, values: Floats) -> Floats:
        """Average each query's values with those of the queries that are each other's nearest."""
        twins = self._links * self._links.T
        counts = twins.sum(axis=1)
        twins *= counts[:, None] + counts > 2  # a lone pair is too often two look-alike species
        averaged: Floats = _smoother(twins) @ values
        return averaged

    def _covariance(self) -> Floats:
        """How the queries' scores can still move together, given the landmarks nearest to them."""
        near = np.argsort(-self._to_landmarks.max(axis=0), kind="stable")[:_MOST_LANDMARKS]
        prototypes, weights = self._reference.prototypes[near], equal_shares(self._reference.labels)
        system = kernel(prototypes @ prototypes.T, SHARPNESS)
        system += np.diag(PENALTY * weights.mean() / weights[near])
        across = kernel(self._to_landmarks[:, near], SHARPNESS)
        explained = across @ np.linalg.solve(system, across.T)
        covariance: Floats = kernel(self._among, SHARPNESS) - explained
        return covariance

    def _cap(self, weights: Floats, most: float) -> Floats:
        """Give the factors that hold each species' queries to `most` x its landmarks' weight."""
        limit = most * self._landmarks_each
        factors: Floats = limit / np.bincount(self._best, weights)[self._best].clip(min=limit)
        return factors


def _links(among: Floats, nearest_landmark: Floats) -> Floats:
    """Link each query to its neighbours, if they are nearer to it than any landmark is."""
    others = among - 3 * np.eye(len(among))
    last = np.sort(others, axis=1)[:, -_NEIGHBOURS:][:, 0]
    links: Floats = (others >= np.maximum(last, nearest_landmark)[:, None]).astype(float)
    return links


def _smoother(links: Floats) -> Floats:
    """Give the matrix that pulls linked queries' values together. Its rows add up to 1."""
    return np.linalg.inv(np.diag(1 + _PULL * links.sum(axis=1)) - _PULL * links)

"""The shared head: kernel ridge regression from a record's vector to a score for each species."""

from dataclasses import dataclass

import numpy as np

from lifeclef.common.arrays import Floats
from lifeclef.learn.vectors import unit

NOTHING_SEEN = np.float32(-0.5)  # below the score of any real stranger


@dataclass(frozen=True)
class Space:
    """Centres vectors, perhaps whitens them, and puts them on the unit sphere."""

    mean: Floats
    whitening: Floats  # empty for none

    def embed(self, vectors: Floats) -> Floats:
        centred = vectors - self.mean
        return unit(centred @ self.whitening if self.whitening.size else centred)


@dataclass(frozen=True)
class Head(Space):
    """Scores are near 1 for a species' own records, and near 0 for all others."""

    prototypes: Floats  # the embedded training records
    coefficients: Floats  # (prototypes, species)
    sharpness: float

    def score(self, vectors: Floats, embeddings: Floats) -> Floats:
        """Score vectors, given what `embed` made of them. A zero vector shows no species."""
        scores: Floats = kernel(embeddings @ self.prototypes.T, self.sharpness) @ self.coefficients
        return np.where(vectors.any(axis=1, keepdims=True), scores, NOTHING_SEEN)


def kernel(cosines: Floats, sharpness: float) -> Floats:
    """The RBF kernel on the unit sphere, scaled so that a penalty means the same at any width."""
    values = cosines - 1
    values *= sharpness
    np.exp(values, out=values)
    values /= sharpness
    return values

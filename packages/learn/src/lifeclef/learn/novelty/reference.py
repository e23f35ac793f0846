"""Training records as landmarks, under a kernel ridge that is cheap to fit again and again."""

from dataclasses import dataclass
from functools import cached_property

from lifeclef.common.arrays import Floats, Ints
from lifeclef.learn.head import Space, kernel
from lifeclef.learn.method import NO_SPECIES
from lifeclef.learn.vectors import unit

# The best at finding held-out species in the leaf and bird training sets, by a little.
SHARPNESS, PENALTY, WHITENING = 2.0, 0.1, 0.2


@dataclass(frozen=True)
class Reference(Space):
    """Scores are near 1 among a species' landmarks, and fall to 0 away from them."""

    landmarks: Floats  # embeddings at unit length, in half precision
    labels: Ints  # NO_SPECIES for examples of unknowns
    coefficients: Floats  # (landmarks, species)

    @cached_property
    def prototypes(self) -> Floats:
        return self.place(self.landmarks)

    @cached_property
    def _known(self) -> Floats:
        known: Floats = self.landmarks[self.labels != NO_SPECIES].astype(float)
        return known

    def place(self, embeddings: Floats) -> Floats:
        """Bring embeddings into the kernel's space, so exactly that batches make no difference."""
        return self.embed(unit(embeddings.astype(float)))

    def score(self, placed: Floats) -> Floats:
        scores: Floats = kernel(placed @ self.prototypes.T, SHARPNESS) @ self.coefficients
        return scores

    def distances(self, embeddings: Floats) -> Floats:
        """Give the cosine distance to the nearest record of any species, before any centring."""
        distances: Floats = 1 - (unit(embeddings.astype(float)) @ self._known.T).max(axis=1)
        return distances

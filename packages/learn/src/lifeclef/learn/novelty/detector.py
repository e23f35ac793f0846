"""How strange a record is.

Strangeness is log p(record | an unknown species) / p(record | a known one), so that adding the log
odds of the unknown share gives the log odds of "none of these".
"""

from dataclasses import dataclass

import numpy as np

from lifeclef.common.arrays import Floats
from lifeclef.learn.method import Scored
from lifeclef.learn.novelty.adaptation import Neighbourhood
from lifeclef.learn.novelty.reference import Reference
from lifeclef.learn.novelty.share import estimate_share

# Unknowns for each landmark: with fewer they form no crowds, and with more the crowds say it all.
_NO_CROWD, _FULL_CROWD = 0.15, 1.0


@dataclass(frozen=True)
class NoveltyDetector(Reference):
    """Scores catch the relatives of known species, and distance what is nothing like them."""

    reach: float  # a distance from the landmarks that new observations of known species stay within
    steepness: float  # the strangeness of each unit of distance beyond that
    # Slope and intercept of the strangeness, for a best score alone, smoothed and opposed.
    lines: Floats  # empty if there were too few species to hold some out
    false_alarms: float = 0.0  # the share of known records that lie beyond reach

    @property
    def can_adapt(self) -> bool:
        return bool(self.lines.size)

    def strangeness(self, embeddings: Floats) -> Floats:
        """Judge each record by itself."""
        far = self._farness(embeddings)
        if not self.can_adapt:
            return far
        scores = self.score(self.place(embeddings)).max(axis=1)
        return np.maximum(np.polyval(self.lines[0], scores), far)

    def in_stream(self, scored: Scored) -> tuple[Floats, Floats]:
        """Give the records' scores and strangeness in view of each other."""
        queries, far = Neighbourhood(self, scored.embeddings), self._farness(scored.embeddings)
        smoothed = np.maximum(np.polyval(self.lines[1], queries.smoothed), far)
        share = estimate_share(smoothed, scored.scores.argmax(axis=1), self.false_alarms).value
        is_known = np.exp(-np.logaddexp(0, smoothed + np.log(share / (1 - share))))
        weights = queries.thinned(is_known)
        crowd = weights @ (1 - is_known) / len(self.landmarks)
        strangeness = smoothed
        if trust := np.interp(crowd, (_NO_CROWD, _FULL_CROWD), (0, 1)):
            opposed = np.polyval(self.lines[2], queries.opposed(weights))
            strangeness = np.maximum((1 - trust) * smoothed + trust * opposed, far)
        return queries.among_twins(scored.scores), strangeness

    def _farness(self, embeddings: Floats) -> Floats:
        return self.steepness * (self.distances(embeddings) - self.reach)

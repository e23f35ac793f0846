"""Place and season as evidence: the seam that a geo model fits, and how it changes answers."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Array, Bools, Floats, Ints, divide
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.taxa import find_among

log = logging.getLogger(__name__)

# No species becomes impossible, since a new arrival must still be found; nor is one made certain.
# Wider bounds lost more on the training leaves, with a prior from France's plots.
FLOOR, CEILING = 0.1, 4.0


@dataclass(frozen=True)
class Places:
    """Where and when some records were made."""

    latitudes: Floats  # degrees; NaN where unknown
    longitudes: Floats
    days: Array  # datetime64[D]; NaT where unknown

    def __len__(self) -> int:
        return len(self.days)

    def __getitem__(self, rows: Bools | Ints | slice) -> "Places":
        return Places(self.latitudes[rows], self.longitudes[rows], self.days[rows])

    @property
    def has_position(self) -> Bools:
        known: Bools = np.isfinite(self.latitudes) & np.isfinite(self.longitudes)
        return known


class Prior(ABC):
    """Knows where, and perhaps when, some species are found."""

    @property
    @abstractmethod
    def species(self) -> Sequence[str]: ...

    @abstractmethod
    def ratios(self, places: Places) -> Floats:
        """Give p(species | place, day) / p(species), as (places, species) and with no floor.

        A place's row never depends on the other places. NaN means "I cannot say".
        """

    def can_judge(self, places: Places) -> Bools:
        """Say which places `ratios` may be asked about."""
        return places.has_position


@dataclass(frozen=True)
class MatchedPrior:
    """A prior laid against a model's species."""

    prior: Prior
    columns: Ints  # of each of the model's species in the prior; -1 where it lacks one

    @classmethod
    def of(cls, prior: Prior, species: Sequence[str]) -> Self:
        """Match the names, whatever their case or authority."""
        columns = find_among(species, prior.species)
        lacking = [name for name, column in zip(species, columns, strict=True) if column < 0]
        if len(lacking) == len(species):
            raise LifeclefError(
                f"The prior knows none of the model's species: it has {list_some(prior.species, 3)}"
                f", and the model {list_some(species, 3)}."
            )
        if lacking:
            log.info("The prior lacks, and leaves as they are: %s.", list_some(lacking))
        return cls(prior, columns)

    def factors(self, places: Places) -> Floats:
        """Give (places, the model's species) factors: 1 where nothing is known."""
        factors = np.ones((len(places), len(self.columns)))
        rows, known = np.flatnonzero(self.prior.can_judge(places)), self.columns >= 0
        if len(rows):
            judged = places[rows]
            # A recorder's thousand files share a place, and often a day.
            keys = pd.MultiIndex.from_arrays([judged.latitudes, judged.longitudes, judged.days])
            repeats = keys.factorize()[0]
            ratios = self.prior.ratios(judged[np.unique(repeats, return_index=True)[1]])
            bounded = np.nan_to_num(ratios[:, self.columns[known]], nan=1).clip(FLOOR, CEILING)
            factors[np.ix_(rows, known)] = bounded[repeats]
        return factors


def reweight(probabilities: Floats, factors: Floats) -> Floats:
    """Reweight species that exclude each other. Their sum, and so "none of these", is kept.

    >>> reweight(np.array([[0.4, 0.4]]), np.array([[3.0, 1.0]]))
    array([[0.6, 0.2]])
    """
    weighted = probabilities * factors
    before, after = (rows.sum(axis=-1, keepdims=True) for rows in (probabilities, weighted))
    reweighted: Floats = weighted * divide(before, after)
    return reweighted


def reweight_each(probabilities: Floats, factors: Floats) -> Floats:
    """Reweight species that are independent, as in a soundscape: each one's odds are multiplied.

    >>> reweight_each(np.array([[0.5, 0.5]]), np.array([[3.0, 1.0]]))
    array([[0.75, 0.5 ]])
    """
    weighted = probabilities * factors
    reweighted: Floats = weighted / (weighted + 1 - probabilities)
    return reweighted

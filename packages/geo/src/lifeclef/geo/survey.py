"""Occurrences as visits: the records of one place and day are one site with a row of species."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lifeclef.common.arrays import Bools, Floats, Ints
from lifeclef.geo.occurrences import visit_keys
from lifeclef.geo.points import Points
from lifeclef.geo.sites import Sites

_PRIOR_RECORDS = 0.2  # given to every species, since a fold may lack one


@dataclass(frozen=True)
class Survey:
    """What methods learn from.

    The sites where other species were recorded are each species' background. They share its
    observers' habits, which random points do not (Phillips et al. 2009).
    """

    sites: Sites
    presence: csr_array  # (sites, species)
    blocks: Ints
    others: "Survey | None" = None  # other taxa, which networks learn on the side

    def __len__(self) -> int:
        return len(self.sites)

    def __getitem__(self, rows: Bools | Ints) -> "Survey":
        return Survey(self.sites[rows], self.presence[rows], self.blocks[rows], self.others)

    @cached_property
    def frequencies(self) -> Floats:
        """The share of sites that have each species; never 0 or 1."""
        shares = (self.presence.sum(axis=0) + _PRIOR_RECORDS) / (len(self) + 2 * _PRIOR_RECORDS)
        return np.asarray(shares, np.float32)

    def at_most(self, size: int, seed: int) -> "Survey":
        """Draw a sample of the sites, if there are more."""
        if len(self) <= size:
            return self
        return self[np.sort(np.random.default_rng(seed).choice(len(self), size, replace=False))]


def gather_visits(points: Points, species: Sequence[str]) -> tuple[Points, csr_array]:
    """Give a row for each visit, in an order that owes nothing to the table's, and its species."""
    keys = visit_keys(points)
    visits = keys.groupby(list(keys)).ngroup().to_numpy()
    labels = pd.Index(species).get_indexer(pd.Index(points.rows["species"]))
    shape = visits.max() + 1, len(species)
    presence = csr_array((np.ones(len(visits), np.float32), (visits, labels)), shape)
    return points[np.unique(visits, return_index=True)[1]], presence

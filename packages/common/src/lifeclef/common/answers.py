"""A run laid against its truth: all that a protocol needs to compute its figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Bools, Floats, Ints, count_within, divide
from lifeclef.common.figures import Figure, MeanOverSpecies
from lifeclef.common.rankings import Rankings
from lifeclef.common.runs import rank_rows

UNLABELLED = -1


@dataclass(frozen=True)
class Answers:
    """Queries and species are numbers here, which index `truth` and `species`."""

    truth: pd.DataFrame  # a row for each query
    species: Sequence[str]
    labels: Ints  # each query's main species, or UNLABELLED
    observations: Ints  # each query's, for resampling
    present: Ints  # (query, species) rows: the main species and all others
    known: Bools  # of each species: could the run have named it?
    invasive: Bools | None
    # The run, row by row:
    query: Ints
    guess: Ints
    rank: Ints  # the worst place of a tie
    probability: Floats
    unknown: Floats | None = None
    accepted: Bools | None = None
    has_probabilities: bool = True  # not ranks alone, nor scores on another scale

    def __len__(self) -> int:
        return len(self.labels)

    def subset(self, chosen: Bools) -> "Answers":
        """Keep some of the queries."""
        number, rows = np.cumsum(chosen) - 1, np.flatnonzero(chosen[self.query])
        present = self.present[chosen[self.present[:, 0]]]
        return replace(
            self,
            truth=self.truth[chosen],
            labels=self.labels[chosen],
            observations=self.observations[chosen],
            present=np.column_stack([number[present[:, 0]], present[:, 1]]),
            query=number[self.query[rows]],
            guess=self.guess[rows],
            rank=self.rank[rows],
            probability=self.probability[rows],
            unknown=None if self.unknown is None else self.unknown[rows],
            accepted=None if self.accepted is None else self.accepted[rows],
        )

    @cached_property
    def listed(self) -> Ints:
        """How many species the run lists for each query."""
        return np.bincount(self.query, minlength=len(self))

    @cached_property
    def lists_all(self) -> bool:
        """Whether every answer lists all of the run's species."""
        return bool(
            (self.listed[self.listed > 0] == np.count_nonzero(np.bincount(self.guess))).all()
        )

    @cached_property
    def is_known(self) -> Bools:
        """The queries whose species the run could have named."""
        is_known: Bools = (self.labels != UNLABELLED) & self.known[self.labels]
        return is_known

    @cached_property
    def is_right(self) -> Bools:
        """The rows that name their query's main species."""
        is_right: Bools = self.guess == self.labels[self.query]
        return is_right

    @cached_property
    def true_ranks(self) -> Ints:
        """The rank of each query's main species; 0 if it is not listed."""
        ranks = np.zeros(len(self), dtype=np.int64)
        ranks[self.query[self.is_right]] = self.rank[self.is_right]
        return ranks

    @cached_property
    def present_counts(self) -> Ints:
        """How many species each query holds."""
        return np.bincount(self.present[:, 0], minlength=len(self))

    @cached_property
    def hits(self) -> Ints:
        """The rows that name any species present, by query and then by rank."""
        rows = np.flatnonzero(self.is_right | (self.present_counts > 1)[self.query])
        pairs = self.query[rows] * len(self.species) + self.guess[rows]
        present = self.present[:, 0] * len(self.species) + self.present[:, 1]
        rows = rows[pd.Series(pairs).isin(present).to_numpy()]  # hashing beats np.isin's sort
        return rows[np.lexsort((self.rank[rows], self.query[rows]))]

    @cached_property
    def average_precisions(self) -> Floats:
        """Each query's average precision, with all the species present."""
        query, rank = self.query[self.hits], self.rank[self.hits]
        found = count_within(query)
        # Hits that tie take the last places of their tie, one each.
        place = rank - (rank_rows(query, rank, worst=True) - found)
        return divide(np.bincount(query, found / place, len(self)), self.present_counts)

    @cached_property
    def by_species(self) -> Rankings:
        """The queries, ranked for each species by its probability."""
        missed = np.flatnonzero((self.true_ranks == 0) & (self.labels != UNLABELLED))
        return Rankings(
            lists=np.concatenate([self.guess, self.labels[missed]]),
            items=np.concatenate([self.query, missed]),
            scores=np.concatenate([self.probability, np.full(len(missed), -np.inf)]),
            positive=np.concatenate([self.is_right, np.ones(len(missed), dtype=bool)]),
            count=len(self.species),
        )

    def mean_average_precision(self, species: Bools, queries: Bools | bool = True) -> Figure:
        """The mean over some species of how well each ranks some of the queries."""
        precisions = self.by_species.average_precisions
        return MeanOverSpecies(lambda weights: precisions(weights * queries)[species])

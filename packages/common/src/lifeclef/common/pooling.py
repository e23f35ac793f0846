"""Rules that combine several ranked lists for one query into one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Floats, Ints, count_within, sum_by
from lifeclef.common.runs import codes_of, rank_rows

_LEAST_PROBABILITY = 1e-12  # in a product, no list may veto a species outright


@dataclass(frozen=True)
class Votes:
    """The rows of the lists that are combined. A pair is a combined query and a species."""

    voter: Ints  # each row's list
    pair: Ints
    rank: Ints
    probability: Floats
    query_of_voter: Ints
    query_of_pair: Ints
    unknown: Floats  # of each voter

    def per_query(self, of_voters: Floats) -> Floats:
        return sum_by(self.query_of_voter, of_voters)


# A rule gives each pair's probability and each query's probability of "unknown".
Rule = Callable[[Votes], tuple[Floats, Floats]]


def _mean(votes: Votes) -> tuple[Floats, Floats]:
    voters = np.bincount(votes.query_of_voter)
    total = np.bincount(votes.pair, votes.probability)
    return total / voters[votes.query_of_pair], votes.per_query(votes.unknown) / voters


def _product(votes: Votes) -> tuple[Floats, Floats]:
    # A species that a list leaves out is less likely than its last, and than all that is left.
    last = np.full(len(votes.unknown), np.inf)
    np.minimum.at(last, votes.voter, votes.probability)
    left = 1 - votes.unknown - np.bincount(votes.voter, votes.probability)
    floor = np.log(np.minimum(last / 2, left).clip(_LEAST_PROBABILITY))
    above_floor = np.log(votes.probability.clip(_LEAST_PROBABILITY)) - floor[votes.voter]
    logs = np.bincount(votes.pair, above_floor)
    highest = np.zeros(votes.query_of_voter.max() + 1)
    np.maximum.at(highest, votes.query_of_pair, logs)
    return _normalised(votes, np.exp(logs - highest[votes.query_of_pair]))


def _rank(votes: Votes) -> tuple[Floats, Floats]:
    """Borda's count: the first of a query's n species gets n points, an unlisted one none."""
    depth = np.bincount(votes.query_of_pair)[votes.query_of_voter[votes.voter]]
    places = rank_rows(votes.voter, votes.rank, worst=True)
    return _normalised(votes, sum_by(votes.pair, depth + 1 - places))


def _normalised(votes: Votes, weights: Floats) -> tuple[Floats, Floats]:
    unknown = _mean(votes)[1]
    scale = (1 - unknown) / np.bincount(votes.query_of_pair, weights)
    return weights * scale[votes.query_of_pair], unknown


RULES: Mapping[str, Rule] = {"mean": _mean, "product": _product, "rank": _rank}


def pool(run: pd.DataFrame, targets: Sequence[str], rule: Rule = _mean) -> pd.DataFrame:
    """Combine the queries that share a target. `targets` follows the codes of `query`."""
    voter, species = codes_of(run["query"]), codes_of(run["species"])
    query_of_voter, queries = pd.factorize(pd.Index(targets))
    width = species.max() + 1
    pairs, pair = np.unique(query_of_voter[voter] * width + species, return_inverse=True)
    unknown: Floats = np.zeros(len(targets))
    if "unknown" in run:
        unknown[voter] = run["unknown"].fillna(0)
    rank, probability = run["rank"].to_numpy(), run["probability"].to_numpy()
    votes = Votes(voter, pair, rank, probability, query_of_voter, pairs // width, unknown)
    scores, unknown = rule(votes)
    pooled = pd.DataFrame(
        {
            "query": pd.Categorical.from_codes(votes.query_of_pair, queries),
            # Mean probability settles what the rule leaves tied.
            "rank": rank_rows(votes.query_of_pair, -scores, -_mean(votes)[0]),
            "species": pd.Categorical.from_codes(pairs % width, run["species"].cat.categories),
            "probability": scores,
        }
    )
    if "unknown" in run:
        pooled["unknown"] = unknown[votes.query_of_pair]
    return pooled.sort_values(["query", "rank"], ignore_index=True)


def spread(run: pd.DataFrame, sources: Ints, queries: Sequence[str]) -> pd.DataFrame:
    """Give each of `queries` a copy of the answer to the run's query with the code in `sources`."""
    codes = codes_of(run["query"])
    order = np.argsort(codes, kind="stable")
    lengths = np.bincount(codes)
    target = np.repeat(np.arange(len(sources)), lengths[sources])
    rows = order[(np.cumsum(lengths) - lengths)[sources][target] + count_within(target) - 1]
    copies: pd.DataFrame = run.iloc[rows].reset_index(drop=True)
    return copies.assign(query=pd.Categorical.from_codes(target, pd.Index(queries)))

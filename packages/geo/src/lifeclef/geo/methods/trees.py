"""Boosted trees, each of which predicts all the species at once.

XGBoost chooses the splits, on the main gradients of the sites' species lists. The leaves then get a
value for every species, so that a thousand species cost hardly more than twenty.
"""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import scipy.linalg
from scipy.sparse import csr_array

from lifeclef.common.arrays import Floats, Ints
from lifeclef.geo.methods.base import Method, Predictor, as_rates, principal_axes
from lifeclef.geo.sites import Sites
from lifeclef.geo.survey import Survey

_MOST_SITES_FOR_AXES = 4000
_MOST_SITES = 100_000


@dataclass(frozen=True)
class Forest(Predictor):
    """The nodes of all the trees, in one list. A leaf is its own child."""

    roots: Ints
    features: Ints
    thresholds: Floats
    children: Ints  # (nodes, 2): below the threshold, and not
    values: Floats  # (leaves, species)
    frequencies: Floats

    def __post_init__(self) -> None:
        steps = self.children - np.arange(len(self.children))[:, None]
        if not ((steps > 0).all(axis=1) | (steps == 0).all(axis=1)).all():
            raise ValueError("a tree leads in a circle")

    def rates(self, sites: Sites) -> Floats:
        return as_rates(self.frequencies + self.leaves(sites) @ self.values, self.frequencies)

    def leaves(self, sites: Sites) -> csr_array:
        """Mark each site's leaf in each tree."""
        is_leaf = self.children[:, 0] == np.arange(len(self.children))
        nodes = np.tile(self.roots, (len(sites), 1))
        while not is_leaf[nodes].all():
            values = np.take_along_axis(sites.of_any_year, self.features[nodes], axis=1)
            nodes = self.children[nodes, (values >= self.thresholds[nodes]).astype(int)]
        marks = np.ones(nodes.size, np.float32), (np.cumsum(is_leaf) - 1)[nodes.ravel()]
        starts = np.arange(len(sites) + 1) * len(self.roots)
        return csr_array((*marks, starts), (len(sites), is_leaf.sum()))


@dataclass(frozen=True)
class Trees(Method):
    name = "trees"
    predictor = Forest

    rounds: int = 150
    depth: int = 5
    rate: float = 0.05
    gradients: int = 16
    prior_sites: float = 20  # with the usual species, added to each leaf

    def fit(self, survey: Survey, seed: int) -> Forest:
        survey = survey.at_most(_MOST_SITES, seed)
        frequencies = survey.frequencies
        nodes = _list_nodes(self._grow(survey, seed))
        leaves = Forest(*nodes, np.empty(0), frequencies).leaves(survey.sites)
        sizes = leaves.sum(axis=0)
        # A leaf takes a share of what the earlier trees left over: a triangular system.
        overlaps = (leaves.T @ leaves).toarray()
        overlaps[np.diag_indices(len(sizes))] = (sizes + self.prior_sites) / self.rate
        surplus = (leaves.T @ survey.presence).toarray() - np.outer(sizes, frequencies)
        values = scipy.linalg.solve_triangular(overlaps, surplus, lower=True, check_finite=False)
        return Forest(*nodes, np.ascontiguousarray(values), frequencies)

    def _grow(self, survey: Survey, seed: int) -> list[dict[str, Any]]:
        import xgboost

        features, frequencies = survey.sites.of_any_year, survey.frequencies
        sample = survey.at_most(_MOST_SITES_FOR_AXES, seed).presence.toarray()
        axes = principal_axes(sample - frequencies, self.gradients)[0]
        settings = {
            "multi_strategy": "multi_output_tree",
            "max_depth": self.depth,
            "learning_rate": self.rate,
            "min_child_weight": float(np.clip(len(survey) / 50, 1, 10)),
            "subsample": 0.5,
            "colsample_bytree": min(1.0, max(0.2, 6 / features.shape[1])),
            "max_bin": 32,
            "base_score": 0,
            "nthread": 1,  # folds run side by side
            "seed": seed,
        }
        examples = xgboost.DMatrix(features, survey.presence @ axes - frequencies @ axes, nthread=1)
        grown = msgspec.json.decode(xgboost.train(settings, examples, self.rounds).save_raw("json"))
        return list(grown["learner"]["gradient_booster"]["model"]["trees"])


def _list_nodes(trees: list[dict[str, Any]]) -> tuple[Ints, Ints, Floats, Ints]:
    def joined(key: str) -> Ints:
        return np.concatenate([tree[key] for tree in trees])

    sizes = np.array([len(tree["left_children"]) for tree in trees])
    roots = np.cumsum(sizes) - sizes
    is_leaf = joined("left_children") < 0
    children = np.array([joined("left_children"), joined("right_children")]) + roots.repeat(sizes)
    children[:, is_leaf] = np.flatnonzero(is_leaf)
    thresholds = np.where(is_leaf, 0, joined("split_conditions")).astype(np.float32)
    return roots, np.where(is_leaf, 0, joined("split_indices")), thresholds, children.T

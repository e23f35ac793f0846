"""How much each view (flower, leaf, stem...) counts when an observation's pictures are pooled."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Floats, Ints, equal_shares
from lifeclef.common.names import fold

_PRIOR_OBSERVATIONS = 5  # a view that was seldom tested stays near the average


def learn_view_weights(views: "pd.Series[str]", ranks: Ints, groups: Ints) -> dict[str, float]:
    """Weigh each view by its held-out top-1 accuracy, relative to that of all pictures."""
    names = np.array([fold(view) for view in views.tolist()], dtype=object)
    right, weights = ranks == 1, {}
    if not right.any():
        return {}
    overall = right[ranks > 0].mean()
    for name in sorted(set(names[ranks > 0]) - {""}):
        own = (names == name) & (ranks > 0)
        shares = equal_shares(groups[own])
        accuracy = shares @ right[own] + _PRIOR_OBSERVATIONS * overall
        weights[name] = float(accuracy / (shares.sum() + _PRIOR_OBSERVATIONS) / overall)
    return weights


def weigh_views(views: "pd.Series[str]", weights: Mapping[str, float]) -> Floats:
    """Give each record's weight; 1 for a view that is unknown."""
    return np.array([weights.get(fold(view), 1.0) for view in views.tolist()])

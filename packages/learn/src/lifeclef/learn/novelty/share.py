"""How much of a stream is of no known species."""

from dataclasses import dataclass

import numpy as np

from lifeclef.common.arrays import Floats, Ints

_SHARES = (np.arange(200) + 0.5) / 200
# Files of one individual, place or species err together, so they count as fewer.
_FILES_FOR_ONE, _MOST_OF_A_KIND, _MOST_INDEPENDENT = 2, 10, 100
_SURE = 0.85


@dataclass(frozen=True)
class Share:
    """An estimate, and bounds that each hold six times in seven."""

    value: float
    low: float
    high: float


def estimate_share(strangeness: Floats, best_species: Ints, false_alarms: float = 0.0) -> Share:
    """Find the share under which records of this strangeness are likeliest.

    `false_alarms` is the share of known records that are bound to look strange.

    >>> round(estimate_share(np.repeat([20.0, -20.0], [750, 250]), np.arange(1000)).value, 2)
    0.75
    """
    seeming = false_alarms + (1 - false_alarms) * _SHARES
    logs = np.logaddexp(np.log1p(-seeming), np.log(seeming) + strangeness[:, None]).mean(axis=0)
    variety = 1 / np.sum((np.bincount(best_species) / len(best_species)) ** 2)  # in species
    logs *= min(len(strangeness) / _FILES_FOR_ONE, variety * _MOST_OF_A_KIND, _MOST_INDEPENDENT)
    belief = np.cumsum(np.exp(logs - logs.max()))
    return Share(
        *_SHARES[belief.searchsorted(belief[-1] * np.array([0.5, 1 - _SURE, _SURE]))].tolist()
    )

"""How much of a stream is of no known species."""

from dataclasses import dataclass

import numpy as np

from lifeclef.common.arrays import Floats

_SHARES = (np.arange(200) + 0.5) / 200
# Files of one individual or place err together, so they count as fewer, and never as very many.
_FILES_FOR_ONE, _MOST_INDEPENDENT = 2, 100
_SURE = 0.85


@dataclass(frozen=True)
class Share:
    """An estimate, and bounds that each hold six times in seven."""

    value: float
    low: float
    high: float


def estimate_share(strangeness: Floats) -> Share:
    """Find the share under which records of this strangeness are likeliest.

    >>> round(estimate_share(np.repeat([20.0, -20.0], [750, 250])).value, 2)
    0.75
    """
    logs = np.logaddexp(np.log1p(-_SHARES), np.log(_SHARES) + strangeness[:, None]).mean(axis=0)
    logs *= min(len(strangeness) / _FILES_FOR_ONE, _MOST_INDEPENDENT)
    belief = np.cumsum(np.exp(logs - logs.max()))
    return Share(
        *_SHARES[belief.searchsorted(belief[-1] * np.array([0.5, 1 - _SURE, _SURE]))].tolist()
    )

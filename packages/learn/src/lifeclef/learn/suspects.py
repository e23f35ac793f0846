"""The likely label errors of a training set."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Floats, Ints

NONE_OF_THESE = "(none of these)"
_SUSPECT_ODDS = 0.02  # of a label, against the likeliest answer


def list_suspects(
    queries: Sequence[str], labels: Ints, probabilities: Floats, species: Sequence[str]
) -> pd.DataFrame:
    """List the records whose held-out probabilities all but rule their label out, worst first."""
    names = np.array([*species, NONE_OF_THESE])
    own, best = probabilities[np.arange(len(labels)), labels], probabilities.max(axis=1)
    table = pd.DataFrame(
        {
            "query": queries,
            "species": names[labels],
            "probability": own,
            "likelier": names[probabilities.argmax(axis=1)],
            "likelier_probability": best,
        }
    )
    suspects: pd.DataFrame = table[own < _SUSPECT_ODDS * best]
    return suspects.sort_values("probability", ignore_index=True)

"""Finding the rows of each group at once, however many groups there are."""

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Ints


class Groups:
    """The positions of each of the numbers 0, 1, 2... in an array, perhaps in the order of a key.

    >>> Groups(np.array([1, 0, 1]))[1]
    array([0, 2])
    """

    def __init__(self, numbers: Ints, key: pd.Series | None = None) -> None:
        self._order = np.lexsort((numbers,) if key is None else (key, numbers))
        self.sizes = np.bincount(numbers)
        self._starts = self.sizes.cumsum() - self.sizes
        self.firsts = self._order[self._starts]

    def __getitem__(self, number: int) -> Ints:
        return self._order[self._starts[number] :][: self.sizes[number]]

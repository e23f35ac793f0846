"""Square blocks of land: the unit that is held out, so that no place is on both sides."""

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Bools, Floats, Ints
from lifeclef.common.errors import LifeclefError

EARTH_RADIUS_KM = 6371.0
KM_A_DEGREE = np.radians(EARTH_RADIUS_KM)
USUAL_BLOCK_KM = 10.0
_LEAST_BLOCKS = 50  # ten for each fold
_SMALLEST_KM = 0.01


def assign_blocks(east: Floats, north: Floats, size_km: float, on_globe: bool = True) -> Ints:
    """Number from 0 the blocks of longitudes and latitudes, or of metres; -1 for no position.

    >>> assign_blocks(np.array([3.0, 3.01, 3.5, np.nan]), np.full(4, 45.0), size_km=10)
    array([ 0,  0,  1, -1])
    """
    if not 0 < size_km < np.inf:
        raise LifeclefError("A block's side must be more than 0 km.")
    scale = KM_A_DEGREE if on_globe else 1 / 1000
    rows = np.floor(north * scale / size_km)
    narrowing = np.cos((rows + 0.5) * size_km / EARTH_RADIUS_KM) if on_globe else 1
    cells = pd.DataFrame({"row": rows, "column": np.floor(east * narrowing * scale / size_km)})
    return cells.groupby(["row", "column"]).ngroup().fillna(-1).to_numpy(np.int64)


def choose_block_size(east: Floats, north: Floats, on_globe: bool = True) -> float:
    """Give 10 km, halved until the points lie in fifty blocks, or in one for every two places."""
    places, size = assign_blocks(east, north, _SMALLEST_KM, on_globe).max() + 1, USUAL_BLOCK_KM
    while assign_blocks(east, north, size, on_globe).max() + 1 < min(_LEAST_BLOCKS, places / 2):
        size /= 2
    return size


def draw_blocks(blocks: Ints, share: float, seed: int) -> Bools:
    """Mark the rows of random blocks, as near to `share` of the rows as whole blocks come."""
    order = np.random.default_rng(seed).permutation(blocks.max() + 1)
    held = np.cumsum(np.bincount(blocks)[order])
    count = np.abs(held - share * len(blocks)).argmin() + 1
    return np.isin(blocks, order[: min(count, len(order) - 1)])


def deal_blocks(blocks: Ints, sizes: Ints, folds: int, seed: int) -> Ints:
    """Give each row a fold: the blocks go in random order, each to the fold with the least."""
    weights, loads = np.bincount(blocks, sizes).tolist(), [0.0] * folds
    fold_of = np.zeros(len(weights), dtype=np.int64)
    for block in np.random.default_rng(seed).permutation(len(weights)).tolist():
        fold_of[block] = fold = loads.index(min(loads))
        loads[fold] += weights[block]
    return fold_of[blocks]

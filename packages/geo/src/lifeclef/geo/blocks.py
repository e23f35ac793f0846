"""Square blocks of land: the unit that is held out, so that no place is on both sides."""

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Ints
from lifeclef.common.errors import LifeclefError
from lifeclef.geo.coordinates import EARTH_RADIUS_KM, Positions

USUAL_BLOCK_KM = 10.0
_LEAST_BLOCKS = 50  # ten for each fold
_SMALLEST_KM = 0.01


def assign_blocks(positions: Positions, size_km: float) -> Ints:
    """Number from 0 the blocks that hold the points.

    >>> assign_blocks(Positions(np.array([3.0, 3.01, 3.5]), np.array([45.0, 45.01, 45.0])), 10)
    array([0, 0, 1])
    """
    if not size_km > 0:
        raise LifeclefError("A block's side must be more than 0 km.")
    east, north = (axis / 1000 for axis in positions.pair)
    if positions.on_globe:
        east, north = (np.radians(axis) * EARTH_RADIUS_KM for axis in positions.pair)
        east = east * np.cos((north // size_km + 0.5) * size_km / EARTH_RADIUS_KM)
    cells = pd.DataFrame({"row": north // size_km, "column": east // size_km})
    return cells.groupby(["row", "column"]).ngroup().to_numpy()


def choose_block_size(positions: Positions) -> float:
    """Give 10 km, halved until the points lie in fifty blocks, or in one for every two places."""
    places = assign_blocks(positions, _SMALLEST_KM).max() + 1
    size = USUAL_BLOCK_KM
    while assign_blocks(positions, size).max() + 1 < min(_LEAST_BLOCKS, places / 2):
        size /= 2
    return size


def deal_blocks(blocks: Ints, sizes: Ints, folds: int, seed: int) -> Ints:
    """Give each row a fold: the blocks go in random order, each to the fold with the least."""
    weights, loads = np.bincount(blocks, sizes).tolist(), [0.0] * folds
    fold_of = np.zeros(len(weights), dtype=np.int64)
    for block in np.random.default_rng(seed).permutation(len(weights)).tolist():
        fold_of[block] = fold = loads.index(min(loads))
        loads[fold] += weights[block]
    return fold_of[blocks]

"""Points that are given as arrays."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lifeclef.common.errors import LifeclefError
from lifeclef.common.tables import Data, Source
from lifeclef.learn.in_memory import ArrayLike

# Rows of latitude and longitude or of x and y. One pair is one point.
Pairs = ArrayLike | Sequence[float] | Sequence[Sequence[float]]
AnyPoints = Source | Pairs
Seen = Data | Mapping[str, Pairs]  # from each species to where it was seen


def as_points(points: AnyPoints, is_xy: bool) -> Source:
    """Give a table, in which an array's rows have their numbers from 0 as ids.

    >>> as_points((43.6, 3.9), is_xy=False).to_dict("records")
    [{'id': 0, 'latitude': 43.6, 'longitude': 3.9}]
    """
    if isinstance(points, str | os.PathLike | pd.DataFrame):
        return points
    return _as_table(points, is_xy, "The points").reset_index(names="id")


def as_occurrences(data: Seen, is_xy: bool) -> Data:
    """Give tables, of which a mapping from species to arrays makes one."""
    if isinstance(data, Mapping):
        if "species" in data:
            raise LifeclefError("The mapping seems to hold columns: make a pandas.DataFrame of it.")
        parts = [
            _as_table(pairs, is_xy, f"The points of {name}").assign(species=name)
            for name, pairs in data.items()
        ]
        return pd.concat(parts, ignore_index=True) if parts else []
    if isinstance(data, str | os.PathLike | pd.DataFrame):
        return data
    sources: list[Any] = list(data) if isinstance(data, Iterable) else [data]
    if not all(isinstance(one, str | os.PathLike | pd.DataFrame) for one in sources):
        raise LifeclefError(
            "The points have no species. Give a mapping from each species to its points, or a "
            "data frame with the columns 'latitude', 'longitude' and 'species'."
        )
    return sources


def _as_table(pairs: object, is_xy: bool, what: str) -> pd.DataFrame:
    columns = ["x", "y"] if is_xy else ["latitude", "longitude"]
    expected = f"give a row of {' and '.join(columns)} for each point"
    try:
        numbers = np.array(pairs, float, ndmin=2)
    except (RuntimeError, TypeError, ValueError) as error:
        raise LifeclefError(f"{what} are no array of numbers ({error}): {expected}.") from error
    if numbers.shape[1:] != (2,) or not numbers.size:
        raise LifeclefError(f"{what} have the shape {np.shape(numbers)}: {expected}.")
    return pd.DataFrame(numbers, columns=columns)

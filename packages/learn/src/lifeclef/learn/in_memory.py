"""Pictures, sounds and videos that are given as arrays: finding each one, its name and species."""

import numbers
import os
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeGuard

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Array
from lifeclef.common.columns import RECORDS, column_key, find_columns
from lifeclef.common.data_frames import is_array, with_known_index
from lifeclef.common.errors import LifeclefError
from lifeclef.common.tables import PathLike, Source


class ArrayLike(Protocol):
    """A NumPy array, or a tensor on the CPU."""

    def __array__(self) -> Array: ...


class ImageLike(Protocol):
    """A picture of Pillow's."""

    @property
    def __array_interface__(self) -> Any: ...


Samples = ArrayLike | Iterable[ArrayLike | ImageLike]  # of a sound, or a video's frames
One = (
    ArrayLike
    | ImageLike
    | tuple[Samples, float]  # with their rate
    | tuple[Samples, float, pd.DataFrame]  # and annotations
)
# DATA, or arrays. A mapping is like a folder: its keys name arrays, or the species of lists.
Media = Source | One | Iterable[Source | One] | Mapping[str, PathLike | One | Iterable[One]]

_ARRAY_COLUMNS = ("array", "picture", "image", "sound", "audio", "samples", "video", "frames")
_RATE_COLUMNS = ("sample_rate", "sampling_rate", "sr", "frame_rate", "fps")


@dataclass(frozen=True)
class Listing:
    """Arrays, and a row of a table for each: its `query`, and whatever else is known."""

    arrays: list[Any]
    rows: pd.DataFrame


def list_arrays(data: Media, *, labelled: bool = False) -> Iterator[Source | Listing]:
    """Yield the sources that are files or tables as they are, and the others as listings.

    >>> black = np.zeros((8, 8), np.uint8)
    >>> next(list_arrays({"Acer": [black, black], "leaf": black})).rows.to_numpy().tolist()
    [['Acer/0', 'Acer'], ['Acer/1', 'Acer'], ['leaf', 'leaf']]
    """
    if isinstance(data, Mapping):
        yield _of_mapping(data)
        return
    parts = _several(data) or [data]
    loose = {str(place): part for place, part in enumerate(parts) if not _is_source(part)}
    if labelled and not all(map(is_annotated, loose.values())):
        raise LifeclefError(
            "The arrays have no species. Give a mapping from each species to its arrays, or a "
            "data frame with the columns 'array' and 'species'."
        )
    for part in filter(_is_source, parts):
        yield _of_frame(part) if isinstance(part, pd.DataFrame) else part
    if loose:
        yield Listing(list(loose.values()), pd.DataFrame({"query": list(loose)}))


def is_annotated(one: object) -> bool:
    """Know `(samples, rate, annotations)`."""
    return _has_rate(one) and len(one) == 3


def with_rate(one: object, what: str) -> tuple[Any, float]:
    """Take apart `(samples, rate)`, where `what` is the word for the samples."""
    if not _has_rate(one):
        raise LifeclefError(f"it has no rate: give a pair ({what}, rate), or a column 'rate'")
    return one[0], float(one[1])


def as_array(one: object) -> Array:
    """Make an array of finite numbers."""
    try:
        array = np.asarray(one)
    except (RuntimeError, TypeError, ValueError) as error:
        raise LifeclefError(f"it is no array ({error})") from error
    if array.dtype.kind not in "biuf":
        raise LifeclefError(f"it is no array of numbers, but a {type(one).__name__}")
    if not array.size:
        raise LifeclefError(f"it is empty: its shape is {array.shape}")
    if array.dtype.kind == "f" and not np.isfinite([array.min(), array.max()]).all():
        raise LifeclefError("it holds NaN or infinity")
    return array


def _is_source(part: object) -> TypeGuard[Source]:
    return isinstance(part, str | os.PathLike | pd.DataFrame)


def _is_number(value: object) -> bool:
    """A DataLoader gives a rate as a tensor of no dimensions."""
    has_no_dimensions = getattr(value, "ndim", None) == 0 and not isinstance(value, str)
    return has_no_dimensions or isinstance(value, numbers.Real)


def _has_rate(one: object) -> TypeGuard[tuple[Any, ...]]:
    return isinstance(one, tuple) and len(one) in (2, 3) and _is_number(one[1])


def _several(data: Any) -> list[Any]:
    """Give the members of a list or of a stack of pictures, and none for a single thing."""
    if _is_source(data) or not isinstance(data, Iterable):
        return []
    is_text_or_objects = getattr(getattr(data, "dtype", None), "kind", "") in ("O", "U", "T")
    if hasattr(data, "ndim") and not is_text_or_objects and data.ndim != 4:
        return []
    members = list(data)
    if not members:
        raise LifeclefError("No data was given.")
    return [] if any(map(_is_number, members[:2])) else members


def _of_mapping(data: Mapping[Any, Any]) -> Listing:
    if not data:
        raise LifeclefError("No data was given.")
    if "species" in data:
        raise LifeclefError("The mapping seems to hold columns: make a pandas.DataFrame of it.")
    arrays, rows = [], []
    for key, value in data.items():
        if isinstance(value, list | tuple) and not value:
            raise LifeclefError(f"The list of '{key}' holds no arrays.")
        members = {f"{key}/{place}": one for place, one in enumerate(_several(value))}
        for query, one in (members or {str(key): value}).items():
            arrays.append(one)
            rows.append((query, str(key)))
    return Listing(arrays, pd.DataFrame(rows, columns=["query", "species"]))


def _of_frame(frame: pd.DataFrame) -> pd.DataFrame | Listing:
    """Its rows are named by `query`, or else by the files that they came from, or by its index."""
    column = next((name for name in frame if _holds_arrays(frame, name)), None)
    if column is None:
        return frame
    vocabulary = {**RECORDS, "rate": _RATE_COLUMNS}
    arrays, rows = frame[column].tolist(), with_known_index(frame.drop(columns=column), vocabulary)
    found = find_columns(list(map(str, rows.columns)), vocabulary)
    known = {name: rows.iloc[:, places[0]] for name, places in found.items()}
    if "rate" in known:
        pairs = zip(arrays, known["rate"].tolist(), strict=True)
        arrays = [one if _has_rate(one) or _is_source(one) else (one, rate) for one, rate in pairs]
    rows = rows.drop(columns=rows.columns[[*found.get("query", ()), *found.get("path", ())]])
    if "path" in known and not known["path"].is_unique:  # parts of one file are one observation
        files = known.pop("path")
        rows = rows if "media_id" in known else rows.assign(media_id=files.tolist())
    index = frame.index if frame.index.is_unique else range(len(frame))
    queries = known.get("query", known.get("path", index))
    return Listing(arrays, rows.assign(query=list(map(str, queries))))


def _holds_arrays(frame: pd.DataFrame, column: Hashable) -> bool:
    is_so_named = column_key(str(column)) in _ARRAY_COLUMNS
    return is_so_named and any(map(is_array, frame[column].tolist()))

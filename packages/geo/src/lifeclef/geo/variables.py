"""What is measured at a place: raster layers, and columns of the table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Floats, divide
from lifeclef.common.columns import column_key
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.names import fold
from lifeclef.common.tables import PathLike, without_no_values
from lifeclef.common.values import as_numbers
from lifeclef.geo.layers import MOST_CLASSES, Kind
from lifeclef.geo.points import Points
from lifeclef.geo.rasters import Rasters

_WITH_CLASSES = ("categorical", "coded")
_MOST_CODES = 12  # a column with so few whole numbers may be classes

# Classes and ordinal values are also averaged over Gaussian windows of these widths, in cells.
_WINDOWS = np.array([0.01, 1.5, 3, 8])
_SHARE_SCALES = np.array([1, 2, 3, 3])  # wide windows vary less
_REACH, _DENSE = 16, 6  # beyond `_DENSE` cells, one in four is read
_OFFSETS = np.array(
    [
        (row, column)
        for row in range(-_REACH, _REACH + 1)
        for column in range(-_REACH, _REACH + 1)
        if np.hypot(row, column) <= (_DENSE if row % 2 or column % 2 else _REACH)
    ]
)
_DISTANCES = np.hypot(*_OFFSETS.T)[:, None]
_WEIGHTS = np.exp(-0.5 * (_DISTANCES / _WINDOWS) ** 2) * np.where(_DISTANCES > _DENSE, 4, 1)
_WEIGHTS = _WEIGHTS.astype(np.float32)


@dataclass(frozen=True)
class Variable:
    name: str
    kind: Kind
    is_column: bool
    classes: tuple[str, ...] = ()


def layer_variables(rasters: Rasters, points: Points) -> Iterator[Variable]:
    """Give the layers that have a value at any of the points."""
    values = rasters.values(points.positions)
    for (name, kind), cells in zip(rasters.kinds.items(), values.T, strict=True):
        if not np.isnan(cells).all():
            classes = pd.Series(cells).value_counts().index[:MOST_CLASSES].sort_values()
            named = tuple(map(str, classes.tolist())) if kind in _WITH_CLASSES else ()
            yield Variable(name, kind, is_column=False, classes=named)


def open_layers(variables: Sequence[Variable], folder: PathLike) -> Rasters | None:
    kinds = {one.name: one.kind for one in variables if not one.is_column}
    return Rasters(folder, kinds, list(kinds)) if kinds else None


def column_variables(
    points: Points, names: Sequence[str], kinds: Mapping[str, Kind]
) -> Iterator[Variable]:
    for name in names:
        cells = _column(points, name).map(fold)
        counts = cells[cells != ""].value_counts()
        numbers = pd.Series(as_numbers(counts.index.to_series()))
        are_codes = len(counts) <= _MOST_CODES and not (numbers % 1).any()
        inferred: Kind = "coded" if are_codes else "quantitative"
        kind = kinds.get(name, "categorical" if numbers.isna().mean() > 0.5 else inferred)
        classes = sorted(counts.index[:MOST_CLASSES]) if kind in _WITH_CLASSES else []
        yield Variable(name, kind, is_column=True, classes=tuple(classes))


def find_column(points: Points, name: str) -> str | None:
    """Give a column's name as this table spells it."""
    return next((own for own in points.rows.columns if column_key(own) == column_key(name)), None)


def _column(points: Points, name: str) -> "pd.Series[str]":
    if (own := find_column(points, name)) is None:
        raise LifeclefError(
            f"{points.table.source} has no column '{name}': it has "
            f"{list_some(points.rows.columns, 12)}."
        )
    return without_no_values(points.rows[own])


def measure(
    variables: Sequence[Variable], points: Points, rasters: Rasters | None
) -> tuple[Floats, Floats]:
    """Give the points' numbers, in their own units, and their shares of classes; NaN for gaps."""
    numbers: list[Floats] = [np.empty((len(points), 0))]
    shares = numbers.copy()
    values = (
        dict(zip(rasters.names, rasters.values(points.positions).T, strict=True)) if rasters else {}
    )
    for variable in variables:
        if variable.is_column:
            number, share = _measure_column(variable, points)
            numbers += [number] * (variable.kind != "categorical")
            shares.append(share)
        elif variable.kind == "quantitative":
            numbers.append(values[variable.name][:, None])
        else:
            assert rasters is not None
            cells = rasters.around(points.positions, variable.name, _OFFSETS)
            known = np.isfinite(cells) @ _WEIGHTS
            if variable.kind != "categorical":
                numbers.append(divide(np.nan_to_num(cells) @ _WEIGHTS, known, np.nan))
            scales = divide(_SHARE_SCALES, known, np.nan)
            shares += [((cells == float(code)) @ _WEIGHTS) * scales for code in variable.classes]
    return np.hstack(numbers, dtype=np.float32), np.hstack(shares, dtype=np.float32)


def _measure_column(variable: Variable, points: Points) -> tuple[Floats, Floats]:
    number = np.full((len(points), 1), np.nan)
    shares = np.full((len(points), len(variable.classes)), np.nan)
    if (own := find_column(points, variable.name)) is None:
        return number, shares
    if variable.kind != "categorical":
        number[:, 0] = points.table.numbers(own, optional=True)
    if variable.classes:
        codes, cells = pd.factorize(without_no_values(points.rows[own]))
        folded = np.array([fold(cell) for cell in cells])[codes, None]
        shares[:] = np.where(folded == "", np.nan, folded == np.array(variable.classes))
    return number, shares

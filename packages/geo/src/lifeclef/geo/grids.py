"""Raster layers that share a grid, read by windows so that they need not fit in memory."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.windows import Window

from lifeclef.common.arrays import Bools, Floats, Ints, first_of_each
from lifeclef.common.errors import LifeclefError
from lifeclef.geo.coordinates import WGS84, Positions

# The format follows from the name. A file that GDAL may take for anything can name other files.
DRIVERS = {".tif": "GTiff", ".tiff": "GTiff", ".asc": "AAIGrid", ".img": "HFA", ".bil": "EHdr"}
_TILE = 512  # cells a side
_MARGIN = 64  # kept around a grid that is held in memory
_LOWEST = -1e38  # R and ArcGIS mark gaps by the lowest float, often without saying so


@contextmanager
def open_raster(path: Path) -> Iterator[Any]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of a file that has no position
            raster = rasterio.open(path.absolute(), driver=DRIVERS[path.suffix.lower()])
        with raster:
            yield raster
    except rasterio.errors.RasterioError as error:
        raise LifeclefError(f"{path} cannot be read as a raster: {error}") from error


@dataclass(frozen=True)
class Band:
    path: Path
    number: int  # from 1

    def read(self, window: Window) -> Floats:
        """Give the values in their own units, with NaN for nodata."""
        with open_raster(self.path) as raster:
            cells = raster.read(self.number, window=window, masked=True)
            scale, offset = raster.scales[self.number - 1], raster.offsets[self.number - 1]
        is_gap = np.ma.getmaskarray(cells) | ~np.isfinite(cells.data)
        if cells.dtype.kind == "f":
            is_gap |= cells.data < _LOWEST
        values: Floats = np.where(is_gap, np.nan, cells.data).astype(np.float32)
        return values if (scale, offset) == (1, 0) else values * scale + offset


@dataclass(frozen=True)
class Grid:
    crs: str
    transform: Any  # an Affine, from (column, row) to (x, y)
    shape: tuple[int, int]

    def locate(self, positions: Positions) -> tuple[Floats, Floats, Bools]:
        """Give the rows and columns, with their fractions, and say which are on the grid."""
        x, y = positions.in_crs(self.crs)
        if self.crs == WGS84:  # a grid may run from 0 to 360
            west = min(self.transform.c, self.transform.c + self.transform.a * self.shape[1])
            x = x + 360 * (x < west) - 360 * (x >= west + 360)
        return self.cells(x, y)

    def cells(self, x: Floats, y: Floats) -> tuple[Floats, Floats, Bools]:
        with np.errstate(invalid="ignore"):
            columns, rows = _apply(self._inverse, x, y)
        inside = (rows >= 0) & (rows < self.shape[0]) & (columns >= 0) & (columns < self.shape[1])
        return rows, columns, inside

    @cached_property
    def _inverse(self) -> Any:
        return ~self.transform

    def positions(self, rows: Floats, columns: Floats) -> Positions:
        return Positions.of(*_apply(self.transform, columns, rows), self.crs)


def _apply(affine: Any, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    return affine.a * x + affine.b * y + affine.c, affine.d * x + affine.e * y + affine.f


@dataclass(frozen=True)
class Block:
    """Some points, and the cells around them."""

    points: Ints  # among those asked for
    cells: Floats  # (layers, height, width); NaN for nodata, and beyond the grid
    rows: Floats  # of the points in `cells`, with their fractions
    columns: Floats


@dataclass(frozen=True)
class Stack:
    """Bands on one grid."""

    grid: Grid
    bands: tuple[Band, ...]
    in_memory: bool
    _held: list[Floats] = field(default_factory=list, compare=False, repr=False)

    def blocks(self, positions: Positions, reach: int) -> Iterator[Block]:
        """Cover the points that are on the grid, and `reach` cells around each."""
        rows, columns, inside = self.grid.locate(positions)
        points = np.flatnonzero(inside)
        if not len(points):
            return
        if self.in_memory and reach <= _MARGIN:
            if not self._held:
                height, width = self.grid.shape
                self._held.append(self.read(-_MARGIN, height + _MARGIN, -_MARGIN, width + _MARGIN))
            yield Block(points, self._held[0], rows[points] + _MARGIN, columns[points] + _MARGIN)
            return
        tiles = rows[points] // _TILE * self.grid.shape[1] + columns[points] // _TILE
        order = np.argsort(tiles, kind="stable")
        for near in np.split(points[order], np.flatnonzero(first_of_each(tiles[order]))[1:]):
            top, left = int(rows[near].min()) - reach, int(columns[near].min()) - reach
            bottom, right = int(rows[near].max()) + reach, int(columns[near].max()) + reach
            cells = self.read(top, bottom + 1, left, right + 1)
            yield Block(near, cells, rows[near] - top, columns[near] - left)

    def read(self, top: int, bottom: int, left: int, right: int) -> Floats:
        """Read a rectangle that may reach beyond the grid."""
        cells = np.full((len(self.bands), bottom - top, right - left), np.nan, np.float32)
        rows = max(top, 0), min(bottom, self.grid.shape[0])
        columns = max(left, 0), min(right, self.grid.shape[1])
        inner = cells[:, rows[0] - top : rows[1] - top, columns[0] - left : columns[1] - left]
        for band, layer in zip(self.bands, inner, strict=True):
            layer[:] = band.read(Window.from_slices(rows, columns))
        return cells

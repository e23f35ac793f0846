"""A folder of rasters with any grids and projections: values at points, and patches around them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np

from lifeclef.common.arrays import Array, Bools, Floats, Ints, divide
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.media import composed
from lifeclef.common.tables import PathLike
from lifeclef.geo.coordinates import UNKNOWN_CRS, Positions
from lifeclef.geo.grids import Block, Stack
from lifeclef.geo.layers import Kind, Layer, find_layers, infer_kind

PATCH_SIZE = 64  # GeoLifeCLEF 2019
_MOST_CELLS_HELD = 100_000_000  # 400 MB; larger stacks are read by windows


class Rasters:
    """Layers by name: a file's stem, followed by `_1`, `_2`... if it has several bands.

    `kinds` states which are quantitative, ordinal or categorical; the others' is inferred. With
    `names`, only those layers are used.
    """

    def __init__(
        self,
        folder: PathLike,
        kinds: Mapping[str, Kind] | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self.folder = Path(folder).absolute()
        found = {composed(layer.name): layer for layer in find_layers(self.folder)}
        if lacking := [name for name in names or () if composed(name) not in found]:
            raise LifeclefError(f"{folder} lacks the model's layers {list_some(lacking)}.")
        self.names = tuple(names or (layer.name for layer in found.values()))
        self.layers = [replace(found[composed(name)], name=name) for name in self.names]
        self._stated = kinds or {}
        self._stacks = list(_stack(self.layers))

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {one.name: self._stated.get(one.name) or infer_kind(one) for one in self.layers}

    def values(self, positions: Positions) -> Floats:
        """Give (points, layers) values; NaN where there is none.

        Quantitative layers are interpolated between the four nearest cells that have data. The
        others give the value of the cell that holds the point.
        """
        values = np.full((len(positions), len(self.names)), np.nan, np.float32)
        is_smooth = np.array([kind == "quantitative" for kind in self.kinds.values()])
        for layers, block in self._blocks(positions, reach=1):
            found = block.cells[:, block.rows.astype(int), block.columns.astype(int)]
            if is_smooth[layers].any():
                found = np.where(is_smooth[layers, None], _interpolate(block), found)
            values[block.points, layers] = found.T
        return values

    def patches(
        self, positions: Positions, size: int = PATCH_SIZE, out: Floats | None = None
    ) -> Floats:
        """Give (points, layers, size, size) cells of each layer's own grid, never resampled.

        The point is in the cell `[size // 2, size // 2]`. Nodata and cells beyond a raster are NaN,
        as is the whole patch of a point that is off it. Filling one `out` again and again is faster
        than having a new array made for each batch.
        """
        shape = (len(positions), len(self.names), size, size)
        patches = np.empty(shape, np.float32) if out is None else out[: len(positions)]
        if patches.shape != shape or patches.dtype != np.float32 or not patches.flags.c_contiguous:
            raise LifeclefError(f"out must be a plain float32 array of at least the shape {shape}.")
        rows_of_patches = patches.view(f"V{size * patches.itemsize}")[..., 0]
        is_filled = np.zeros(shape[:2], dtype=bool)
        for layers, block in self._blocks(positions, reach=size // 2):
            tops, lefts = (np.array([block.rows, block.columns], int) - size // 2).tolist()
            windows, into = _windows(block.cells, size), rows_of_patches[:, layers]
            # A copy for each point and grid goes straight to its place; indexing all copies twice.
            for point, top, left in zip(block.points.tolist(), tops, lefts, strict=True):
                into[point] = windows[top, left]
            is_filled[block.points, layers] = True
        patches[np.nonzero(~is_filled)] = np.nan
        return patches

    def around(self, positions: Positions, name: str, offsets: Ints) -> Floats:
        """Give one layer's (points, offsets) cells, for offsets of (rows, columns)."""
        layer = self.names.index(name)
        cells = np.full((len(positions), len(offsets)), np.nan, np.float32)
        layers, stack = next(pair for pair in self._stacks if layer < pair[0].stop)
        for block in stack.blocks(positions, reach=int(np.abs(offsets).max())):
            width = block.cells.shape[2]
            centres = block.rows.astype(int) * width + block.columns.astype(int)
            places = centres[:, None] + offsets @ [width, 1]
            cells[block.points] = block.cells[layer - layers.start].take(places)
        return cells

    def covers(self, positions: Positions) -> Bools:
        """Mark the points that lie on any raster's grid."""
        inside: Bools = np.any([stack.grid.locate(positions)[2] for _, stack in self._stacks], 0)
        return inside

    def crs_covering(self, x: Floats, y: Floats) -> str:
        """Give the coordinate system of the raster on which most of the points lie."""
        grids = [stack.grid for _, stack in self._stacks]
        best = max(grids, key=lambda grid: grid.cells(x, y)[2].sum())
        if not best.cells(x, y)[2].any():
            raise LifeclefError(
                f"No point's x and y lie on a raster of {self.folder}. If they are in another "
                "coordinate system, name it with --crs."
            )
        return best.crs

    def _blocks(self, positions: Positions, reach: int) -> Iterator[tuple[slice, Block]]:
        for layers, stack in self._stacks:
            if (stack.grid.crs != UNKNOWN_CRS) != positions.on_globe:
                lacking = stack.bands[0].path if positions.on_globe else "The table"
                raise LifeclefError(
                    f"{lacking} names no coordinate system, so the points and the rasters cannot "
                    "be laid on each other. Give the rasters one in a GIS, and the table by --crs."
                )
            for block in stack.blocks(positions, reach):
                yield layers, block


def _windows(cells: Floats, size: int) -> Array:
    """View every patch as (top, left, layers, rows). A row is one item, copied in one move."""
    (layers, height, width), (layer, row, cell) = cells.shape, cells.strides
    shape = (height - size + 1, width - size + 1, layers, size)
    return np.ndarray(shape, f"V{size * cell}", cells.data, strides=(row, cell, layer, row))


def _stack(layers: Sequence[Layer]) -> Iterator[tuple[slice, Stack]]:
    """Join the layers that follow each other on one grid, and give their places."""
    start, room = 0, _MOST_CELLS_HELD
    for grid, on_grid in groupby(layers, key=lambda layer: layer.grid):
        bands = tuple(layer.band for layer in on_grid)
        cells = len(bands) * grid.shape[0] * grid.shape[1]
        yield slice(start, start + len(bands)), Stack(grid, bands, in_memory=cells <= room)
        start, room = start + len(bands), room - cells * (cells <= room)


def _interpolate(block: Block) -> Floats:
    """Give (layers, points) bilinear values, from those of the four cells that have data."""
    (tops, down), (lefts, right) = (np.divmod(a - 0.5, 1) for a in (block.rows, block.columns))
    sums, weights = np.zeros((2, len(block.cells), len(tops)))
    for row, row_share in enumerate((1 - down, down)):
        for column, share in enumerate((1 - right, right)):
            corner = block.cells[:, tops.astype(int) + row, lefts.astype(int) + column]
            sums += np.nan_to_num(corner) * (row_share * share)
            weights += np.isfinite(corner) * (row_share * share)
    return divide(sums, weights, np.nan)

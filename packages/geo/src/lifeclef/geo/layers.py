"""The layers in a folder of rasters, and what kind of values each holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pyproj
from rasterio.windows import Window

from lifeclef.common import media
from lifeclef.common.arrays import Floats
from lifeclef.common.errors import LifeclefError
from lifeclef.geo.coordinates import UNKNOWN_CRS, WGS84, could_be_degrees
from lifeclef.geo.grids import DRIVERS, Band, Grid, open_raster

Kind = Literal["quantitative", "ordinal", "categorical"]

_MOST_CLASSES = 255
# Adjacent cells differ by less than this share of what any two cells do, if values have an order.
# France's night lights give 0.35 and its land cover 0.72; classes numbered at random give 1.
_ORDERED = 0.5
_SAMPLE_SIDE, _SAMPLES_A_SIDE = 512, 4


@dataclass(frozen=True)
class Layer:
    name: str
    band: Band
    grid: Grid


def find_layers(folder: Path) -> list[Layer]:
    """List each band of each raster in or below a folder, or of one file, by name."""
    if not folder.exists():
        raise LifeclefError(f"{folder} does not exist.")
    files = [folder / name for name in media.list_files(folder)] if folder.is_dir() else [folder]
    layers: dict[str, Layer] = {}
    for path in (path for path in files if path.suffix.lower() in DRIVERS):
        for layer in _layers_of(path):
            if (twin := layers.setdefault(layer.name, layer)) is not layer:
                raise LifeclefError(
                    f"{twin.band.path} and {path} are both the layer {layer.name}. Rename one."
                )
    if not layers:
        raise LifeclefError(f"{folder} holds no raster ending in {', '.join(DRIVERS)}.")
    return [layers[name] for name in sorted(layers)]


def _layers_of(path: Path) -> Iterator[Layer]:
    with open_raster(path) as raster:
        if raster.transform.is_identity:
            raise LifeclefError(f"{path} is a picture that does not say where it lies.")
        if raster.crs:
            crs = pyproj.CRS(raster.crs.to_wkt())
            name = WGS84 if crs.equals(WGS84, ignore_axis_order=True) else crs.to_string()
        else:  # to within a cell, which often overhangs a pole
            corners = np.reshape(raster.bounds, (2, 2)).T + np.outer(raster.res, [1, -1])
            name = WGS84 if could_be_degrees(*corners).all() else UNKNOWN_CRS
        grid, count = Grid(name, raster.transform, raster.shape), raster.count
    for number in range(1, count + 1):
        yield Layer(path.stem + f"_{number}" * (count > 1), Band(path, number), grid)


def infer_kind(layer: Layer) -> Kind:
    """Few whole numbers are classes. They are ordinal if neighbours have neighbouring ones."""
    samples, classes = [], np.empty(0)
    for cells in _samples(layer):
        samples.append(cells)
        classes = np.union1d(classes, cells[np.isfinite(cells)])
        if len(classes) > _MOST_CLASSES or (classes % 1).any():
            return "quantitative"
    if len(classes) <= 2:
        return "categorical"
    ranks = [np.where(np.isnan(cells), np.nan, classes.searchsorted(cells)) for cells in samples]
    steps = np.abs(np.concatenate([np.diff(r, axis=a).ravel() for r in ranks for a in (0, 1)]))
    shares = sum(np.bincount(r[r >= 0].astype(int), minlength=len(classes)) for r in ranks)
    gaps = np.abs(np.subtract.outer(*[np.arange(len(classes))] * 2))
    by_chance = np.average(gaps, weights=np.outer(shares, shares) * (gaps > 0))
    steps = steps[steps > 0]
    return "ordinal" if len(steps) and steps.mean() < _ORDERED * by_chance else "categorical"


def _samples(layer: Layer) -> Iterator[Floats]:
    """Read windows that cover a small raster, and are spread over a large one."""

    def spans(size: int) -> list[tuple[int, int]]:
        starts = range(0, size, max(_SAMPLE_SIDE, -(-size // _SAMPLES_A_SIDE)))
        return [(start, min(start + _SAMPLE_SIDE, size)) for start in starts]

    for rows in spans(layer.grid.shape[0]):
        for columns in spans(layer.grid.shape[1]):
            yield layer.band.read(Window.from_slices(rows, columns))

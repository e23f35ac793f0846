"""The layers in a folder of rasters, and what kind of values each holds."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pyproj
from rasterio.windows import Window

from lifeclef.common import limits, media
from lifeclef.common.arrays import Floats
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.geo.coordinates import UNKNOWN_CRS, WGS84, could_be_degrees
from lifeclef.geo.grids import DRIVERS, Band, Grid, open_raster

log = logging.getLogger(__name__)

# "coded" is whole numbers that may be either classes or levels, and so are read both ways.
Kind = Literal["quantitative", "ordinal", "categorical", "coded"]

MOST_CLASSES = 40  # the commonest, of a variable's, get features of their own
_MOST_LEVELS = 255
_PATCHY = 0.9  # the share of adjacent cells that are equal, from which order may be an accident
_OTHER_FORMATS = (".nc", ".grd", ".vrt", ".jp2", ".hdf", ".h5", ".sdat", ".gpkg")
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
    if unread := [path.name for path in files if path.suffix.lower() in _OTHER_FORMATS]:
        log.warning("%s: not read, until converted to GeoTIFF: %s.", folder, list_some(unread))
    if not layers:
        raise LifeclefError(f"{folder} holds no raster ending in {', '.join(DRIVERS)}.")
    return [layers[name] for name in sorted(layers)]


def _layers_of(path: Path) -> Iterator[Layer]:
    with open_raster(path) as raster:
        limits.RASTER_BANDS.check(raster.count, path)
        limits.RASTER_BLOCK_CELLS.check(max(map(math.prod, raster.block_shapes), default=0), path)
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
    """Whole numbers are classes, unless neighbouring cells have neighbouring values."""
    samples = []
    for cells in _samples(layer):
        samples.append(cells)
        if (cells % 1 > 0).any():
            return "quantitative"
    known = np.concatenate([cells[np.isfinite(cells)] for cells in samples])
    classes, ranks = np.unique(known, return_inverse=True)
    if len(classes) <= 2:
        return "categorical"
    ranked = [np.where(np.isnan(cells), np.nan, classes.searchsorted(cells)) for cells in samples]
    steps = np.abs(np.concatenate([np.diff(r, axis=a).ravel() for r in ranked for a in (0, 1)]))
    equal = (steps == 0).sum() / max(1, (steps >= 0).sum())
    if len(classes) > _MOST_LEVELS and equal < 0.5:
        return "quantitative"
    by_chance = np.abs(ranks - np.random.default_rng(0).permutation(ranks))
    if equal < 1 and _mean_change(steps) < _ORDERED * _mean_change(by_chance):
        return "coded" if equal > _PATCHY else "ordinal"
    return "categorical" if len(classes) <= MOST_CLASSES else "coded"


def _mean_change(steps: Floats) -> float:
    return float(np.nansum(steps) / max(1, (steps > 0).sum()))


def _samples(layer: Layer) -> Iterator[Floats]:
    """Read windows that cover a small raster, and are spread over a large one."""

    def spans(size: int) -> list[tuple[int, int]]:
        starts = range(0, size, max(_SAMPLE_SIDE, -(-size // _SAMPLES_A_SIDE)))
        return [(start, min(start + _SAMPLE_SIDE, size)) for start in starts]

    for rows in spans(layer.grid.shape[0]):
        for columns in spans(layer.grid.shape[1]):
            yield layer.band.read(Window.from_slices(rows, columns))

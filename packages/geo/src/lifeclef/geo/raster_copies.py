"""A model's own copy of its rasters, so that it works offline and after being moved."""

from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

from lifeclef.common.arrays import Floats
from lifeclef.common.errors import LifeclefError
from lifeclef.geo.coordinates import Positions
from lifeclef.geo.grids import Grid
from lifeclef.geo.layers import Layer
from lifeclef.geo.rasters import PATCH_SIZE, Rasters
from lifeclef.learn.model_folder import own_files

COPIES = "rasters"  # in a model folder
_MOST_CELLS_WHOLE = 4_000_000
_MARGIN = 0.25  # of the occurrences' extent, kept on each side of a larger raster
_BLOCK = 256


def refuse_overlap(rasters: Rasters, model: Path) -> None:
    """Fail if the model's copies would replace the user's rasters, or lie among them."""
    copies, own = (model / COPIES).resolve(), {path.resolve() for path in own_files(model)}
    sources = {layer.band.path.resolve() for layer in rasters.layers} - own
    if model.resolve().is_relative_to(rasters.folder.resolve()) or any(
        path.is_relative_to(copies) for path in sources
    ):
        raise LifeclefError(
            f"The model would keep its own rasters in {model / COPIES}, among those of "
            f"{rasters.folder}. Write it to another folder."
        )


def copy_rasters(rasters: Rasters, around: Positions, folder: Path) -> None:
    """Write each layer, without loss, as a GeoTIFF. A large one is cut down to the region."""
    folder.mkdir()
    for layer in rasters.layers:
        _copy(layer, _region(layer.grid, around), folder / f"{layer.name}.tif")


def _region(grid: Grid, around: Positions) -> Window:
    rows, columns, inside = grid.locate(around)
    if grid.shape[0] * grid.shape[1] <= _MOST_CELLS_WHOLE or not inside.any():
        return Window(0, 0, *grid.shape[::-1])

    def span(cells: Floats, size: int) -> tuple[int, int]:
        margin = PATCH_SIZE + _MARGIN * np.ptp(cells)
        return max(0, int(cells.min() - margin)), min(size, int(cells.max() + margin))

    return Window.from_slices(
        span(rows[inside], grid.shape[0]), span(columns[inside], grid.shape[1])
    )


def _copy(layer: Layer, region: Window, path: Path) -> None:
    transform = rasterio.windows.transform(region, layer.grid.transform)
    grid = Grid(layer.grid.crs, transform, (region.height, region.width))
    with create_geotiff(path, grid) as copy:
        for top in range(0, region.height, _BLOCK):
            strip = Window(0, top, region.width, min(_BLOCK, region.height - top))
            source = Window(region.col_off, region.row_off + top, strip.width, strip.height)
            copy.write(layer.band.read(source), 1, window=strip)


def create_geotiff(path: Path, grid: Grid) -> "rasterio.io.DatasetWriter":
    """Open a compressed GeoTIFF of one band, whose nodata is NaN."""
    return rasterio.open(
        path.absolute(),
        "w",
        driver="GTiff",
        height=grid.shape[0],
        width=grid.shape[1],
        count=1,
        dtype="float32",
        nodata=np.nan,
        crs=grid.crs or None,
        transform=grid.transform,
        compress="deflate",
        tiled=True,
        blockxsize=_BLOCK,
        blockysize=_BLOCK,
        bigtiff="if_safer",
    )

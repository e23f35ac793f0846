"""One species' suitability over the model's region, as a GeoTIFF and a picture."""

from pathlib import Path

import numpy as np
from rasterio.transform import array_bounds, from_origin

from lifeclef.common.arrays import Floats
from lifeclef.common.blocks import KM_A_DEGREE
from lifeclef.common.errors import LifeclefError
from lifeclef.common.outputs import refuse_existing, staged_file
from lifeclef.common.tables import PathLike
from lifeclef.geo.coordinates import UNKNOWN_CRS, WGS84, Positions
from lifeclef.geo.grids import Grid
from lifeclef.geo.model import GeoModel
from lifeclef.geo.points import Points
from lifeclef.geo.prediction import Asking
from lifeclef.geo.raster_copies import create_geotiff
from lifeclef.learn.places import Day, read_day

_CELLS_A_SIDE = 300
_MOST_CELLS = 25_000_000


def write_map(
    model: GeoModel,
    species: str,
    out: PathLike,
    *,
    cell_km: float | None = None,
    date: Day | None = None,
    rasters: PathLike | None = None,
    workers: int | None = None,
    overwrite: bool = False,
) -> tuple[Path, Path]:
    """Write a GeoTIFF and a PNG of one stem, and give their paths.

    A cell is the chance that a visit to its centre records the species. Cells far from any
    training site, or where the rasters have no value, are nodata.
    """
    raster = Path(out)
    if raster.suffix.lower() not in (".tif", ".tiff"):
        raster = Path(str(raster).removesuffix(".png") + ".tif")
    picture = raster.with_suffix(".png")
    for path in raster, picture:
        refuse_existing(path, overwrite)
    model = model.with_rasters(rasters)
    column = model.find_species(species)
    day = np.datetime64("NaT" if date is None else read_day(date), "D")
    margin = max(2 * model.summary.block_km, model.describer.radius_km / 8)
    grid = _grid(model.describer.known_positions, margin, cell_km)
    cells = _suitability(model, column, grid, margin, day, workers)
    with staged_file(raster, overwrite) as tiff, staged_file(picture, overwrite) as png:
        with create_geotiff(tiff, grid) as file:
            file.write(cells, 1)
            file.set_band_description(1, model.species[column])
        _draw(cells, grid, model.species[column] + ("" if date is None else f", {day}"), png)
    return raster, picture


def _grid(known: Positions, margin_km: float, cell_km: float | None) -> Grid:
    east, north = known.pair
    units = np.array([1000.0, 1000.0])  # of each axis, in a kilometre
    if known.on_globe:
        east = min(east, east % 360, key=np.ptp)  # a region may lie across the date line
        units = 1 / KM_A_DEGREE / np.array([np.cos(np.radians(np.median(north))), 1])
    sides_km = np.array([np.ptp(east), np.ptp(north)]) / units + 2 * margin_km
    cell_km = sides_km.max() / _CELLS_A_SIDE if cell_km is None else cell_km
    if not cell_km > 0 or np.prod(sides_km / cell_km) > _MOST_CELLS:
        least = np.sqrt(np.prod(sides_km) / _MOST_CELLS)
        raise LifeclefError(f"A map has at most {_MOST_CELLS:,} cells: here, of {least:.2g} km.")
    corner = east.min() - margin_km * units[0], north.max() + margin_km * units[1]
    columns, rows = np.ceil(sides_km / cell_km).astype(int).tolist()
    crs = WGS84 if known.on_globe else UNKNOWN_CRS
    return Grid(crs, from_origin(*corner, *cell_km * units), (rows, columns))


def _suitability(
    model: GeoModel, column: int, grid: Grid, margin: float, day: np.datetime64, workers: int | None
) -> Floats:
    rows, columns = np.indices(grid.shape, np.float32).reshape(2, -1) + 0.5
    centres = grid.positions(rows.astype(float), columns.astype(float))
    near = np.flatnonzero(model.describer.kilometres_away(centres, margin) <= margin)
    cells = np.full(len(centres), np.nan, np.float32)
    asking = Asking(model, workers=workers)
    for batch, sites in asking.batches(Points.at(centres[near], np.full(len(near), day))):
        if (is_land := ~sites.is_bare | (sites.rasters is None)).any():
            cells[near[batch][is_land]] = asking.rates(sites[is_land])[:, column]
    return cells.reshape(grid.shape)


def _draw(cells: Floats, grid: Grid, title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    west, south, east, north = array_bounds(*grid.shape, grid.transform)
    figure = Figure(figsize=(8, 7), layout="compressed")
    axes = figure.subplots()
    aspect = grid.transform.a / -grid.transform.e
    image = axes.imshow(cells, extent=(west, east, south, north), aspect=aspect, vmin=0)
    axes.set_title(title, parse_math=False)
    axes.set_xlabel("longitude" if grid.crs else "x")
    axes.set_ylabel("latitude" if grid.crs else "y")
    figure.colorbar(image, label="chance that a visit records it")
    figure.savefig(path, format="png", dpi=130, bbox_inches="tight")

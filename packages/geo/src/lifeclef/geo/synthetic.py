"""A synthetic country, for the demo and the tests: three rasters, and species that follow them."""

from pathlib import Path

import numpy as np
import pandas as pd
from rasterio.transform import from_origin
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from lifeclef.common.arrays import Floats
from lifeclef.common.csv_writing import write_csv
from lifeclef.geo.coordinates import WGS84, Positions
from lifeclef.geo.grids import Grid
from lifeclef.geo.raster_copies import create_geotiff
from lifeclef.geo.rasters import Rasters

WEST, SOUTH, SIDE = 2.0, 44.0, 3.0  # degrees
FOREST, MEADOW, MARSH = 31, 12, 41
_GRID = Grid(WGS84, from_origin(WEST, SOUTH + SIDE, 0.05, 0.05), (60, 60))
_COVER_GRID = Grid("EPSG:3035", from_origin(3_660_000, 2_700_000, 3000, 3000), (130, 100))
_WARMTHS = {"Frigida": -1.2, "Media": 0.0, "Calida": 1.2}
_HABITATS = {"sylvatica": FOREST, "pratensis": MEADOW, "palustris": MARSH}


def write_country(folder: Path, sites: int = 400, seed: int = 0) -> None:
    """Write `occurrences.csv` and `rasters/`. A species' genus is its climate, its epithet its
    habitat; `Vernalis ubiqua` is found anywhere, in spring.
    """
    random = np.random.default_rng(seed)
    (folder / "rasters").mkdir(parents=True)

    def smooth(grid: Grid, width: float) -> Floats:
        field = gaussian_filter(random.normal(size=grid.shape), width)
        return np.asarray(field / field.std())

    hills = smooth(_GRID, 4)
    habitats = np.argmax([smooth(_COVER_GRID, 2) for _ in _HABITATS], axis=0)
    for name, grid, cells in (
        ("elevation", _GRID, 900 + 250 * hills),
        ("temperature", _GRID, 11 - 1.5 * hills + np.linspace(-3, 3, len(hills))[:, None]),
        ("landcover", _COVER_GRID, np.array(list(_HABITATS.values()))[habitats]),
    ):
        with create_geotiff(folder / "rasters" / f"{name}.tif", grid) as raster:
            raster.write(cells.astype(np.float32), 1)
    east, north = (random.uniform(low, low + SIDE, sites).round(5) for low in (WEST, SOUTH))
    rasters = Rasters(folder / "rasters", names=["landcover", "temperature"])
    cover, temperature = rasters.values(Positions(east, north)).T
    warmth, days = (
        (temperature - temperature.mean()) / temperature.std(),
        random.integers(365, size=sites),
    )
    chances = {
        f"{genus} {epithet}": expit(3 * (cover == habitat) - 1 - 2 * (warmth - best) ** 2)
        for genus, best in _WARMTHS.items()
        for epithet, habitat in _HABITATS.items()
    }
    chances["Vernalis ubiqua"] = np.where(np.abs(days - 110) < 45, 0.9, 0.02)
    site, species = np.nonzero(
        random.random((sites, len(chances))) < np.transpose([*chances.values()])
    )
    table = {
        "id": np.arange(1, len(site) + 1),
        "species": np.array(list(chances))[species],
        "latitude": north[site],
        "longitude": east[site],
        "date": np.datetime_as_string(np.datetime64("2024-01-01") + days[site].astype("m8[D]")),
    }
    write_csv(pd.DataFrame(table), folder / "occurrences.csv")

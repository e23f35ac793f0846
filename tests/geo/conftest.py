import numpy as np
import pandas as pd
import pytest
import rasterio
from rasterio.transform import Affine

from lifeclef import geo
from lifeclef.geo.synthetic import write_country


@pytest.fixture(scope="session")
def country(tmp_path_factory):
    """Synthetic occurrences and rasters. Tests must not change them."""
    folder = tmp_path_factory.mktemp("country")
    write_country(folder)
    return folder


@pytest.fixture(scope="session")
def occurrences(country):
    return pd.read_csv(country / "occurrences.csv")


@pytest.fixture(scope="session")
def geo_model(country, tmp_path_factory):
    folder = tmp_path_factory.mktemp("geo") / "model"
    geo.train(country / "occurrences.csv", folder, rasters=country / "rasters", method="maxent")
    return folder


@pytest.fixture
def raster(tmp_path):
    """Write a GeoTIFF into the test's `rasters`, and give that folder."""

    def write(name, cells, crs="EPSG:4326", corner=(0, 50), cell=1.0, **profile):
        bands = np.reshape(cells, (-1, *np.shape(cells)[-2:]))
        path = tmp_path / "rasters" / f"{name}.tif"
        path.parent.mkdir(parents=True, exist_ok=True)
        profile |= dict(zip(("count", "height", "width"), bands.shape, strict=True))
        transform = Affine(cell, 0, corner[0], 0, -cell, corner[1])
        with rasterio.open(
            path, "w", "GTiff", crs=crs, transform=transform, dtype=bands.dtype, **profile
        ) as file:
            file.write(bands)
        return tmp_path / "rasters"

    return write

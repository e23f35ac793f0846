import numpy as np
import pyproj
import pytest
import rasterio
from rasterio.windows import Window
from scipy.interpolate import RegularGridInterpolator
from scipy.ndimage import gaussian_filter

from lifeclef import geo
from lifeclef.common.errors import LifeclefError
from lifeclef.geo import grids, raster_copies, rasters

RANDOM = np.random.default_rng(0)
POINTS = geo.Positions(RANDOM.uniform(-1, 9, 80), RANDOM.uniform(43, 51, 80))


def at(east, north):
    return geo.Positions(np.atleast_1d(east).astype(float), np.atleast_1d(north).astype(float))


@pytest.fixture
def mixed(raster):
    """Grids, projections, types and nodata that all differ."""
    random = np.random.default_rng(1)
    raster("climate", random.normal(size=(2, 60, 80)).astype("float32"), cell=0.1, nodata=-9999)
    classes = random.choice([0, 11, 42, 731], (90, 70)).astype("uint16")
    return raster("soil/cover", classes, "EPSG:3035", (3_500_000, 3_000_000), 7000, nodata=0)


def read_by_rasterio(path, size):
    with rasterio.open(path) as file:
        to_grid = pyproj.Transformer.from_crs(4326, file.crs, always_xy=True)
        for x, y in zip(*to_grid.transform(*POINTS.pair), strict=True):
            row, column = file.index(x, y)
            window = Window(column - size // 2, row - size // 2, size, size)
            cells = file.read(window=window, boundless=True, masked=True).astype(float)
            is_on = 0 <= row < file.height and 0 <= column < file.width
            yield cells.filled(np.nan) + (0 if is_on else np.nan)


@pytest.mark.parametrize("fits_in_memory", [True, False])
@pytest.mark.parametrize("size", [5, 64])
def test_patches_are_rasterios_windows(mixed, monkeypatch, fits_in_memory, size):
    if not fits_in_memory:
        monkeypatch.setattr(rasters, "_MOST_CELLS_HELD", 0)
        monkeypatch.setattr(grids, "_TILE", 32)
    layers = geo.Rasters(mixed)
    files = mixed / "climate.tif", mixed / "soil/cover.tif"
    expected = np.concatenate([list(read_by_rasterio(path, size)) for path in files], axis=1)
    assert layers.names == ("climate_1", "climate_2", "cover")
    np.testing.assert_array_equal(layers.patches(POINTS, size), expected)


def test_classes_are_never_interpolated(mixed):
    expected = np.ravel(list(read_by_rasterio(mixed / "soil/cover.tif", 1)))
    np.testing.assert_array_equal(geo.Rasters(mixed).values(POINTS)[:, 2], expected)


def test_quantities_are_interpolated_between_cell_centres(raster):
    cells = RANDOM.normal(size=(10, 12))
    oracle = RegularGridInterpolator((51.5 - np.arange(10), np.arange(12) - 1.5), cells)
    values = geo.Rasters(raster("heat", cells, corner=(-2, 52))).values(POINTS)
    assert values[:, 0] == pytest.approx(oracle(POINTS.pair[::-1]), abs=1e-6)


@pytest.mark.parametrize(("gap", "nodata"), [(-9999, -9999), (np.nan, None), (-3.4e38, None)])
def test_nodata_is_no_value(raster, gap, nodata):
    folder = raster("heat", np.array([[1.5, gap, gap]], "float32"), nodata=nodata)
    values = geo.Rasters(folder).values(at([0.9, 2.5, 7], [49.5] * 3))
    np.testing.assert_array_equal(values[:, 0], [1.5, np.nan, np.nan])


def test_a_grid_from_0_to_360_holds_western_longitudes(raster):
    folder = raster("heat", np.arange(36.0)[None] + 0.5, cell=10)
    assert geo.Rasters(folder).values(at(-15, 45))[0, 0] == 34.5


def test_kinds_are_inferred_unless_stated(raster):
    field = gaussian_filter(RANDOM.normal(size=(50, 50)), 3)
    levels = np.digitize(field, np.quantile(field, np.linspace(0.1, 0.9, 9))).astype("uint8")
    raster("heat", field), raster("light", levels)
    folder = raster("cover", np.array([3, 8, 0, 6, 1, 9, 4, 7, 2, 5], "uint8")[levels])
    kinds = {"cover": "categorical", "heat": "quantitative", "light": "ordinal"}
    assert geo.Rasters(folder).kinds == kinds
    assert geo.Rasters(folder, {"light": "categorical"}).kinds["light"] == "categorical"


def test_whole_numbers_that_may_be_classes_are_read_both_ways(raster):
    raster("soils", np.kron(RANDOM.permutation(400).reshape(20, 20), np.ones((4, 4), "uint16")))
    raster("regions", np.kron(np.arange(30)[:, None], np.ones((10, 50))).astype("uint8"))
    folder = raster("percent", RANDOM.integers(101, size=(50, 50), dtype="uint8"))
    assert set(geo.Rasters(folder).kinds.values()) == {"coded"}
    heights = gaussian_filter(RANDOM.normal(size=(50, 50)), 3) * 5000
    assert geo.Rasters(raster("z", heights.astype("int16"))).kinds["z"] == "quantitative"


def test_a_large_rasters_copy_is_cut_to_the_region_and_keeps_its_values(
    raster, tmp_path, monkeypatch
):
    monkeypatch.setattr(raster_copies, "_MOST_CELLS_WHOLE", 1000)
    whole = geo.Rasters(raster("heat", RANDOM.normal(size=(700, 900)), corner=(-30, 70), cell=0.1))
    raster_copies.copy_rasters(whole, POINTS, tmp_path / "copy")
    copy = geo.Rasters(tmp_path / "copy")
    assert max(copy.layers[0].grid.shape) < 300
    np.testing.assert_array_equal(copy.patches(POINTS), whole.patches(POINTS))


def test_a_file_that_names_other_files_is_no_geotiff(write):
    text = '<VRTDataset rasterXSize="1" rasterYSize="1"><VRTRasterBand band="1"/></VRTDataset>'
    with pytest.raises(LifeclefError, match="cannot be read as a raster"):
        geo.Rasters(write("rasters/heat.tif", text).parent)


def test_frances_layers_are_of_the_kinds_that_their_makers_state(real_data):
    kinds = geo.Rasters(real_data / "geo/france/rasters").kinds
    classes = {name: kind for name, kind in kinds.items() if kind != "quantitative"}
    assert classes == {
        "built": "categorical",
        "landcover": "categorical",
        "night_lights": "ordinal",
    }

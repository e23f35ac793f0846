"""Patches the way of GeoLifeCLEF's extractor: each raster in memory, sliced point by point."""

from pathlib import Path

import numpy as np
import pyproj
import rasterio


class SlicedPatches:
    def __init__(self, folder: Path, size: int = 64) -> None:
        self.size, self.rasters = size, []
        for path in sorted(folder.glob("*.tif")):
            with rasterio.open(path) as file:
                cells = file.read(1, masked=True).astype(np.float32).filled(np.nan)
                padded = np.pad(cells, size // 2, constant_values=np.nan)
                self.rasters.append((padded, file.crs.to_string(), file.transform))
        self.projections = {
            crs: pyproj.Transformer.from_crs(4326, crs, always_xy=True)
            for _, crs, _ in self.rasters
        }

    def __call__(
        self, longitudes: np.ndarray, latitudes: np.ndarray, out: np.ndarray
    ) -> np.ndarray:
        """To be fair to it, it projects a batch at once, and fills an array that it is given."""
        projected = {
            crs: np.transpose(projection.transform(longitudes, latitudes)).tolist()
            for crs, projection in self.projections.items()
        }
        for point in range(len(longitudes)):
            slices = []
            for cells, crs, grid in self.rasters:
                x, y = projected[crs][point]
                row, column = int((y - grid.f) / grid.e), int((x - grid.c) / grid.a)
                slices.append(cells[row : row + self.size, column : column + self.size])
            np.stack(slices, out=out[point])
        return out[: len(longitudes)]

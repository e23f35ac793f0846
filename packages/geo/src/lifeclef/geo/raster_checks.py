"""Making sure that a model's rasters lead GDAL and PROJ to no other file."""

import re
from collections.abc import Collection
from pathlib import Path

from lifeclef.common.errors import LifeclefError
from lifeclef.common.media import is_data
from lifeclef.geo.grids import open_raster
from lifeclef.geo.raster_copies import COPIES
from lifeclef.learn.model_folder import UnusableModelError, part_path, printable

# Notes, a GIS's statistics and styles, and the marks of Windows and the Finder.
_HARMLESS = re.compile(r"(?i)(\.(aux\.xml|qml|qmd|txt|md)|Zone\.Identifier|^Icon\r)\Z")
# A coordinate system may name a file of shifts. A bare name is one of PROJ's own.
_NAMES_A_PATH = re.compile(r'(?i)((grids|init|file)\s*=\s*("[^"]*|\S*)|file\s*[\[(][^\]]*)[/\\]')


def check_copies(model: Path, parts: Collection[str]) -> None:
    """Fail unless the rasters are the card's GeoTIFFs: GDAL also opens whatever lies beside one."""
    folder = model / COPIES
    if folder.is_symlink():
        raise LifeclefError(f"{COPIES} is a link")
    paths = sorted(p for p in folder.iterdir() if is_data(p.name)) if folder.is_dir() else []
    listed = {part_path(model, name) for name in parts}
    own = [path for path in paths if path.suffix == ".tif" and path in listed]
    for path in paths:
        if (
            path.is_symlink()
            or not path.is_file()
            or not (path in own or _HARMLESS.search(path.name))
        ):
            raise UnusableModelError(
                f"In the model {model}, {COPIES}/{printable(path.name)} is not one of its "
                "GeoTIFFs, and could lead to other files: move it out."
            )
    for path in own:
        with open_raster(path) as raster:
            if raster.tags(ns="OVERVIEWS"):
                raise LifeclefError(f"{path.name} names another file")
            check_system(raster.crs.to_wkt() if raster.crs else "")


def check_system(crs: str) -> None:
    if _NAMES_A_PATH.search(crs):
        raise LifeclefError("its coordinate system names another file")

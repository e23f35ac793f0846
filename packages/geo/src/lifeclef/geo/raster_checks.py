"""Making sure that a model's rasters lead GDAL and PROJ to no other file."""

import re
from collections.abc import Collection
from pathlib import Path

from lifeclef.common.errors import LifeclefError
from lifeclef.geo.grids import open_raster
from lifeclef.geo.raster_copies import COPIES

_STATISTICS = ".aux.xml"  # a GIS leaves these beside any raster that it shows
_CLUTTER = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini")
# A coordinate system may name a file of shifts. A bare name is one of PROJ's own.
_NAMES_A_PATH = re.compile(r'(?i)((grids|init|file)\s*=\s*("[^"]*|\S*)|file\s*[\[(][^\]]*)[/\\]')


def check_copies(model: Path, parts: Collection[str]) -> None:
    """Fail unless the rasters are the card's GeoTIFFs: GDAL also opens whatever lies beside one."""
    folder = model / COPIES
    if folder.is_symlink():
        raise LifeclefError(f"{COPIES} is a link")
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    paths = [path for path in paths if not _CLUTTER.fullmatch(path.name)]
    own = [path for path in paths if path.suffix == ".tif" and f"{COPIES}/{path.name}" in parts]
    for path in paths:
        is_own = path.with_name(path.name.removesuffix(_STATISTICS)) in own
        if not is_own or path.is_symlink() or not path.is_file():
            raise LifeclefError(f"{COPIES}/{path.name} is not one of its GeoTIFFs")
    for path in own:
        with open_raster(path) as raster:
            if raster.tags(ns="OVERVIEWS"):
                raise LifeclefError(f"{path.name} names another file")
            check_system(raster.crs.to_wkt() if raster.crs else "")


def check_system(crs: str) -> None:
    if _NAMES_A_PATH.search(crs):
        raise LifeclefError("its coordinate system names another file")

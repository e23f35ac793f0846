"""A polygon with a buffer: the paper's filter on the territory."""

from pathlib import Path

import numpy as np
import shapely

from lifeclef.common import limits
from lifeclef.common.arrays import Bools, Floats
from lifeclef.common.documents import read_json, read_text
from lifeclef.common.errors import LifeclefError
from lifeclef.common.tables import PathLike
from lifeclef.geo.coordinates import WGS84, Positions, could_be_degrees, transform

PAPER_BUFFER_METRES = 30.0
_EDGE_DEGREES = 0.02  # a straight edge bends when it is projected


def is_within(positions: Positions, polygon: PathLike, buffer: float) -> Bools:
    """Mark the points inside a GeoJSON or WKT polygon, or within `buffer` metres of it."""
    region = _read_region(Path(polygon))
    if positions.on_globe and not could_be_degrees(*np.reshape(region.bounds, (2, 2)).T).all():
        raise LifeclefError(f"{polygon} is not in degrees. Save it in WGS 84 (EPSG:4326).")
    shapely.prepare(region)
    inside: Bools = shapely.intersects_xy(region, *positions.pair)
    outside = positions[~inside].pair
    if positions.on_globe:
        centre = region.centroid
        local = f"+proj=aeqd +lon_0={centre.x} +lat_0={centre.y} +datum=WGS84"

        def project(corners: Floats) -> Floats:
            return np.column_stack(transform(corners[:, 0], corners[:, 1], WGS84, local))

        region = shapely.transform(shapely.segmentize(region, _EDGE_DEGREES), project)
        outside = transform(*outside, WGS84, local)
        shapely.prepare(region)
    inside[~inside] = shapely.dwithin(region, shapely.points(*outside), buffer)
    return inside


def _read_region(path: Path) -> "shapely.Geometry":
    text = read_text(path, limits.JSON_BYTES).strip()
    # GEOS would crash on deep nesting.
    if text.startswith("{"):
        read_json(path)
    else:
        limits.DEPTH.check(text.upper().count("COLLECTION"), path)
    try:
        shapes = shapely.from_geojson(text) if text.startswith("{") else shapely.from_wkt(text)
    except shapely.errors.ShapelyError as error:
        raise LifeclefError(f"{path} is neither GeoJSON nor WKT: {error}") from error
    region = shapely.union_all(shapely.make_valid(shapely.get_parts(shapes)))
    if not region.area:
        raise LifeclefError(f"{path} holds no polygon.")
    return region

"""Checking the points that a model is asked about, and saying what it lacks for them."""

import logging

import numpy as np
import pandas as pd

from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.tables import Source
from lifeclef.geo.features import Describer
from lifeclef.geo.occurrences import visit_keys
from lifeclef.geo.points import SWAPPED, Points, position_faults, read_points
from lifeclef.geo.variables import find_column
from lifeclef.learn.skipped import Skipped

log = logging.getLogger(__name__)

_LEAST_REACH_KM = 50.0


def reach_km(describer: Describer) -> float:
    """Give the distance from a training site up to which a model is taken to know the land."""
    return max(_LEAST_REACH_KM, describer.radius_km / 2)


def read_queries(
    source: Source, describer: Describer, crs: str | None
) -> tuple[Points, list[Skipped]]:
    """Give the points that can be answered, each once, and the others."""
    layout = describer.layout
    columns = [variable.name for variable in layout.variables if variable.is_column]
    points = read_points(
        source, crs=crs or layout.crs, rasters=describer.rasters, covariates=columns
    )
    if points.positions.on_globe != layout.on_globe:
        raise LifeclefError(
            f"{points.table.source} has x and y in an unknown coordinate system. Pass --crs."
            if layout.on_globe
            else "The model was trained on x and y in an unknown coordinate system, so "
            f"{points.table.source} must have the same. Or train it again with --crs."
        )
    _require_columns(points, columns, has_rasters=describer.rasters is not None)
    points, skipped = _without_repeats(points), []
    is_usable = np.ones(len(points), dtype=bool)
    for reason, marked in position_faults(points).items():
        if len(ids := points.rows["id"][marked]):
            log.warning("Skipped %s (%s): %s.", counted(len(ids), "point"), reason, list_some(ids))
            skipped += [Skipped(query, reason) for query in ids]
            is_usable &= ~marked
    if not is_usable.any():
        raise LifeclefError(f"{points.table.source} has no point with a position that can be used.")
    points = points[is_usable]
    _report_far(points, describer)
    return points, skipped


def _require_columns(points: Points, wanted: list[str], has_rasters: bool) -> None:
    """A table with no covariate asks for an answer by position. One with some has lost the rest."""
    lacking = [name for name in wanted if not find_column(points, name)]
    if 0 < len(lacking) < len(wanted):
        raise LifeclefError(
            f"{points.table.source} lacks the covariates {list_some(lacking, 12)}. Add them, or "
            "train the model with other --covariates."
        )
    if lacking and has_rasters:
        log.warning("With no %s, those of the nearest training sites are used.", list_some(lacking))


def _without_repeats(points: Points) -> Points:
    """A survey's rows share its id, and get one answer."""
    ids = points.rows["id"]
    points.table.refuse(ids == "", "id", "but every point needs one.")
    if ids.is_unique:
        return points
    points = points[~visit_keys(points).assign(id=pd.factorize(ids)[0]).duplicated().to_numpy()]
    problem = "as on an earlier row with another position or date."
    points.table.refuse(points.rows["id"].duplicated(), "id", problem)
    return points


def _report_far(points: Points, describer: Describer) -> None:
    reach = reach_km(describer)
    far = points[describer.kilometres_away(points.positions, reach) > reach]
    is_swapped = describer.kilometres_away(far.positions.swapped(), reach) <= reach
    if is_swapped.sum() > len(points) / 2:
        raise LifeclefError(
            f"The points of {points.table.source} lie far from the model's sites, and among them "
            "if latitude and longitude are swapped. Swap the two columns' names."
        )
    for rows, doubt in (is_swapped, f" They may have {SWAPPED}."), (~is_swapped, ""):
        if len(ids := far.rows["id"][rows]):
            log.warning(
                "Over %.0f km from any training site, and so guessed at: %s (%s).%s",
                *(reach, counted(len(ids), "point"), list_some(ids), doubt),
            )


def report_bare(points: Points, noun: str) -> None:
    if len(points):
        log.warning(
            "No raster or covariate has a value at %s (%s). The nearest training sites' are used.",
            *(counted(len(points), noun), list_some(points.rows["id"])),
        )

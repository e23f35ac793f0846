"""Occurrences, prepared as for GeoLifeCLEF 2019. Each step says what it removed."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Bools
from lifeclef.common.columns import RECORDS, find_columns
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.names import usual_spellings
from lifeclef.common.outputs import refuse_existing
from lifeclef.common.records import full_names
from lifeclef.common.tables import (
    Data,
    PathLike,
    Table,
    as_sources,
    named_species,
    without_no_values,
)
from lifeclef.common.taxa import SpeciesList, Synonyms, Taxa, read_species_list, read_synonyms
from lifeclef.geo.coordinates import Positions
from lifeclef.geo.faults import marked_rows, mirrored_rows
from lifeclef.geo.points import Points, position_faults, read_points
from lifeclef.geo.region import PAPER_BUFFER_METRES, is_within

if TYPE_CHECKING:
    from lifeclef.geo.rasters import Rasters

log = logging.getLogger(__name__)

Step = Callable[[Points], Mapping[str, Bools]]  # for each reason, the rows to remove


@dataclass(frozen=True)
class Occurrences:
    """The presences that were kept, each with a `species`, and the rows that were not."""

    points: Points
    removed: pd.DataFrame  # file, row, id, reason

    @property
    def species(self) -> "pd.Series[str]":
        return self.points.rows["species"]

    def write(self, out: PathLike, *, overwrite: bool = False) -> None:
        """Write the kept rows, and beside them a list of the others."""
        path = Path(out)
        listed = path.with_name(f"{path.stem}.removed.csv")
        refuse_existing(listed, overwrite)
        write_csv(as_table(self.points), path, overwrite)
        write_csv(self.removed, listed, overwrite)


def prepare(
    data: Data,
    *,
    min_confidence: float | None = None,
    max_uncertainty: float | None = None,
    reference: SpeciesList | None = None,
    names: Synonyms | None = None,
    within: PathLike | None = None,
    buffer: float = PAPER_BUFFER_METRES,
    crs: str | None = None,
    rasters: "Rasters | None" = None,
    covariates: Sequence[str] = (),
) -> Occurrences:
    """Read tables or downloads, and remove absences, bad positions and duplicates.

    The other filters are optional: the identification's confidence, the position's uncertainty in
    metres, a `reference` list of species (with `names` for synonyms), and a polygon. Of a
    download's hundreds of columns, only the usual ones and the `covariates` are kept.
    """
    steps: list[Step] = [
        partial(marked_rows, covariates=covariates),
        position_faults,
        partial(mirrored_rows, rasters=rasters),
    ]
    if min_confidence is not None:
        steps.append(partial(_beyond, "confidence", "below", min_confidence))
    if max_uncertainty is not None:
        steps.append(partial(_beyond, "uncertainty", "above", max_uncertainty))
    if within is not None:
        steps.append(lambda p: {"outside the polygon": ~is_within(p.positions, within, buffer)})
    removed: list[pd.DataFrame] = []
    parts = []
    for source in as_sources(data):
        required = [("species", "class_id")]
        points = read_points(source, required, crs=crs, rasters=rasters, covariates=covariates)
        parts.append(_apply(steps, _with_species(points), removed))
    points, listed = _renamed(_joined(parts), read_species_list(reference), read_synonyms(names))
    points = _apply([lambda _: {"not in the reference list": ~listed}, _repeats], points, removed)
    return Occurrences(points, pd.concat(removed, ignore_index=True))


def _with_species(points: Points) -> Points:
    rows = points.rows
    species = rows.get("species", rows.get("class_id"))
    assert species is not None
    if found := find_columns(rows.columns.tolist(), {"genus": RECORDS["genus"]}):
        genera = rows.iloc[:, found["genus"][0]]
        species = full_names(pd.DataFrame({"genus": genera, "species": species}))
    if "class_id" in rows:
        rows = rows.assign(class_id=_whole(without_no_values(rows["class_id"])))
        species = species.mask(species == "", rows["class_id"])
    rows = rows.assign(species=_whole(named_species(points.rows.assign(species=species))))
    return replace(points, table=Table(rows, points.table.source))


def _whole(ids: "pd.Series[str]") -> "pd.Series[str]":
    return ids.str.replace(r"^(\d+)\.0+$", r"\1", regex=True)


def _apply(steps: Sequence[Step], points: Points, removed: list[pd.DataFrame]) -> Points:
    source = points.table.source
    for step in steps:
        is_gone = np.zeros(len(points), dtype=bool)
        for reason, marked in step(points).items():
            rows = points.rows[marked & ~is_gone]
            is_gone |= marked
            found = {"file": source, "row": rows.index, "id": rows["id"].array, "reason": reason}
            removed.append(pd.DataFrame(found))
            if len(rows):
                size, some = counted(len(rows), "row"), list_some(rows.index)
                log.info("%s: removed %s (%s): row %s.", source, size, reason, some)
            if is_gone.all():
                raise LifeclefError(f"{source} has no presence left. The last were {reason}.")
        points = points[~is_gone]
    return points


def _beyond(column: str, side: str, limit: float, points: Points) -> dict[str, Bools]:
    """A row that states no value is kept: a person named it, or nobody measured it."""
    if column not in points.rows:
        raise LifeclefError(f"{points.table.source} has no column '{column}' to filter by.")
    values = points.table.numbers(column, optional=True)
    return {f"{column} {side} {limit:g}": values < limit if side == "below" else values > limit}


def _joined(parts: Sequence[Points]) -> Points:
    if len(parts) == 1:
        return parts[0]
    sources = " and ".join(part.table.source for part in parts)
    if len({part.positions.on_globe for part in parts}) > 1:
        raise LifeclefError(f"{sources} mix degrees with x and y in metres. Pass --crs.")
    return Points(
        Table(pd.concat([part.rows for part in parts]).fillna(""), sources),
        Positions.followed_by(*(part.positions for part in parts)),
        np.concatenate([part.readings for part in parts]),
        next((part.crs for part in parts if part.crs is not None), None),
    )


def _renamed(
    points: Points, reference: list[str] | None, synonyms: Sequence[tuple[str, str]]
) -> tuple[Points, Bools]:
    """Spell each species as the reference does, or else as most rows do; mark those it lists."""
    species = points.rows["species"]
    usual = usual_spellings(species.tolist())
    commonest = species.map(usual).value_counts().index.tolist()
    taxa = Taxa([*(reference or ()), *commonest], synonyms)
    numbers = species.map(dict(zip(usual, taxa.numbers(usual.values()), strict=True))).to_numpy()
    rows = points.rows.assign(species=pd.array(taxa.names, dtype="str").take(numbers))
    is_listed = np.isin(numbers, numbers if reference is None else taxa.numbers(reference))
    return replace(points, table=Table(rows, points.table.source)), is_listed


def _repeats(points: Points) -> dict[str, Bools]:
    keys = visit_keys(points).assign(species=points.rows["species"].array)
    return {"a duplicate": keys.duplicated().to_numpy()}


def visit_keys(points: Points) -> pd.DataFrame:
    """Give what the records of one visit share: the position and the day."""
    east, north = points.positions.pair
    # Dates that are all written one way are equal or not, whichever way they are read.
    days = points.readings[:, 0].astype(np.int64)
    return pd.DataFrame({"east": east, "north": north, "day": days})


def as_table(points: Points) -> pd.DataFrame:
    """Give the rows to write, which read back the same with no option."""
    rows = points.rows.copy(deep=False)
    if points.positions.on_globe:
        rows["longitude"], rows["latitude"] = points.positions.pair
    if "date" in rows:
        rows["date"] = points.dates()
    return rows.loc[:, (rows != "").any()]

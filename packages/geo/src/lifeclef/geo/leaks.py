"""Auditing a split of occurrences that someone else made."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from lifeclef.common.errors import LifeclefError
from lifeclef.common.leaks import Audit
from lifeclef.common.observations import NO_LINK, same_author
from lifeclef.common.tables import Data, as_sources
from lifeclef.common.taxa import find_among
from lifeclef.geo.occurrences import prepare
from lifeclef.geo.points import position_faults, read_points

SAME_PLACE_KM = 0.001


@dataclass(frozen=True)
class PlaceAudit(Audit):
    """The leaks are the test records at the very place of a training record."""

    median_km: float  # from a test record to the nearest training record
    within_1_km: int


def audit(train: Data, test: Data, *, crs: str | None = None) -> PlaceAudit:
    """Find how near a test set's records lie to the training set's."""
    trained = prepare(train, crs=crs).points
    [source] = as_sources(test)
    tested = read_points(source, crs=crs or trained.crs)
    if tested.positions.on_globe != trained.positions.on_globe:
        raise LifeclefError(
            "One set is in degrees, and the other has x and y in metres. Pass --crs."
        )
    total = len(tested)
    tested = tested[~np.any(list(position_faults(tested).values()), axis=0)]
    if not len(tested):
        raise LifeclefError(f"{tested.table.source} has no point with a position that can be used.")
    distances, twins = KDTree(trained.positions.kilometres()).query(tested.positions.kilometres())
    is_leak = distances < SAME_PLACE_KM
    leaks = {
        "test": tested.rows["id"].to_numpy()[is_leak],
        "train": trained.rows["id"].to_numpy()[twins[is_leak]],
        "reason": "the same place",
    }
    authors = same_author(
        pd.concat(one.rows.reindex(columns=["author"], fill_value="") for one in (trained, tested))
    )
    theirs, ours = np.split(authors, [len(trained)])
    known = trained.rows["species"].unique().tolist()
    names = sorted(set(tested.rows.get("species", ())) - {""})
    is_new = find_among(names, known) < 0
    return PlaceAudit(
        test_records=total,
        leaks=pd.DataFrame(leaks),
        shared_author=int((np.isin(ours, theirs) & (ours != NO_LINK) & ~is_leak).sum()),
        untrained_species=[name for name, new in zip(names, is_new, strict=True) if new],
        absent_files=0,
        unlabelled=0,
        median_km=float(np.median(distances)),
        within_1_km=int((distances < 1).sum()),
    )

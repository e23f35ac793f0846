"""Test sets of occurrences: whole blocks of land, and GeoLifeCLEF 2019's weighted sample."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from lifeclef.common.arrays import Bools, Floats, Ints, rows_by_label
from lifeclef.common.blocks import draw_blocks
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.draws import check_options, draw_authors, draw_latest, draw_unknown
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.observations import same_author
from lifeclef.common.outputs import staged_folder
from lifeclef.common.protocols import find_protocol
from lifeclef.common.tables import Data, PathLike
from lifeclef.geo.coordinates import Positions
from lifeclef.geo.covariates import likely_covariates
from lifeclef.geo.leaks import SAME_PLACE_KM
from lifeclef.geo.occurrences import as_table, prepare
from lifeclef.geo.points import Points

log = logging.getLogger(__name__)

TEST_SHARE = 0.2
NEIGHBOURHOOD_KM = 2.0  # GeoLifeCLEF 2019
_WEIGHTED, _PAPER_SAMPLE = "geolifeclef2019", 25_000
_OPEN_COLUMNS = ["latitude", "longitude", "x", "y", "date"]


@dataclass(frozen=True)
class PlaceSplit:
    """Tables of occurrences on two sides."""

    train: pd.DataFrame
    test: pd.DataFrame
    covariates: tuple[str, ...] = ()

    def write(self, out: PathLike, *, blind: bool = False, overwrite: bool = False) -> None:
        """Write `train.csv` and `test.csv`. A blind test set has its species in `truth.csv`."""
        tables = {"train.csv": self.train, "test.csv": self.test}
        if blind:  # ids and their order often follow the species
            keys = pd.util.hash_pandas_object(self.test, index=False).to_numpy()
            truth = self.test.iloc[np.argsort(keys)]
            truth = truth.assign(original=truth["id"], id=np.arange(1, len(truth) + 1))
            shown = truth.filter(["id", *_OPEN_COLUMNS, *self.covariates])
            tables |= {"test.csv": shown, "truth.csv": truth}
        with staged_folder(Path(out), overwrite) as scratch:
            for name, table in tables.items():
                write_csv(table, scratch / name)


def split(
    data: Data,
    protocol: str | None = None,
    *,
    by: Literal["block", "author", "date"] = "block",
    test_share: float | None = None,
    block_km: float | None = None,
    sample: int | None = None,
    unknown_species: float = 0.0,
    crs: str | None = None,
    seed: int = 0,
) -> PlaceSplit:
    """Prepare occurrences, and hold out whole blocks, whole authors or the latest days.

    With `sample`, that many of the held-out records are drawn by `sampling_weights`. The species
    of the share `unknown_species` are left out of the training set. The `protocol` geolifeclef2019
    draws half of them so, and at most 25,000, from the species that are trained on.
    """
    if protocol and find_protocol(protocol) is not find_protocol(_WEIGHTED):
        raise LifeclefError(f"Occurrences are split by the protocol {_WEIGHTED}, not {protocol}.")
    share = TEST_SHARE if test_share is None else test_share
    check_options(by, share, block_km, unknown_species)
    points = prepare(data, crs=crs).points
    species = points.rows["species"].to_numpy()
    in_test = _hold_out(points, by, share, block_km, seed)
    if in_test.all() or not in_test.any():
        raise LifeclefError(f"A split by {by} leaves one side empty: there are too few {by}s.")
    in_train = ~in_test & ~draw_unknown(species, unknown_species, seed)
    tested = np.flatnonzero(in_test)
    if protocol:
        tested = tested[pd.Index(species[tested]).isin(species[in_train])]
        sample = sample or min(_PAPER_SAMPLE, -(-len(tested) // 2))
    if sample is not None:
        if not 0 < sample <= len(tested):
            raise LifeclefError(
                f"The sample must be from 1 to the {len(tested):,} held-out records."
            )
        weights = sampling_weights(points.positions[tested], pd.factorize(species[tested])[0])
        # An exponential race draws without replacement, as the paper's rejections do.
        times = np.random.default_rng(seed).exponential(1 / weights)
        tested = np.sort(tested[np.argsort(times)[:sample]])
    if lacking := sorted(set(species[tested]) - set(species[in_train])):
        log.info("The train set lacks %d species: %s.", len(lacking), list_some(lacking))
    table = as_table(points).reset_index(drop=True)
    if not table["id"].is_unique or (table["id"] == "").any():  # a query is one occurrence
        table = table.assign(source_id=table["id"], id=np.arange(1, len(table) + 1).astype(str))
    return PlaceSplit(table[in_train], table.iloc[tested], tuple(likely_covariates(points)))


def _hold_out(points: Points, by: str, share: float, block_km: float | None, seed: int) -> Bools:
    if by == "block":
        blocks, size = points.positions.blocks(block_km)
        log.info("The records lie in %s blocks of %g km.", f"{blocks.max() + 1:,}", size)
        return draw_blocks(blocks, share, seed)
    if by == "author":
        authors = same_author(points.rows.reindex(columns=["author"], fill_value=""))
        return draw_authors(authors, points.positions.blocks(SAME_PLACE_KM)[0], share, seed)
    if by == "date":
        return draw_latest(points.days, np.arange(len(points)), share)
    raise LifeclefError(f"Occurrences are split by block, author or date, not by {by}.")


def sampling_weights(positions: Positions, species: Ints) -> Floats:
    """Weigh each record 1 / (n r), so that each neighbourhood and each of its species count alike.

    Within 2 km of the record, r is the number of species, and n that of the records of its own.

    >>> positions = Positions(np.array([3.0, 3, 3, 4]), np.full(4, 45.0))
    >>> sampling_weights(positions, species=np.array([0, 0, 1, 0]))
    array([0.25, 0.25, 0.5 , 1.  ])
    """
    kilometres = positions.kilometres()
    places, homes = np.unique(kilometres, axis=0, return_inverse=True)
    all_places, own, richness = KDTree(places), np.zeros(len(species)), np.zeros(len(places))
    for rows in rows_by_label(species):
        records = KDTree(kilometres[rows])
        own[rows] = records.query_ball_point(kilometres[rows], NEIGHBOURHOOD_KM, return_length=True)
        reached = all_places.query_ball_point(places[np.unique(homes[rows])], NEIGHBOURHOOD_KM)
        richness[np.unique(np.concatenate(reached))] += 1
    weights: Floats = 1 / (own * richness[homes])
    return weights

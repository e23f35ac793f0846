"""Train and test sets that never cut through an observation."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Bools, Ints
from lifeclef.common.blocks import assign_blocks, choose_block_size, draw_blocks
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.dates import using_days
from lifeclef.common.draws import check_options, draw_authors, draw_latest, draw_test, draw_unknown
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.observations import NO_LINK, group_observations, join_links, same_author
from lifeclef.common.outputs import staged_folder
from lifeclef.common.paths import relative_path
from lifeclef.common.protocols import find_protocol
from lifeclef.common.records import read_records
from lifeclef.common.shots import EXIF_CAMERA, EXIF_TAKEN, with_exif
from lifeclef.common.tables import Data, PathLike

log = logging.getLogger(__name__)

OFFICIAL_TEST_SHARE = 1 / 3  # LifeCLEF 2014


@dataclass(frozen=True)
class Split:
    """Records on two sides."""

    train: pd.DataFrame
    test: pd.DataFrame

    def write(self, out: PathLike, *, overwrite: bool = False) -> None:
        """Write `train.csv` and `test.csv`, which point to the files where they are."""
        with staged_folder(Path(out), overwrite) as scratch:
            write_csv(as_table(self.train, Path(out)), scratch / "train.csv")
            write_csv(as_table(self.test, Path(out)), scratch / "test.csv")


def split(
    data: Data,
    protocol: str | None = None,
    *,
    by: Literal["observation", "block", "author", "date"] = "observation",
    test_share: float | None = None,
    block_km: float | None = None,
    unknown_species: float = 0.0,
    seed: int = 0,
    regroup: Callable[[pd.DataFrame, Ints], Ints] | None = None,
) -> Split:
    """Split labelled records.

    By observation, `test_share` of each species' observations are drawn for the test. By author,
    whole authors are; by block, squares of land; by date, the latest records. `unknown_species` is
    the share of species that go wholly to the test, where a model has never met them. A `protocol`
    holds the split to the rule of 2014, which is also the default: a third of each species'
    observations. Otherwise `regroup` may join, by their content, more records than metadata does.
    """
    if protocol and not find_protocol(protocol).splits_by_observation:
        raise LifeclefError(f"The test set of {protocol} is not drawn by observation.")
    if protocol and (by != "observation" or test_share is not None):
        raise LifeclefError(f"{protocol} fixes the split at a third of each species' observations.")
    test_share = OFFICIAL_TEST_SHARE if test_share is None else test_share
    check_options(by, test_share, block_km, unknown_species)
    records = with_exif(_usable(read_records(data, labelled=True)))
    species = records["species"].to_numpy()
    groups = group_observations(records)
    if regroup and not protocol:
        groups = regroup(records, groups)
    if by == "observation":
        in_test = draw_test(species, groups, test_share, seed)
    elif by == "author":
        in_test = draw_authors(same_author(records), groups, test_share, seed)
    elif by == "block":
        in_test = _draw_land(records, groups, test_share, block_km, seed)
    elif by == "date":
        in_test = using_days(records["date"], lambda days: draw_latest(days, groups, test_share))
    else:
        raise LifeclefError(f"A split is by observation, block, author or date, not by {by}.")
    in_test |= np.isin(groups, groups[draw_unknown(species, unknown_species, seed)])
    if in_test.all() or not in_test.any():
        raise LifeclefError(
            f"A split by {by} leaves one side empty: there are too few separate {by}s."
        )
    for side, absent in ("train", in_test), ("test", ~in_test):
        if lacking := sorted(set(species) - set(species[~absent])):
            log.info("The %s set lacks %d species: %s.", side, len(lacking), list_some(lacking))
    return Split(records[~in_test].reset_index(drop=True), records[in_test].reset_index(drop=True))


def _usable(records: pd.DataFrame) -> pd.DataFrame:
    if len(broken := records[records["problem"] != ""]):
        raise LifeclefError(f"{broken['query'].iloc[0]}: {broken['problem'].iloc[0]}.")
    if len(unnamed := records.loc[records["species"] == "", "query"]):
        log.warning(
            "Left out %s with no species: %s.", counted(len(unnamed), "file"), list_some(unnamed)
        )
    return records[records["species"] != ""]


def _draw_land(
    records: pd.DataFrame, groups: Ints, share: float, block_km: float | None, seed: int
) -> Bools:
    """Draw blocks, joined where an observation spans them. Records with no position train."""
    east, north = records[["longitude", "latitude"]].to_numpy(float).T
    size = choose_block_size(east, north) if block_km is None else block_km
    blocks = assign_blocks(east, north, size)
    if (blocks == NO_LINK).all():
        raise LifeclefError("A split by block needs positions, and the data has none.")
    areas = join_links([blocks, groups])
    placed = areas[blocks != NO_LINK]
    return np.isin(areas, placed[draw_blocks(pd.factorize(placed)[0], share, seed)])


def as_table(records: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Make records into a table that will lie in `folder`, without the columns that are empty."""
    home = folder.resolve()
    table = records.drop(columns=["query", EXIF_CAMERA, EXIF_TAKEN], errors="ignore")
    table = table.assign(path=records["path"].map(lambda path: relative_path(path, home)))
    return table.loc[:, (table.notna() & (table != "")).any()]

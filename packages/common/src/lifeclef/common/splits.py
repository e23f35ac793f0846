"""Train and test sets, and folds, that never cut through an observation."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lifeclef.common.arrays import Array, Bools, Ints
from lifeclef.common.blocks import assign_blocks, choose_block_size, draw_blocks
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.dates import using_days
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.observations import NO_LINK, group_observations, join_links, same_author
from lifeclef.common.outputs import staged_folder
from lifeclef.common.protocols import find_protocol
from lifeclef.common.records import EXIF_CAMERA, EXIF_TAKEN, read_records, with_exif
from lifeclef.common.tables import Data, PathLike

log = logging.getLogger(__name__)

OFFICIAL_TEST_SHARE = 1 / 3  # LifeCLEF 2014
NEVER_HELD_OUT = -1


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
    observations.
    Otherwise `regroup` may join more records than their metadata does, by their content.
    """
    if protocol and not find_protocol(protocol).splits_by_observation:
        raise LifeclefError(f"The test set of {protocol} is not drawn by observation.")
    if protocol and (by != "observation" or test_share is not None):
        raise LifeclefError(f"{protocol} fixes the split at a third of each species' observations.")
    if block_km is not None and by != "block":
        raise LifeclefError(f"A split by {by} has no blocks to give a size.")
    test_share = OFFICIAL_TEST_SHARE if test_share is None else test_share
    if not 0 < test_share < 1 or not 0 <= unknown_species < 1:
        raise LifeclefError("The shares of test records and unknown species lie between 0 and 1.")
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


def draw_test(species: ArrayLike, groups: ArrayLike, share: float, seed: int) -> Bools:
    """Draw `share` of each species' groups: at least one of two or more, and never the last."""
    codes, members = _members(species, groups)
    left = Counter(name for names in members for name in names)
    wanted = {name: max(1, round(share * count)) for name, count in left.items()}
    in_test = np.zeros(len(members), dtype=bool)
    for group in np.random.default_rng(seed).permutation(len(members)):
        names = members[group]
        if all(left[name] > 1 for name in names) and sum(wanted[name] for name in names) > 0:
            in_test[group] = True
            for name in names:
                left[name] -= 1
                wanted[name] -= 1
    return in_test[codes]


def assign_folds(species: ArrayLike, groups: ArrayLike, folds: int = 5, seed: int = 0) -> Ints:
    """Give each record a fold, keeping groups whole and spreading each species evenly.

    A species' only group gets NEVER_HELD_OUT: it is always trained on.

    >>> assign_folds(["a", "a", "a", "b"], groups=[1, 1, 2, 3], folds=2)
    array([ 0,  0,  1, -1])
    """
    codes, members = _members(species, groups)
    groups_of = Counter(name for names in members for name in names)
    load: defaultdict[object, list[int]] = defaultdict(lambda: [0] * folds)
    sizes = [0] * folds
    fold_of = np.full(len(members), NEVER_HELD_OUT)
    shuffled = np.random.default_rng(seed).permutation(len(members)).tolist()
    # Large groups go first, so that small ones can level the folds.
    for group in sorted(shuffled, key=lambda group: -members[group].total()):
        names = members[group]
        if any(groups_of[name] == 1 for name in names):
            continue
        _, _, fold = min((sum(load[n][f] for n in names), sizes[f], f) for f in range(folds))
        fold_of[group] = fold
        sizes[fold] += names.total()
        for name, count in names.items():
            load[name][fold] += count
    return fold_of[codes]


def _members(species: ArrayLike, groups: ArrayLike) -> tuple[Ints, list[Counter[object]]]:
    """Number the groups, and count each one's records by species."""
    codes, uniques = pd.factorize(np.asarray(groups))
    members: list[Counter[object]] = [Counter() for _ in uniques]
    for group, name in zip(codes.tolist(), np.asarray(species).tolist(), strict=True):
        members[group][name] += 1
    return codes, members


def draw_unknown(species: Array, share: float, seed: int) -> Bools:
    """Mark the records of `share` of the species: at least one, unless the share is 0."""
    names = np.unique(species)
    count = max(1, round(share * len(names))) if share else 0
    return np.isin(species, np.random.default_rng(seed).choice(names, count, replace=False))


def draw_authors(authors: Ints, groups: Ints, share: float, seed: int) -> Bools:
    """Draw authors while that brings the test nearer its share. Nameless records train."""
    if (authors == NO_LINK).all():
        raise LifeclefError("A split by author needs authors, and the data names none.")
    teams = join_links([authors, groups])
    sizes = np.bincount(teams)
    drawn = np.random.default_rng(seed).permutation(np.unique(teams[authors != NO_LINK]))
    chosen, lacking = [], share * float(np.count_nonzero(authors != NO_LINK))
    for team in drawn:
        if abs(lacking - sizes[team]) < abs(lacking):
            chosen.append(team)
            lacking -= int(sizes[team])
    return np.isin(teams, chosen or [min(drawn, key=sizes.__getitem__)])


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


def draw_latest(days: Array, groups: Ints, share: float) -> Bools:
    """Take the observations that end on or after a cut-off day. Undated ones train."""
    last_day = pd.Series(days).groupby(groups).transform("max").to_numpy()
    candidates, counts = np.unique(last_day[~np.isnat(last_day)], return_counts=True)
    if len(candidates) < 2:
        raise LifeclefError("A split by date needs records of at least two different days.")
    share_from = 1 - np.cumsum(counts)[:-1] / counts.sum()
    in_test: Bools = last_day >= candidates[1:][np.abs(share_from - share).argmin()]
    return in_test


def as_table(records: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Make records into a table that will lie in `folder`, without the columns that are empty."""
    home = folder.resolve()

    def relative(path: str) -> str:
        # The folder is resolved but not the file: a link's name is the user's name for it.
        real = Path(path).parent.resolve() / Path(path).name
        return Path(os.path.relpath(real, home) if real.drive == home.drive else real).as_posix()

    table = records.drop(columns=["query", EXIF_CAMERA, EXIF_TAKEN], errors="ignore")
    table = table.assign(path=records["path"].map(relative))
    return table.loc[:, (table.notna() & (table != "")).any()]

"""Drawing rows for a test set or a fold, so that each group of them stays whole."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lifeclef.common.arrays import Array, Bools, Ints
from lifeclef.common.errors import LifeclefError
from lifeclef.common.observations import NO_LINK, join_links

NEVER_HELD_OUT = -1


def check_options(by: str, share: float, block_km: float | None, unknown_species: float) -> None:
    """Refuse a split that cannot be drawn."""
    if block_km is not None and by != "block":
        raise LifeclefError(f"A split by {by} has no blocks to give a size.")
    if not 0 < share < 1 or not 0 <= unknown_species < 1:
        raise LifeclefError("The shares of test records and unknown species lie between 0 and 1.")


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


def draw_latest(days: Array, groups: Ints, share: float) -> Bools:
    """Take the observations that end on or after a cut-off day. Undated ones train."""
    last_day = pd.Series(days).groupby(groups).transform("max").to_numpy()
    candidates, counts = np.unique(last_day[~np.isnat(last_day)], return_counts=True)
    if len(candidates) < 2:
        raise LifeclefError("A split by date needs records of at least two different days.")
    share_from = 1 - np.cumsum(counts)[:-1] / counts.sum()
    in_test: Bools = last_day >= candidates[1:][np.abs(share_from - share).argmin()]
    return in_test

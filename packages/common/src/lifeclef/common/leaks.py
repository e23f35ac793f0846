"""Auditing a split that someone else made."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Ints
from lifeclef.common.observations import NO_LINK, find_links, join_links, same_author
from lifeclef.common.records import read_records, unify_species
from lifeclef.common.shots import with_exif
from lifeclef.common.tables import Data

REASONS = {
    "file": "the same file, or a copy",
    "media": "the same media id",
    "observation": "the same observation id",
    "day": "the same species, author and day",
    "burst": "the same species and camera, within minutes",
    "chain": "a chain of such links",
}


@dataclass(frozen=True)
class Audit:
    """What a test set shares with its training set."""

    test_records: int
    leaks: pd.DataFrame  # test, train, reason: a row for each test record that leaks
    shared_author: int  # other test records whose author also made training records
    untrained_species: list[str]
    absent_files: int  # which could not be checked for copies
    unlabelled: int  # test records, which cannot be checked for the same species


def audit(train: Data, test: Data) -> Audit:
    """Find the test records whose observation is also in the training set."""
    trained, tested = read_records(train), read_records(test)
    records = with_exif(unify_species(pd.concat([trained, tested], ignore_index=True)))
    size, queries = len(trained), records["query"].to_numpy()

    def twins(codes: Ints) -> Ints:
        """Give each test record the first training record that it is linked to."""
        first = np.full(codes.max() + 2, NO_LINK)
        first[codes[:size][::-1]] = np.arange(size)[::-1]
        return np.where(codes[size:] == NO_LINK, NO_LINK, first[codes[size:]])

    links = find_links(records)
    links["chain"] = join_links(links.values())
    found = []
    for kind, codes in links.items():
        twin = twins(codes)
        rows = np.flatnonzero(twin != NO_LINK)
        pairs = {
            "test": queries[size + rows],
            "train": queries[twin[rows]],
            "reason": REASONS[kind],
        }
        found.append(pd.DataFrame(pairs, index=rows))
    leaks = pd.concat(found)
    leaks = leaks[~leaks.index.duplicated()].sort_index()
    has_author_in_train = twins(same_author(records)) != NO_LINK
    species = records["species"]
    return Audit(
        test_records=len(tested),
        leaks=leaks.reset_index(drop=True),
        shared_author=int(np.delete(has_author_in_train, leaks.index).sum()),
        untrained_species=sorted(set(species.iloc[size:]) - set(species.iloc[:size]) - {""}),
        absent_files=sum(not Path(path).exists() for path in records["path"]),
        unlabelled=int((tested["species"] == "").sum()),
    )

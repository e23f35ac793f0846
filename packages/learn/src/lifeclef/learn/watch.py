"""A watch list: for each species of concern, the queries that a person should look at first."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Ints
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.tables import PathLike
from lifeclef.common.taxa import SpeciesList, find_among, read_species_list
from lifeclef.learn.stream import Judged

log = logging.getLogger(__name__)

_MOST_LISTED = 1000  # for each species: more than a person checks, and memory stays bounded


def find_watched(watch: SpeciesList, species: Sequence[str], class_ids: dict[str, str]) -> Ints:
    """Give the numbers of the listed species. A list may name them by their class ids."""
    wanted = read_species_list(watch) or []
    places = find_among(wanted, species, ids=list(class_ids.items()))
    lacking = [name for name, place in zip(wanted, places, strict=True) if place < 0]
    if len(lacking) == len(wanted):
        raise LifeclefError(
            f"The model knows no species of the watch list ({list_some(wanted) or 'it is empty'}). "
            "Train it on examples of them."
        )
    if lacking:
        log.warning("The model cannot watch for what it never learned: %s.", list_some(lacking))
    return np.unique(places[places >= 0])


def watched_rows(
    queries: Sequence[str], judged: Judged, species: Sequence[str], watched: Ints
) -> pd.DataFrame:
    """Give a row for each query and watched species, however low that ranks in its answer."""
    names, probabilities = np.array(species, dtype=object), judged.probabilities
    # An invasive species is looked for where it is not yet recorded: a prior only ever raises it.
    own = np.maximum(probabilities[:, watched], judged.anywhere[:, watched])
    return pd.DataFrame(
        {
            "species": np.tile(names[watched], len(queries)),
            "query": np.repeat(np.array(queries, dtype=object), len(watched)),
            "probability": own.ravel(),
            "unknown": np.repeat(probabilities[:, -1], len(watched)),
            "best_species": np.repeat(names[probabilities[:, :-1].argmax(axis=1)], len(watched)),
        }
    )


def rank_watched(ranked: pd.DataFrame | None, more: pd.DataFrame) -> pd.DataFrame:
    """Merge more rows into each species' ranking."""
    rows = more if ranked is None else pd.concat([ranked.drop(columns="rank"), more])
    rows = rows.sort_values(["species", "probability"], ascending=[True, False], kind="stable")
    rows = rows.groupby("species").head(_MOST_LISTED).reset_index(drop=True)
    rows.insert(1, "rank", rows.groupby("species").cumcount() + 1)
    return rows


def watch_list(out: PathLike) -> Path:
    """Give the file that ranks the queries of the predictions in `out` for each watched species."""
    return Path(out).parent / f"{Path(out).stem}.watch.csv"

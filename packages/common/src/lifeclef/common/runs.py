"""Runs: tables of `query, rank, species, probability`, with any further columns.

In memory, `query` and `species` are categorical text. Species that tie share a rank.
"""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Array, Floats, Ints, count_within, first_of_each
from lifeclef.common.columns import RUNS
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.errors import LifeclefError
from lifeclef.common.tables import PathLike, Source, Table, read_table, without_no_values
from lifeclef.common.values import as_flags

DEFAULT_TOP = 100  # the most that the LifeCLEF scorers take
RANKS_ONLY = "ranks only"  # in `attrs`, of a run that gave no scores
QUERY_IDS = ("media_id", "observation")


def read_run(source: Source) -> pd.DataFrame:
    """Read and check a predictions table.

    Ranks decide the order, or else probabilities do. A missing probability is 1 / rank.
    """
    required = [("query",), ("species",), ("rank", "probability")]
    return run_from_table(read_table(source, RUNS, required))


def run_from_table(table: Table) -> pd.DataFrame:
    """Check a table of text that has a run's columns, and give them their types."""
    run = table.rows.copy(deep=False)
    if run.empty:
        raise LifeclefError(f"{table.source} holds no predictions.")
    with ThreadPoolExecutor() as threads:  # Arrow releases the GIL
        coded = {name: threads.submit(_categorical, run[name]) for name in ("query", "species")}
        numbers = {
            name: threads.submit(table.numbers, name, optional=name == "unknown")
            for name in ("rank", "probability", "unknown")
            if name in run
        }
    for column, future in coded.items():
        if "" in future.result().categories:
            table.refuse(run[column] == "", column, "but every row needs one.")
        run[column] = future.result()
    queries, species = (run[name].cat.codes.to_numpy() for name in coded)
    height, width = (len(run[name].cat.categories) for name in coded)
    pairs = queries.astype(np.min_scalar_type(-height * width - 1))  # narrow numbers sort faster
    pairs *= width
    pairs += species
    if not first_of_each(np.sort(pairs)).all():
        table.refuse(pd.Series(pairs).duplicated(), "species", "which its query already lists.")
    run = run.assign(
        **{name: pd.Series(one.result(), run.index, copy=False) for name, one in numbers.items()}
    )
    if "unknown" in run:
        table.refuse((run["unknown"] < 0) | (run["unknown"] > 1), "unknown", "outside 0 to 1.")
    for column in {"class_id", *QUERY_IDS} & set(run):
        run[column] = without_no_values(run[column])
    if "rank" in run:
        ranks = run["rank"].to_numpy()
        if ranks.min() == 0 and np.bincount(queries, ranks == 0).all():  # all count from 0
            ranks = ranks + 1
        with np.errstate(invalid="ignore"):
            whole = ranks.astype(np.int64)
        is_bad = (ranks != whole) | (ranks < 1) | (ranks > np.iinfo(np.int32).max)
        table.refuse(is_bad, "rank", "which is not 1, 2, 3... Are the columns in the right order?")
        run["rank"] = pd.Series(whole, run.index, copy=False)
    else:
        run["rank"] = rank_rows(queries, -run["probability"].to_numpy())
    if "probability" not in run:
        run["probability"] = 1 / run["rank"]
        run.attrs[RANKS_ONLY] = True
    if "accepted" in run:
        run["accepted"] = as_flags(run["accepted"])
    first = ["query", "rank", "species", "probability"]
    return run[[*first, *(name for name in run if name not in first)]].reset_index(drop=True)


def _categorical(cells: pd.Series) -> pd.Categorical:
    return pd.Categorical.from_codes(*pd.factorize(cells), validate=False)


def gives_probabilities(run: pd.DataFrame) -> bool:
    """Tell probabilities from other scores, and from the stand-ins of a run that has only ranks."""
    return RANKS_ONLY not in run.attrs and bool(run["probability"].between(0, 1).all())


def write_run(run: pd.DataFrame, out: PathLike, *, overwrite: bool = False) -> None:
    """Write a run as CSV."""
    write_csv(run, Path(out), overwrite)


def run_from_scores(
    queries: Collection[str], species: Sequence[str], scores: Floats, top: int = DEFAULT_TOP
) -> pd.DataFrame:
    """List the `top` species of each row of a (queries, species) matrix.

    >>> run_from_scores(["a.wav"], ["Pica pica", "Parus major"], np.array([[0.2, 0.8]]), top=1)
       query  rank      species  probability
    0  a.wav     1  Parus major          0.8
    """
    best = _best_columns(scores, top)
    return pd.DataFrame(
        {
            "query": pd.array(list(queries), "str").repeat(best.shape[1]),
            "rank": np.tile(np.arange(1, best.shape[1] + 1), len(best)),
            "species": pd.array(list(species), "str").take(best.ravel()),
            "probability": np.take_along_axis(scores, best, axis=1).ravel(),
        }
    )


def _best_columns(scores: Floats, top: int) -> Ints:
    """Give each row's `top` columns, best first, and in a tie the earlier first."""
    if scores.shape[1] <= 2 * top or np.isnan(scores).any():
        return np.argsort(-scores, axis=1, kind="stable")[:, :top]
    lowest = np.partition(scores, -top, axis=1)[:, [-top]]
    is_kept = scores >= lowest
    tied = np.flatnonzero(is_kept.sum(axis=1) > top)
    above, level = scores[tied] > lowest[tied], scores[tied] == lowest[tied]
    room = top - above.sum(axis=1, keepdims=True)
    is_kept[tied] = above | (level & (level.cumsum(axis=1) <= room))
    columns = np.nonzero(is_kept)[1].reshape(len(scores), top)
    order = np.argsort(-np.take_along_axis(scores, columns, axis=1), axis=1, kind="stable")
    return np.take_along_axis(columns, order, axis=1)


def codes_of(column: pd.Series) -> Ints:
    """Give a categorical column's codes, wide enough to be combined."""
    return np.asarray(column.cat.codes, dtype=np.int64)


def names_of(column: pd.Series) -> list[str]:
    """Give the text that a categorical column's codes stand for."""
    names: list[str] = column.cat.categories.tolist()
    return names


def query_ids(run: pd.DataFrame, column: str) -> list[str]:
    """Give each query's `media_id` or `observation`, in the order of the codes; "" if unknown."""
    queries = names_of(run["query"])
    if column not in run:
        return [""] * len(queries)
    row_of = np.zeros(len(queries), dtype=np.int64)
    row_of[codes_of(run["query"])] = np.arange(len(run))
    return run[column].iloc[row_of].tolist()


def class_ids(rows: pd.DataFrame) -> dict[str, str]:
    """Map species to their class ids, as far as a run or records give them."""
    if "class_id" not in rows:
        return {}
    pairs = rows[["species", "class_id"]].drop_duplicates().astype("str")
    pairs = pairs[pairs["class_id"] != ""]
    # An id that two species share, or that is another's name, identifies nothing.
    is_name = pairs["class_id"].isin(pairs["species"]) & (pairs["class_id"] != pairs["species"])
    pairs = pairs[~pairs["class_id"].duplicated(keep=False) & ~is_name]
    return dict(zip(pairs["species"].tolist(), pairs["class_id"].tolist(), strict=True))


def rank_rows(queries: Ints, *keys: Array, worst: bool = False) -> Ints:
    """Rank each query's rows by `keys`, lowest first. Tied rows share their best or worst place.

    >>> rank_rows(np.array([0, 0, 0, 1]), np.array([5, 2, 2, 9]), worst=True)
    array([3, 2, 2, 1])
    """
    columns = (queries, *keys)
    order: slice | Ints = slice(None) if _is_sorted(columns) else np.lexsort(columns[::-1])
    places = count_within(queries[order])
    starts = np.logical_or.reduce([first_of_each(column[order]) for column in columns])
    if not starts.all():
        places = places[np.roll(starts, -1) if worst else starts][np.cumsum(starts) - 1]
    ranks = np.empty_like(places)
    ranks[order] = places
    return ranks


def _is_sorted(columns: Sequence[Array]) -> bool:
    """Runs nearly always come sorted, and looking is fifty times cheaper than sorting."""
    tied: Array | bool = True
    for column in columns:
        if (tied & (column[1:] < column[:-1])).any():
            return False
        tied = tied & (column[1:] == column[:-1])
    return True

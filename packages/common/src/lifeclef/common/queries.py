"""Which of a run's queries is which record."""

import posixpath
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from lifeclef.common import media
from lifeclef.common.arrays import Ints
from lifeclef.common.errors import LifeclefError
from lifeclef.common.runs import names_of, query_ids

Per = Literal["file", "observation"]
NO_MATCH = -1


@dataclass(frozen=True)
class Match:
    """A run's queries, tied to records by a key: equal numbers belong together."""

    per: Per  # what the run's queries are
    of_query: Ints  # a number for each of the run's queries, or NO_MATCH
    of_record: Ints


def match_queries(run: pd.DataFrame, records: pd.DataFrame, prefer: Per | None = None) -> Match:
    """Match by path, observation, id or file name: whichever ties the most queries.

    Where several do equally well, as numeric ids can, `prefer` and then that order decide.
    """
    queries = names_of(run["query"])
    best, most, ambiguous = None, 0, ""
    for per, ours, theirs, by_name in _keys(run, records, prefer):
        shared = set(ours).intersection(theirs) - {""}
        if by_name and (repeated := shared & _repeated(ours, theirs, records["query"].tolist())):
            ambiguous = ambiguous or min(repeated)
        elif (count := sum(key in shared for key in ours)) > most:
            numbers, keys = pd.factorize(pd.Index(theirs))
            number_of = {key: number for number, key in enumerate(keys.tolist()) if key}
            of_query = np.array([number_of.get(key, NO_MATCH) for key in ours])
            best, most = Match(per, of_query, numbers), count
            if most == len(queries):
                break
    if best is not None:
        return best
    sides = f"the run has '{queries[0]}' and the data has '{records['query'].iloc[0]}'"
    if ambiguous:
        raise LifeclefError(
            f"Paths do not match ({sides}), and the file name '{ambiguous}' is not unique. "
            "Give both the same paths."
        )
    raise LifeclefError(f"The run shares no query with the data: {sides}.")


def observation_ids(records: pd.DataFrame) -> "pd.Series[str]":
    """Give each record's stated observation. A record without one stands for itself."""
    return records["observation"].mask(records["observation"] == "", records["query"])


def plain_path(path: str) -> str:
    r"""Set aside how a system writes a path.

    >>> plain_path(".\\a\\b.wav")
    'a/b.wav'
    """
    return unicodedata.normalize("NFC", path).replace("\\", "/").removeprefix("./")


def file_stem(path: str) -> str:
    """Give a file's name without its extension; an id that is no media file stays whole."""
    name = posixpath.basename(plain_path(path))
    stem, suffix = media.split_suffix(name)
    return stem if suffix in media.MEDIA else name


def _keys(
    run: pd.DataFrame, records: pd.DataFrame, prefer: Per | None
) -> Iterator[tuple[Per, list[str], list[str], bool]]:
    """Yield, lazily, the keys of the run's queries and of the records, and if they are names."""

    def plain(column: "pd.Series[str]") -> list[str]:
        return [plain_path(text) for text in column.tolist()]

    ours, theirs = [plain_path(query) for query in names_of(run["query"])], plain(records["query"])
    if prefer == "observation":
        yield "observation", ours, plain(observation_ids(records)), False
    yield "file", ours, theirs, False
    yield "file", ours, plain(records["path"]), False
    if prefer != "file":
        yield "observation", ours, plain(observation_ids(records)), False
    for column in ("media_id", "id"):
        if column in records:
            yield "file", ours, plain(records[column]), False
    for column in ("media_id", "observation"):  # an official truth knows only these
        yield "file", query_ids(run, column), theirs, False
    for shorten in (posixpath.basename, file_stem):
        yield "file", list(map(shorten, ours)), list(map(shorten, theirs)), True
    yield "observation", ours, plain(observation_ids(records)), False


def _repeated(ours: list[str], theirs: list[str], their_paths: list[str]) -> set[str]:
    distinct = [name for name, _ in set(zip(theirs, their_paths, strict=True))]
    return {name for names in (ours, distinct) for name, n in Counter(names).items() if n > 1}

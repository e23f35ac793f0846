"""Which of a run's queries is which record."""

import posixpath
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from lifeclef.common import media
from lifeclef.common.arrays import Ints
from lifeclef.common.errors import LifeclefError
from lifeclef.common.pooling import spread
from lifeclef.common.runs import QUERY_IDS, names_of, query_ids

Per = Literal["file", "observation"]
NO_MATCH = -1


class NoSharedQueryError(LifeclefError):
    """The run is about other records altogether."""


class _Key(NamedTuple):
    """One way to identify the run's queries and the records."""

    per: Per
    ours: list[str]
    theirs: list[str]
    is_file_name: bool = False


@dataclass(frozen=True)
class Match:
    """A run's queries, tied to records by a key: equal numbers belong together."""

    per: Per  # what the run's queries are
    of_query: Ints  # a number for each of the run's queries, or NO_MATCH
    of_record: Ints


def match_queries(run: pd.DataFrame, records: pd.DataFrame, prefer: Per | None = None) -> Match:
    """Match by path, observation or id, and only if none of those ties any query, by file name.

    Of the first three, the one that ties the most wins. Where several do equally well, as numeric
    ids can, `prefer` and then that order decide.
    """
    queries, ambiguous = names_of(run["query"]), ""
    for tier in _tiers(run, records, prefer):
        best, most = None, 0
        for per, ours, theirs, is_file_name in tier():
            shared = set(ours).intersection(theirs) - {""}
            if is_file_name and (repeated := shared & _repeated(ours, theirs, records)):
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
    raise NoSharedQueryError(f"The run shares no query with the data: {sides}.")


def stated_ids(run: pd.DataFrame, column: str, records: pd.DataFrame | None) -> list[str]:
    """Give each query's `media_id` or `observation`, from the records or else from the run."""
    own = query_ids(run, column)
    if records is None or (records[column] == "").all():
        return own
    try:
        found = match_queries(run, records)
    except NoSharedQueryError:
        if all(own):  # the records were given for their class ids
            return own
        raise
    id_of = dict(zip(found.of_record.tolist(), records[column].tolist(), strict=True))
    return [id_of.get(key) or id_ for key, id_ in zip(found.of_query.tolist(), own, strict=True)]


def as_files(run: pd.DataFrame, records: pd.DataFrame | None) -> pd.DataFrame:
    """If the run's queries are observations of the records, give each file its answer."""
    if records is None:
        return run
    try:
        found = match_queries(run, records, prefer="file")
    except NoSharedQueryError:
        return run
    if found.per == "file":
        return run
    sources = pd.Series(range(len(found.of_query)), found.of_query).drop(NO_MATCH, errors="ignore")
    files = records["query"].set_axis(found.of_record).drop_duplicates()
    files = files[files.index.isin(sources.index)]
    return spread(run, sources[files.index].to_numpy(), files.tolist())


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


def _tiers(
    run: pd.DataFrame, records: pd.DataFrame, prefer: Per | None
) -> tuple[Callable[[], Iterator[_Key]], ...]:
    """Give the keys in tiers, lazily: the first nearly always matches."""

    def plain(column: "pd.Series[str]") -> list[str]:
        return [plain_path(text) for text in column.tolist()]

    ours, theirs = [plain_path(query) for query in names_of(run["query"])], plain(records["query"])

    def observations() -> Iterator[_Key]:
        yield _Key("observation", ours, plain(observation_ids(records)))

    def ids() -> Iterator[_Key]:
        if prefer == "observation":
            yield from observations()
        yield _Key("file", ours, theirs)
        yield _Key("file", ours, plain(records["path"]))
        if prefer is None or not set(ours).isdisjoint(theirs):  # some files may lack an id
            yield from observations()
        for column in records.columns.intersection(["media_id", "id"]):
            yield _Key("file", ours, plain(records[column]))
        if (records["path"] == "").all():  # an official truth knows only the ids
            is_observation = prefer == "observation" or records["query"].equals(
                records["observation"]
            )
            for column in QUERY_IDS[::-1] if is_observation else QUERY_IDS:
                yield _Key("file", query_ids(run, column), theirs)

    def file_names() -> Iterator[_Key]:
        for shorten in (posixpath.basename, file_stem):
            yield _Key("file", list(map(shorten, ours)), list(map(shorten, theirs)), True)

    return ids, file_names, observations


def _repeated(ours: list[str], theirs: list[str], records: pd.DataFrame) -> set[str]:
    distinct = [name for name, _ in set(zip(theirs, records["query"].tolist(), strict=True))]
    return {name for names in (ours, distinct) for name, n in Counter(names).items() if n > 1}

"""One number for each species, however a run, a truth or a list spells or codes it."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from lifeclef.common.arrays import Ints
from lifeclef.common.columns import RECORDS
from lifeclef.common.errors import LifeclefError
from lifeclef.common.names import species_keys
from lifeclef.common.observations import join_links
from lifeclef.common.records import read_records
from lifeclef.common.tables import MissingColumnError, PathLike, read_headerless, read_table

Synonyms = PathLike | Mapping[str, str]
SpeciesList = PathLike | Sequence[str]


class Taxa:
    """Numbers for `names`. Each pair in `same` holds two names or ids of one species."""

    def __init__(self, names: Iterable[str], same: Iterable[tuple[str, str]] = ()) -> None:
        same = list(same)
        spellings = [*dict.fromkeys(names), *(name for pair in same for name in pair)]
        keys = species_keys(spellings)
        key_numbers: dict[str, int] = {}
        by_key = [key_numbers.setdefault(keys[name], len(key_numbers)) for name in spellings]
        by_pair = [-1] * (len(spellings) - 2 * len(same)) + np.repeat(range(len(same)), 2).tolist()
        numbers = join_links([np.array(by_key), np.array(by_pair)])
        self._numbers = dict(zip(spellings, numbers.tolist(), strict=True))
        self.names = [spellings[first] for first in np.unique(numbers, return_index=True)[1]]

    def __len__(self) -> int:
        return len(self.names)

    def numbers(self, names: Iterable[str]) -> Ints:
        """Give each name's number, which indexes `self.names`: the first spelling seen."""
        return np.array([self._numbers[name] for name in names], dtype=np.int64)


def read_synonyms(source: Synonyms | None) -> list[tuple[str, str]]:
    """Read a table of two columns, either way round. A header is just one more harmless pair."""
    if source is None or isinstance(source, Mapping):
        return list((source or {}).items())
    rows = read_headerless(source).rows
    if rows.shape[1] != 2:
        raise LifeclefError(
            f"{source} has {rows.shape[1]} columns; a table of synonyms has two names on each row."
        )
    return [(one, other) for one, other in rows.to_numpy().tolist() if one and other]


def read_species_list(source: SpeciesList | None) -> list[str] | None:
    """Read names or class ids: a line each, a table's species column, or a folder of DATA."""
    if source is None:
        return None
    if isinstance(source, Sequence) and not isinstance(source, str):
        return list(source)
    if Path(source).is_dir():
        rows = read_records(source, labelled=True)[["species", "class_id"]]
    else:
        try:
            table = read_table(source, RECORDS, [("species", "class_id")])
            rows = table.rows.filter(["species", "class_id"])
        except MissingColumnError:
            rows = read_headerless(source, ["\t"]).rows.iloc[:, :1]
    return [name for name in dict.fromkeys(rows.to_numpy().ravel().tolist()) if name]

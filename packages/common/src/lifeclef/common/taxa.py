"""One number for each species, however a run, a truth or a list spells or codes it."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Ints
from lifeclef.common.columns import EVENTS, RECORDS, SYNONYMS, column_key, is_kaggle_matrix
from lifeclef.common.errors import LifeclefError, counted
from lifeclef.common.names import fold, plain_text, species_keys
from lifeclef.common.observations import join_links
from lifeclef.common.records import full_names, read_records
from lifeclef.common.tables import (
    MissingColumnError,
    Source,
    describe,
    read_header,
    read_headerless,
    read_table,
    without_no_values,
)

Pairs = Sequence[tuple[str, str]]
Synonyms = Source | Mapping[str, str]
SpeciesList = Source | Sequence[str]


class Taxa:
    """Numbers for `names`.

    Each pair in `synonyms` is one species. A (species, class id) pair in `ids` only explains a bare
    id among the names: two sources may number their species differently.
    """

    def __init__(self, names: Iterable[str], synonyms: Pairs = (), ids: Pairs = ()) -> None:
        names = dict.fromkeys(names)
        meanings: dict[str, str] = {}
        bare = {fold(name) for name in names} if ids else set()
        for species, class_id in ids:
            if fold(class_id) in bare and class_id != species:
                meanings.setdefault(class_id, species)
        same = [*synonyms, *((species, class_id) for class_id, species in meanings.items())]
        spellings = [*names, *(name for pair in same for name in pair)]
        keys = species_keys(spellings)
        key_numbers: dict[str, int] = {}
        by_key = [key_numbers.setdefault(keys[name], len(key_numbers)) for name in spellings]
        by_pair = [-1] * (len(spellings) - 2 * len(same)) + np.repeat(range(len(same)), 2).tolist()
        numbers = join_links([np.array(by_key, np.int64), np.array(by_pair, np.int64)])
        self._numbers = dict(zip(spellings, numbers.tolist(), strict=True))
        self.names = [spellings[first] for first in np.unique(numbers, return_index=True)[1]]

    def __len__(self) -> int:
        return len(self.names)

    def numbers(self, names: Iterable[str]) -> Ints:
        """Give each name's number, which indexes `self.names`: the first spelling seen."""
        return np.array([self._numbers[name] for name in names], dtype=np.int64)


def find_among(
    names: Collection[str], among: Collection[str], synonyms: Pairs = (), ids: Pairs = ()
) -> Ints:
    """Give the first place of each name's species in `among`, or -1.

    >>> find_among(["parus_major", "Pica pica"], ["Sitta europaea", "Parus major L."])
    array([ 1, -1])
    """
    taxa = Taxa([*names, *among], synonyms, ids)
    numbers, firsts = np.unique(taxa.numbers(among), return_index=True)
    places = np.full(len(taxa), -1)
    places[numbers] = firsts
    return places[taxa.numbers(names)]


def read_synonyms(source: Synonyms | None) -> list[tuple[str, str]]:
    """Read a table of two columns, either way round. Only a wider one needs a header."""
    if source is None or isinstance(source, Mapping):
        return list((source or {}).items())
    rows = _two_columns(source)
    is_code = rows == "NA"  # more than one is R's gaps, which would join different species
    pairs = rows.apply(without_no_values).mask(is_code & (is_code.to_numpy().sum() == 1), "NA")
    return [(plain_text(one), other) for one, other in pairs.to_numpy().tolist() if one and other]


def _two_columns(source: Source) -> pd.DataFrame:
    with suppress(MissingColumnError):
        return read_table(source, SYNONYMS, [("synonym",), ("accepted",)]).rows[list(SYNONYMS)]
    with suppress(MissingColumnError):
        rows = read_table(source, RECORDS, [("species",), ("class_id",)]).rows
        return rows[["class_id"]].assign(species=full_names(rows))
    if isinstance(source, pd.DataFrame):
        rows = read_table(source, {}, ()).rows
    else:
        rows = read_headerless(source).rows
    if rows.shape[1] != 2:
        raise LifeclefError(
            f"{describe(source)} has {counted(rows.shape[1], 'column')}. Give it two, or name two "
            "of them synonym and accepted."
        )
    return rows


def read_species_list(source: SpeciesList | None) -> list[str] | None:
    """Read names or class ids: a line each, a table's species column, or a folder of DATA.

    In Kaggle's sample submission they are the columns.
    """
    if source is None:
        return None
    if isinstance(source, pd.DataFrame | str | os.PathLike):
        return [name for name in dict.fromkeys(_listed_in(source)) if name]
    return list(map(str, source))


def _listed_in(source: Source) -> list[str]:
    if not isinstance(source, pd.DataFrame) and Path(source).is_dir():
        rows = read_records(source, labelled=True)
    elif is_kaggle_matrix(header := read_header(source, EVENTS)):
        return [name for name in header if column_key(name) != column_key("row_id")]
    else:
        try:
            rows = read_table(source, RECORDS, [("species", "class_id")]).rows
        except MissingColumnError:
            if isinstance(source, pd.DataFrame):
                raise
            return _first_names(read_headerless(source, ["\t"]).rows[0].map(plain_text).tolist())
    names = rows.filter(["species", "class_id"]).assign(species=full_names(rows))
    listed: list[str] = names.to_numpy().ravel().tolist()
    return listed


def _first_names(lines: list[str]) -> list[str]:
    """Leave out any further columns of a bare list. A single line is a list itself.

    >>> _first_names(["Pica pica;rare", "Bubo bubo,3", "Parus major Linnaeus, 1758"])
    ['Pica pica', 'Bubo bubo', 'Parus major Linnaeus, 1758']
    """
    rows = [re.split(r";|,(?! )", line.strip(",;")) for line in lines]
    return [name.strip() for name in (rows[0] if len(rows) == 1 else (row[0] for row in rows))]

"""Genera and families, to name when no species is sure."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Floats, Ints
from lifeclef.common.columns import RECORDS
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.names import fold
from lifeclef.common.records import records_from_table
from lifeclef.common.tables import Source, read_table
from lifeclef.common.taxa import Taxa

Lineages = Mapping[str, Mapping[str, str]]  # rank -> species -> its taxon of that rank

RANKS = ("genus", "family")
_BINOMIAL = re.compile(r"([A-Z][a-z]+)[ _](?:[x\N{MULTIPLICATION SIGN}][ _])?([a-z][a-z-]+)\b")
# "Red oak" and "Red maple" share no genus: most of a list's names must look Latin.
_LATIN_ENDING = re.compile(r"([aiox]|ae|um|[aeinopuy]s|[aeou]r|on|[lrs]e)$")
_ENGLISH = re.compile(
    r"Common|Great(er)?|Little|Lesser|Wild|Black|White|Gr[ae]y|Red|Blue|Green|Yellow|Brown"
    r"|\w+(ern|ed|ish|[ei]an)"
)
_LEAST_LATIN = 0.7


def find_lineages(records: pd.DataFrame) -> dict[str, dict[str, str]]:
    """Give each species' genus and family, as its records state them or its binomial implies."""
    stated = {rank: _commonest(records, "species", rank) for rank in RANKS}
    genera = _genera_of_binomials(records["species"].unique().tolist()) | stated["genus"]
    by_genus = _commonest(records.assign(genus=records["species"].map(genera)), "genus", "family")
    families = {name: by_genus[genus] for name, genus in genera.items() if genus in by_genus}
    return {"genus": genera, "family": families | stated["family"]}


def _commonest(records: pd.DataFrame, key: str, rank: str) -> dict[str, str]:
    stated = records[records[rank] != ""]
    counts = pd.DataFrame({"key": stated[key], "taxon": stated[rank].str.capitalize()})
    return dict(counts.value_counts(ascending=True).index.tolist())


def _genera_of_binomials(species: Sequence[str]) -> dict[str, str]:
    """Take the first word of each Latin name.

    >>> _genera_of_binomials(["Acer opalus", "Platanus x hispanica"])
    {'Acer opalus': 'Acer', 'Platanus x hispanica': 'Platanus'}
    >>> _genera_of_binomials(["Grey heron", "Grey goose", "Rock Pigeon"])
    {}
    >>> _genera_of_binomials(["Quercus robur", "QUERCUS SUBER"])
    {'Quercus robur': 'Quercus', 'QUERCUS SUBER': 'Quercus'}
    """
    # In "Grey Heron" the second capital means something; in "QUERCUS ILEX" it does not.
    cased = {
        name: name.capitalize() if name.isupper() or name.islower() else name for name in species
    }
    binomials = {name: match for name in species if (match := _BINOMIAL.match(cased[name]))}
    latin = [
        _LATIN_ENDING.search(m[2]) and not _ENGLISH.fullmatch(m[1]) for m in binomials.values()
    ]
    is_latin = sum(map(bool, latin)) >= _LEAST_LATIN * len(binomials)
    return {name: match[1] for name, match in binomials.items() if is_latin}


def with_taxonomy(lineages: Lineages, species: Sequence[str], source: Source) -> Lineages:
    """Add what a table of `species` or `genus`, and `family`, says."""
    table = read_table(source, RECORDS, [("family", "genus"), ("species", "class_id", "genus")])
    rows = records_from_table(table, Path.cwd(), strict=False)
    listed = rows["species"].tolist()
    taxa = Taxa([*species, *listed], ids=list(zip(listed, rows["class_id"], strict=True)))
    found, own = find_lineages(rows[rows["species"] != ""]), taxa.numbers(species).tolist()
    added = {}
    for rank in RANKS:
        by_number = dict(zip(taxa.numbers(found[rank]), found[rank].values(), strict=True))
        added[rank] = {s: by_number[n] for s, n in zip(species, own, strict=True) if n in by_number}
    genera = {**_genera_of_binomials(species), **lineages.get("genus", {}), **added["genus"]}
    rows["genus"] = rows["genus"].mask(rows["genus"] == "", rows["species"].map(found["genus"]))
    by_genus = {fold(k): family for k, family in _commonest(rows, "genus", "family").items()}
    families = {name: by_genus[fold(g)] for name, g in genera.items() if fold(g) in by_genus}
    if not (families or any(added.values())):
        raise LifeclefError(
            f"{table.source} names none of the model's species or genera: {list_some(species)}."
        )
    families = {**lineages.get("family", {}), **families, **added["family"]}
    return {"genus": genera, "family": families}


@dataclass(frozen=True)
class HigherTaxa:
    """The taxa of one rank that hold several of a model's species."""

    rank: str
    names: Sequence[str]
    members: Sequence[Ints]

    @classmethod
    def of(cls, lineages: Lineages, species: Sequence[str]) -> list[Self]:
        """Give the ranks that have such taxa, the lowest first."""
        ranks = []
        for rank in RANKS:
            taxa = pd.Series([lineages.get(rank, {}).get(name) for name in species], dtype=object)
            shared = {str(k): v for k, v in taxa.groupby(taxa).indices.items() if len(v) > 1}
            if shared:
                ranks.append(cls(rank, list(shared), list(map(np.asarray, shared.values()))))
        return ranks

    def sum(self, probabilities: Floats) -> Floats:
        """Turn the species' probabilities into (queries, taxa)."""
        return np.column_stack([probabilities[:, own].sum(axis=1) for own in self.members])

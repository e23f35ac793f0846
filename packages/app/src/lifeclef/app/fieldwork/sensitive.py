"""Keeping the exact places of sensitive species out of what is shared."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lifeclef.app.fieldwork.naming import as_scientific
from lifeclef.common.columns import RECORDS
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.names import fold, near_spellings, split_authority
from lifeclef.common.records import full_names
from lifeclef.common.runs import class_ids
from lifeclef.common.tables import MissingColumnError, read_table
from lifeclef.common.taxa import Pairs, SpeciesList, Taxa, read_species_list

log = logging.getLogger(__name__)

CELL_DEGREES = 0.1  # about 11 km
_METRES_A_DEGREE = 111_700  # at its longest
_MOST_SPELLING_SEARCHES = 200


def cell_sizes(
    listed: SpeciesList | None,
    rows: pd.DataFrame,
    species: Sequence[str],
    synonyms: Pairs,
    common_names: Mapping[str, str],
) -> dict[str, float]:
    """Give the cell of each of `species` that is listed, or whose species or genus is."""
    if listed is None:
        return {}
    sizes, synonyms = _read_sizes(listed), [*synonyms, *common_names.items()]
    taxa = Taxa([*species, *sizes], synonyms, list(class_ids(rows).items()))
    spellings = [*species, *sizes, *(name for pair in synonyms for name in pair)]
    by_stem = pd.Series(sizes).groupby(_stem).max().to_dict()
    by_number: dict[int, float] = {}
    for name, number in zip(spellings, taxa.numbers(spellings).tolist(), strict=True):
        words = _stem(name).split()
        stems = (" ".join(words[: count + 1]) for count in range(len(words)))
        by_number[number] = max(by_number.get(number, 0), *(by_stem.get(s, 0) for s in stems), 0)
    own = zip(species, taxa.numbers(species).tolist(), strict=True)
    cells = {name: by_number[number] for name, number in own if by_number[number]}
    if not cells:
        _refuse_other_language(list(sizes), species, spellings, taxa, set(common_names.values()))
    hidden = rows["species"][rows["species"].isin(cells)]
    whose = f", of {list_some(hidden.unique())}" if len(hidden) else ""
    log.info("Sensitive: %s%s.", counted(len(hidden), "record"), whose)
    _warn_of_misspellings([name for name in species if name and name not in cells], list(sizes))
    return cells


def _refuse_other_language(
    listed: Sequence[str],
    species: Sequence[str],
    spellings: Sequence[str],
    taxa: Taxa,
    common: set[str],
) -> None:
    """Scientific names would protect nothing in a table of common ones, or the reverse."""

    def is_latin(name: str) -> bool:
        return name not in common and bool(as_scientific(name))

    are_latin = 2 * sum(map(is_latin, listed)) > len(listed)
    comparable = taxa.numbers(name for name in spellings if is_latin(name) == are_latin)
    if 2 * np.isin(taxa.numbers(species), comparable).sum() < len(species):
        raise LifeclefError(
            f"The sensitive list has names like {listed[0]}, and the table like {species[0]}, so "
            "nothing would be protected. List the table's names, or map them with --names."
        )


def _stem(name: str) -> str:
    stem = split_authority(name)[0] if as_scientific(name) else name
    return fold(stem).removesuffix(" spp.").removesuffix(" sp.")


def _read_sizes(listed: SpeciesList) -> dict[str, float]:
    sizes = dict.fromkeys(read_species_list(listed) or (), CELL_DEGREES)
    if not sizes:
        raise LifeclefError("The list of sensitive species is empty.")
    if isinstance(listed, pd.DataFrame) or (
        isinstance(listed, str | Path) and Path(listed).is_file()
    ):
        with suppress(MissingColumnError):
            table = read_table(listed, {**RECORDS, "degrees": ()}, [("species",), ("degrees",)])
            degrees = table.numbers("degrees", optional=True)
            table.refuse((degrees <= 0) | (degrees > 10), "degrees", "outside 0 to 10.")
            stated = pd.Series(degrees, full_names(table.rows)).dropna().groupby(level=0).max()
            sizes |= {str(name): size for name, size in stated.items()}
    return sizes


def _warn_of_misspellings(exposed: Sequence[str], listed: Sequence[str]) -> None:
    near = [
        f"{name} (it has {spellings[0]})"
        for name in exposed[: max(1, _MOST_SPELLING_SEARCHES**2 // len(listed))]
        if (spellings := near_spellings(name, listed))
    ]
    if near:
        log.warning("Not in the sensitive list, but spelt nearly so: %s.", list_some(near, 20))


def hide(rows: pd.DataFrame, cells: "pd.Series[float]") -> pd.DataFrame:
    """Move the rows that have a cell to its centre, and drop their site, file and time of day.

    Those would tie them to other species' records, whose positions are exact.
    """
    is_hidden = cells.notna()
    centres = coarsen(rows, cells)
    half_diagonal = (
        cells / 2 * np.hypot(1, np.cos(np.radians(centres["latitude"].abs() - cells / 2)))
    )
    uncertainty = np.ceil(half_diagonal * _METRES_A_DEGREE) + rows["uncertainty"].fillna(0)
    hidden: dict[str, Any] = {
        "latitude": centres["latitude"],
        "longitude": centres["longitude"],
        **dict.fromkeys(("site", "locality", "name"), ""),
        "uncertainty": uncertainty,
        "local": rows["local"].dt.normalize(),
        "has_time": False,
        "offset": np.nan,
    }
    changed = {name: rows[name].mask(is_hidden, value) for name, value in hidden.items()}
    return rows.assign(**changed, cell=cells)


def coarsen(rows: pd.DataFrame, cells: "pd.Series[float] | float") -> pd.DataFrame:
    """Give the centres of a fixed grid. Random offsets could be averaged away.

    >>> coarsen(pd.DataFrame({"latitude": [48.8566, 90], "longitude": [-2.3, 180]}), 0.1)
       latitude  longitude
    0     48.85      -2.25
    1     89.95     179.95
    """
    centres = {}
    for name, limit in ("latitude", 90), ("longitude", 180):
        steps = np.floor((rows[name].clip(upper=limit - 1e-6) / cells).round(9))
        centres[name] = pd.Series((steps + 0.5) * cells).round(6).clip(-limit, limit)
    return pd.DataFrame(centres)

"""What the user has said about species, and the slips in names that would bend a score."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Ints
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.names import near_spellings
from lifeclef.common.taxa import SpeciesList, Synonyms, Taxa, read_species_list, read_synonyms

log = logging.getLogger(__name__)

_MOST_SPELLING_SEARCHES = 20  # each compares a name with all of the run's


@dataclass(frozen=True)
class Naming:
    """The lists behind `--names`, `--classes` and `--invasive`."""

    synonyms: Sequence[tuple[str, str]] = ()
    known: Sequence[str] | None = None
    invasive: Sequence[str] | None = None

    @classmethod
    def read(
        cls,
        names: Synonyms | None,
        classes: SpeciesList | None,
        invasive: SpeciesList | None = None,
    ) -> Self:
        """Read each list, from a file or as it is given."""
        return cls(read_synonyms(names), read_species_list(classes), read_species_list(invasive))


def check_naming(naming: Naming, taxa: Taxa, true: list[str], named: list[str]) -> None:
    """A slip in a list of names could raise a score unseen."""
    true = [name for name in dict.fromkeys(true) if name]
    if naming.synonyms:
        by_number = pd.Series(true).groupby(taxa.numbers(true))
        if joined := [" = ".join(names) for _, names in by_number if len(names) > 1]:
            log.warning("--names makes one species of the truth's %s.", list_some(joined))
    for option, names in ("--classes", naming.known), ("--invasive", naming.invasive):
        if names is not None and not np.isin(taxa.numbers(names), taxa.numbers(true)).any():
            raise LifeclefError(f"No species of {option} ({list_some(names, 2)}) is in the truth.")
    if naming.known is not None:
        is_outside = ~np.isin(taxa.numbers(named), taxa.numbers(naming.known))
        if is_outside.any():
            outside = list_some([named[code] for code in np.flatnonzero(is_outside)])
            raise LifeclefError(f"The run names species that --classes lacks: {outside}.")


def report_never_named(
    species: Sequence[str], named: Ints, true: Ints, run: str = "The run"
) -> dict[str, list[str]]:
    """Warn of the true species that a run never names, and give its near spellings of each."""
    named, true = (np.flatnonzero(np.bincount(numbers)) for numbers in (named, true))
    spare = [species[number] for number in np.setdiff1d(named, true)]
    never_named = {
        species[number]: near_spellings(species[number], spare)
        if i < _MOST_SPELLING_SEARCHES
        else []
        for i, number in enumerate(np.setdiff1d(true, named))
    }
    if never_named:
        notes = [
            f"{name} (it has {' and '.join(near)})" if near else name
            for name, near in sorted(never_named.items(), key=lambda item: not item[1])
        ]
        hint = " Map synonyms with --names." if any(never_named.values()) else ""
        log.warning("%s never names %s.%s", run, list_some(notes, 10), hint)
    return never_named

"""Which sightings may be published as records of a species, and under which names."""

import logging
from collections.abc import Sequence

import pandas as pd

from lifeclef.app.fieldwork import Fieldwork
from lifeclef.common.errors import LifeclefError, counted
from lifeclef.common.taxa import find_among, read_synonyms

log = logging.getLogger(__name__)


def require_observations(work: Fieldwork, format: str) -> None:
    if work.sightings.are_places:
        raise LifeclefError(
            f"{format} is for what was seen or heard, and this table only says what is likely at "
            "some places. Export it as parquet."
        )


def sure_rows(work: Fieldwork) -> pd.DataFrame:
    """Give the sightings that the model accepted or a person named, and say what is left out."""
    is_sure = work.rows["is_sure"]
    if not is_sure.all():
        log.warning(
            "Left out %s of %s as unsure. Review them, or set --threshold.",
            *(f"{(~is_sure).sum():,}", counted(len(is_sure), "answer")),
        )
    return work.rows[is_sure]


def renamed(work: Fieldwork, species: Sequence[str]) -> list[str]:
    """Give each species the name that follows it in `names`, if it is there."""
    pairs = read_synonyms(work.options.get("names"))
    places = find_among(species, [one for one, _ in pairs])
    return [name if at < 0 else pairs[at][1] for name, at in zip(species, places, strict=True)]

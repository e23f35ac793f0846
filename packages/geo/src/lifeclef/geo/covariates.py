"""Which of a table's other columns describe the place. One that describes the species is a leak."""

import logging
import re
from functools import cache

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from lifeclef.common.arrays import Ints
from lifeclef.common.columns import find_columns
from lifeclef.common.errors import list_some
from lifeclef.common.tables import without_no_values
from lifeclef.common.values import as_numbers
from lifeclef.geo.columns import OCCURRENCES
from lifeclef.geo.points import Points

log = logging.getLogger(__name__)

_MOSTLY = 0.9
_MOST_JUDGED = 20_000  # records
_NEIGHBOURS = 16
# A column follows the species if that leaves less of its variance than these times what the nearest
# record leaves, of any species and of another. All 39 covariates of disdat pass.
_OF_ANY, _OF_ANOTHER = 2, 0.75
# Numbers that are about the record, and not about its place.
_METADATA = re.compile(
    r"(.*[\W_]|taxon|species|site|plot|user|patch|gbif|glc|catalog|record|.*(?-i:[a-z](?=[A-Z])))?"
    r"(id|key|number|status)|unnamed.*|index|year.*|month|day|(start|end)?_?day_?of_?year|week"
    r"|subset|split|fold|block|test|weight|lat|lon|long|[xy]_epsg.*|num_.*"
    r"|.*(accuracy|precision|uncertainty).*",
    re.IGNORECASE,
)


def likely_covariates(points: Points) -> list[str]:
    """Name the columns of numbers that are no ids, no counts and no traits."""
    points = points[:: -(-len(points) // _MOST_JUDGED)]
    species = pd.factorize(points.rows["species"])[0]
    neighbours = cache(lambda: _neighbours(points, species))
    likely: list[str] = []
    doubtful: list[str] = []
    for name in points.rows.columns:
        if _METADATA.fullmatch(name) or find_columns([name], OCCURRENCES):
            continue
        cells = without_no_values(points.rows[name])
        numbers = pd.Series(as_numbers(cells))
        is_numeric = numbers.count() >= max(_MOSTLY * (cells != "").sum(), len(cells) / 2)
        if not is_numeric or numbers.nunique() < 2:
            continue
        by_place = numbers.groupby(list(points.positions.pair))
        varies_at_a_place = (by_place.nunique() > 1).sum() > (by_place.size() > 1).sum() / 2
        counts_rows = (numbers.diff() > 0).mean() > _MOSTLY and not (numbers.dropna() % 1).any()
        if varies_at_a_place or counts_rows or _follows_species(numbers, species, neighbours()):
            doubtful.append(name)
        else:
            likely.append(name)
    if doubtful:
        log.info(
            "These columns seem to be about the record or its species, and are no covariates "
            "unless --covariates names them: %s.",
            list_some(doubtful, 12),
        )
    return likely


def _follows_species(numbers: "pd.Series[float]", species: Ints, neighbours: Ints) -> bool:
    """Compare the ranks' variance within species with that between neighbours."""
    ranks = numbers.rank(pct=True)
    by_species = ranks.groupby(species)
    freedom = ranks.count() - (by_species.count() > 0).sum()
    within = ((ranks - by_species.transform("mean")) ** 2).sum() / max(freedom, 1)
    of_any, of_another = (((ranks - ranks.to_numpy()[n]) ** 2).mean() / 2 for n in neighbours)
    return bool(within <= _OF_ANY * of_any and within <= _OF_ANOTHER * of_another)


def _neighbours(points: Points, species: Ints) -> Ints:
    """Give each record's nearest, and its nearest of another species: a random one if none is."""
    places, own = points.positions.kilometres(), np.arange(len(points))
    nearest = KDTree(places).query(places, np.arange(min(_NEIGHBOURS, len(points))) + 1)[1]
    anywhere = np.random.default_rng(0).integers(len(points), size=nearest.shape)
    candidates = np.hstack([nearest, anywhere])
    differs = candidates != own[:, None], species[candidates] != species[:, None]
    chosen: Ints = candidates[own, np.argmax(differs, axis=2)]
    return chosen

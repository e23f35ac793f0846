"""The rows that are no presence of a species at a place, by what they say or where they lie."""

import logging
import re
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from lifeclef.common.arrays import Bools
from lifeclef.common.columns import column_key
from lifeclef.common.errors import counted, list_some
from lifeclef.common.tables import without_no_values
from lifeclef.common.values import TRUE
from lifeclef.geo.points import FAR, SWAPPED, Points, spread

if TYPE_CHECKING:
    from lifeclef.geo.rasters import Rasters

log = logging.getLogger(__name__)

_ZERO = r"0+([.,]0*)?"
_ABSENT = "abs(ent|ence)?|not? ?(detected|found|seen)"
_NO = rf"{_ZERO}|-1|false|faux|falsch|falso|f|non?|n|a|{_ABSENT}"
_YES = (
    r"0*[1-9]\d*([.,]\d*)?|true|vrai|wahr|verdadero|t|yes|y|oui|ja|x|p|pr[eé]s(ent|ence|ente)?"
    "|detected|found|seen|common|rare|irregular"
)
# These say whether the species was there, if all their cells are a yes or a no.
_MAY_BE_PRESENCE = re.compile(
    "p[ab]|pres(ent|ence)?(abs(ent|ence)?)?|occ(urrence)?|observed|detect(ed|ion)|found|seen"
)
_ABOVE_SPECIES = "kingdom|phylum|class|order|(sub|super)?family|tribe|(sub)?genus|spuh|slash"
_HIGHER_NAME = r"[A-Z][a-z]+( spp?\.?|idae|inae|aceae|ales|formes|oidea|ptera)"
# Each reason, and the cells of each column that give it.
_MARKS = {
    "an absence": {"presence": _NO, "status": _ABSENT, "count": _ZERO},
    "not wild": {"basis": "(fossil|living)[_ ]?specimen", "captive": "|".join(TRUE)},
    "rejected by a reviewer": {"approved": _NO},
    "not named to species": {"species": "", "rank": _ABOVE_SPECIES},
}
_NEAR = 0.35  # of the points' spread: how near to another a mirrored point comes if swapped back
_LEAST_TO_JUDGE = 10
_STRAY_SHARE = 0.01


def marked_rows(points: Points, covariates: Collection[str]) -> dict[str, Bools]:
    """Give, for each reason, the rows that state it. `covariates` state nothing."""
    rows, none = points.rows, np.zeros(len(points), dtype=bool)

    def matches(patterns: Mapping[str, str]) -> Iterator[Bools]:
        return (_matches(rows[name], patterns[name]) for name in patterns if name in rows)

    marks = {why: np.any([none, *matches(patterns)], axis=0) for why, patterns in _MARKS.items()}
    marks["not named to species"] |= _above_species(rows)
    if "presence" in rows:
        marks["not stated to be present"] = ~_matches(rows["presence"], f"{_YES}|")
    for name in rows.columns:
        key = column_key(name)
        if _MAY_BE_PRESENCE.fullmatch(key) and key not in map(column_key, covariates):
            cells = without_no_values(rows[name])
            if _matches(cells, f"{_YES}|{_NO}|").all():
                marks[f"an absence, by the column {name}"] = _matches(cells, _NO)
    return marks


def _matches(cells: "pd.Series[str]", pattern: str) -> Bools:
    return cells.str.lower().str.fullmatch(f"(?:{pattern})").to_numpy(bool)


def _above_species(rows: pd.DataFrame) -> Bools:
    """Know a genus or a family by its name, among binomials. iNaturalist exports state no rank."""
    names = pd.Series(rows["species"].unique(), dtype="str")
    genera = names.str.extract(r"^([A-Z][a-z]+) [a-z]{3}")[0].dropna()
    is_word = names.str.fullmatch("[A-Z][a-z]+")
    is_higher = names.str.fullmatch(_HIGHER_NAME) | names.isin(genera)
    is_higher |= is_word & ("quality_grade" in rows)
    return rows["species"].isin(names[is_higher & (len(genera) > len(names) / 2)]).to_numpy()


def mirrored_rows(points: Points, rasters: "Rasters | None") -> dict[str, Bools]:
    """Find the points that are far from the others, and would be among them if swapped.

    They may be a second range, as Ethiopia mirrors Italy. So they go only if they are a few strays,
    or lie off the rasters; otherwise they are named and kept.
    """
    if not points.positions.on_globe or len(points) < _LEAST_TO_JUDGE:
        return {}
    places = points.positions.kilometres()
    away, usual = spread(places)
    is_far = away > FAR * usual
    is_mirrored = is_far.copy()
    if is_far.any():
        swapped = points.positions[is_far].swapped().kilometres()
        is_mirrored[is_far] = KDTree(places[~is_far]).query(swapped)[0] < _NEAR * usual
    if rasters:
        return {SWAPPED: is_mirrored & ~rasters.covers(points.positions)}
    if is_mirrored.sum() <= max(1, _STRAY_SHARE * len(points)):
        return {SWAPPED: is_mirrored}
    log.warning(
        "%s: %s may have %s, and are kept: row %s.",
        *(points.table.source, counted(is_mirrored.sum(), "row"), SWAPPED),
        list_some(points.rows.index[is_mirrored]),
    )
    return {}

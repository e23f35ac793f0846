"""A table as it stands after review: with a person's decisions, and the site's thresholds."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Array, Bools
from lifeclef.common.claims import Claims
from lifeclef.common.decisions import Decision, Store, Threshold
from lifeclef.common.errors import list_some
from lifeclef.common.origin import Origin
from lifeclef.common.tables import PathLike

log = logging.getLogger(__name__)

BELOW = "below threshold"
CHECKED = ("confirmed", "corrected")
DROPPED = ("rejected", "nothing", BELOW)
_DIGITS = 4  # of a probability, that are the same when one model is run twice


def apply_decisions(
    rows: pd.DataFrame,
    store: PathLike,
    *,
    paths: Mapping[str, str] | None = None,
    origin: Origin | None = None,
    keep_dropped: bool = False,
) -> pd.DataFrame:
    """Apply a store's decisions and thresholds to predictions, sound events or boxes.

    Adds `review`, which is "confirmed", "corrected" or "", and `proposed`, the model's species.
    What a person named, or reaches its threshold, is `accepted`. A corrected species has
    probability 1, and a named query keeps only its first row. What was "rejected", is "nothing" or
    lies "below threshold" is left out, unless `keep_dropped`. The index is kept. A store that does
    not exist holds no decisions.

    A decision does not count for another file of the same name, if `paths` or a column `path`
    says where the files are. Nor does a threshold for another model than the table's `origin`.
    """
    kept = Store(Path(store))
    decisions, thresholds = kept.decisions(), kept.thresholds()
    if rows.empty or not (decisions or thresholds):
        return rows.assign(review="", proposed=rows["species"])
    claims = Claims(rows, paths)
    claims.originals.warn_of_changes(decisions)
    verdicts, names = np.full((2, len(claims)), "", object)
    in_force = thresholds_in_force(claims, thresholds, decisions, origin)
    is_passed = np.zeros(len(rows), bool)
    if "probability" in rows:
        least = {one.species: one.threshold for one in in_force}
        margins = claims.heads["probability"] - [least.get(name, np.nan) for name in claims.species]
        verdicts[margins < 0] = BELOW
        is_passed = (margins >= 0).to_numpy()[claims.of_row]
        if claims.key == "query":
            is_passed &= np.isin(np.arange(len(rows)), claims.members.firsts)
    for claim, (verdict, name, _) in claims.outcomes(decisions).items():
        if verdict != "skipped":
            verdicts[claim], names[claim] = verdict, name
    reviewed = _with_verdicts(rows, verdicts[claims.of_row], names[claims.of_row], is_passed)
    reviewed = _without_repeats(reviewed, claims)
    if not keep_dropped:
        reviewed = reviewed[~reviewed["review"].isin(DROPPED)]
    coded = rows.select_dtypes("category").columns
    return reviewed.assign(**{name: _in_order_of_appearance(reviewed[name]) for name in coded})


def model_of(origin: Origin | None) -> str:
    """Name a table's model as a threshold does."""
    return (origin.digest or origin.model) if origin else ""


def thresholds_in_force(
    claims: Claims,
    thresholds: Sequence[Threshold],
    decisions: Iterable[Decision],
    origin: Origin | None,
) -> list[Threshold]:
    """Leave out the thresholds that were set on other scores.

    If a threshold's sample is in the table, its probabilities tell. If not, its model does.
    """
    changed = {one.file for one in decisions if not claims.originals.is_unchanged(one)}
    sampled = {file for one in thresholds for file, _ in one.sample} - changed
    own = claims.heads[claims.heads[claims.key].isin(sampled)]
    scores = own.reindex(columns=["probability"])["probability"].astype(float).round(_DIGITS)
    files = set(own[claims.key])
    now = set(zip(own[claims.key], own["species"], scores, strict=True))

    def holds(one: Threshold) -> bool:
        same = [
            (file, one.species, np.round(probability, _DIGITS)) in now
            for file, probability in one.sample
            if file in files
        ]
        return 2 * sum(same) >= len(same) if same else one.model == model_of(origin)

    if stale := [one.species for one in thresholds if not holds(one)]:
        log.warning(
            "The thresholds of %s were set on another model's scores, and are not used. "
            "Review a new sample.",
            list_some(stale),
        )
    return [one for one in thresholds if one.species not in stale]


def _with_verdicts(
    rows: pd.DataFrame, verdicts: Array, names: Array, is_passed: Bools
) -> pd.DataFrame:
    is_checked, is_corrected = names != "", verdicts == "corrected"
    proposed = rows["species"].astype("str")
    rows = rows.assign(
        species=proposed.mask(is_corrected, names),
        review=pd.array(verdicts, "str"),
        proposed=proposed,
    )
    for column, where, value in [
        ("probability", is_corrected, 1.0),
        ("unknown", is_checked, 0.0),
        ("accepted", is_checked | is_passed, True),
        ("accepted", np.isin(verdicts, DROPPED), False),
    ]:
        if column in rows:  # the readers of detections leave further columns as text
            is_text = rows[column].dtype.kind not in "fb"
            rows[column] = rows[column].mask(where, str(value).lower() if is_text else value)
    if "class_id" in rows:
        ids = rows.drop_duplicates("proposed").set_index("proposed")["class_id"]
        rows["class_id"] = rows["class_id"].mask(is_corrected, rows["species"].map(ids).fillna(""))
    return rows


def _without_repeats(rows: pd.DataFrame, claims: Claims) -> pd.DataFrame:
    """A query that was named has no runners-up, and a sound is not of one species twice."""
    if claims.key == "video":
        return rows
    same = ["query"] if claims.key == "query" else ["file", "start", "end", "species"]
    places = np.flatnonzero(rows["review"].isin(CHECKED))
    checked = rows.iloc[places].set_axis(places)
    checked = checked.sort_values("rank" if claims.key == "query" else "review", kind="stable")
    return rows[~np.isin(np.arange(len(rows)), checked.index[checked.duplicated(same)])]


def _in_order_of_appearance(column: pd.Series) -> pd.Categorical:
    codes, names = pd.factorize(column.astype("str"))
    return pd.Categorical.from_codes(codes, names, validate=False)

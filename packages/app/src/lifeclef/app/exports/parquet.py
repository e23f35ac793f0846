"""Every row of a table, typed, with its site, position and time."""

import numpy as np
import pandas as pd

from lifeclef.app.exports.records import renamed
from lifeclef.app.fieldwork import Fieldwork
from lifeclef.common.sightings import NAME_COLUMN

_NUMBERS = ("higher_probability", "low", "high", "unknown")
# Any other column, the user's own included, might tell where a sensitive species is.
_HARMLESS = ("rank", "species", "class_id", "probability", "unknown", "accepted", "score", "review")


def whole_table(work: Fieldwork) -> pd.DataFrame:
    """Add `sure`, `site`, `latitude`, `longitude`, `local_time` and `utc_offset`, in minutes."""
    table, key = work.sightings.table.reset_index(drop=True), NAME_COLUMN[work.sightings.kind]
    own = work.rows.set_index("id").reindex(table["id"].astype("str")).reset_index(drop=True)
    ids, table = table["id"], table.drop(columns=["id", "path", "optional"], errors="ignore")
    for column in table.columns.intersection(list(_NUMBERS)):
        table[column] = pd.to_numeric(table[column], errors="coerce")
    species = table["species"].unique().tolist()
    table["species"] = table["species"].map(dict(zip(species, renamed(work, species), strict=True)))
    is_best = (
        table["rank"] == table.groupby(ids)["rank"].transform("min") if key == "query" else True
    )
    is_hidden = own["cell"].notna()
    if is_hidden.any():
        table = _hidden(table, is_hidden, ids, key)
    table = table.astype({key: "str", "species": "str"}).assign(
        sure=own["is_sure"] & is_best,
        **{name: own[name] for name in ("site", "latitude", "longitude")},
        date=own["local"].dt.date,
        local_time=own["local"].where(own["has_time"]),
        utc_offset=own["offset"].astype("Int16"),
    )
    # Where they stood, their neighbours would give the sensitive rows' place away.
    last = table[is_hidden].sort_values(["date", key], kind="stable")
    return pd.concat([table[~is_hidden], last], ignore_index=True) if len(last) else table


def _hidden(
    table: pd.DataFrame, is_hidden: "pd.Series[bool]", ids: pd.Series, key: str
) -> pd.DataFrame:
    codes = pd.factorize(ids[is_hidden])[0]
    numbers = np.random.default_rng().permutation(codes.max() + 1)[codes] + 1
    table = table.astype(dict.fromkeys(table.select_dtypes(bool), "boolean"))
    table = table.astype(dict.fromkeys(table.select_dtypes(int), "Int64"))
    others = {name: cells.mask(is_hidden) for name, cells in table.items() if name not in _HARMLESS}
    table = table.assign(**{str(name): cells for name, cells in others.items()}).astype(
        {key: "str"}
    )
    table.loc[is_hidden, key] = [f"withheld {number}" for number in numbers]
    return table

"""Suitability against independent presence-absence surveys."""

import numpy as np
import pandas as pd

from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.rankings import Rankings
from lifeclef.common.tables import Source, Table, read_table
from lifeclef.common.taxa import find_among
from lifeclef.geo.columns import OCCURRENCES

_SITES = {"id": OCCURRENCES["id"]}


def survey_aucs(suitability: Source, surveys: Source) -> pd.DataFrame:
    """Give each species' ROC AUC: the chance that a site with it outscores a site without.

    Both tables have an `id` and a column for each species. In the surveys, 0 is an absence, more is
    a presence, and an empty cell was not surveyed. A surveyed site with no suitability comes last.

    >>> suitability = pd.DataFrame({"id": [1, 2, 3], "Abies alba": [0.9, 0.5, 0.1]})
    >>> survey_aucs(suitability, pd.DataFrame({"id": [3, 2, 1], "abies_alba": [1, 0, 1]}))
          species  presences  absences  auc
    0  Abies alba          2         1  0.5
    """
    predicted, surveyed = (_read_sites(source) for source in (suitability, surveys))
    rows = pd.Index(predicted.rows["id"]).get_indexer(pd.Index(surveyed.rows["id"]))
    if (rows < 0).all():
        raise LifeclefError(f"{surveyed.source} and {predicted.source} have no id in common.")
    ours, theirs = (table.rows.columns.drop("id").tolist() for table in (predicted, surveyed))
    scores = []
    for name, place in zip(ours, find_among(ours, theirs), strict=True):
        if place >= 0:
            counts = surveyed.numbers(theirs[place], optional=True)
            is_known = np.isfinite(counts)
            values = np.where(rows < 0, -np.inf, predicted.numbers(name)[rows])[is_known]
            present = counts[is_known] > 0
            auc = Rankings.of_rows(values[None], present[None]).roc_aucs(np.ones(len(values)))[0]
            scores.append((name, int(present.sum()), int((~present).sum()), auc))
    if not scores:
        raise LifeclefError(
            f"{surveyed.source} has no column for any of {list_some(ours, 3)}. Give it a row for "
            "each site, and a column of 0 and 1 for each species."
        )
    return pd.DataFrame(scores, columns=["species", "presences", "absences", "auc"])


def _read_sites(source: Source) -> Table:
    table = read_table(source, _SITES, [("id",)])
    table.refuse(table.rows["id"].duplicated(), "id", "as on an earlier row. Give a row a site.")
    return table

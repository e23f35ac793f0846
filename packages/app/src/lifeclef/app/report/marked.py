"""Answers beside their truth: what the scores' sections are made of, whatever was scored."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lifeclef.app.report.page import Column, Sheet
from lifeclef.common.figures import Estimate

_Z = 1.96  # for 95%


@dataclass(frozen=True)
class Marked:
    summary: str
    figures: Mapping[str, Estimate]  # the main one first
    species: Sheet
    # Sightings with `true` and `is_right`. Nothing was there if `true` is "", and nothing was
    # detected if `species` is.
    rows: pd.DataFrame
    noun: str = "answer"
    caveat: str = ""  # on the calibration
    never_named: Mapping[str, list[str]] = field(default_factory=dict)  # and near spellings
    has_confusions: bool = True  # not at a place, where other species than the true one live too


def wilson(shares: pd.Series, counts: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Give Wilson's 95% interval for shares of independent trials.

    >>> [round(side.item(), 3) for side in wilson(pd.Series([0.8]), pd.Series([10]))]
    [0.49, 0.943]
    """
    centre = shares + _Z**2 / (2 * counts)
    reach = _Z * np.sqrt(shares * (1 - shares) / counts + _Z**2 / (4 * counts**2))
    return (centre - reach) / (1 + _Z**2 / counts), (centre + reach) / (1 + _Z**2 / counts)


def usual_mistakes(rows: pd.DataFrame) -> "pd.Series[str]":
    """Give the species that each is most often taken for, and how often."""
    wrong = rows[~rows["is_right"] & (rows["species"] != "") & (rows["true"] != rows["species"])]
    pairs = wrong[["true", "species"]].value_counts().reset_index().drop_duplicates("true")
    mistakes: pd.Series[str] = pairs["species"] + " (" + pairs["count"].astype("str") + ")"
    return mistakes.set_axis(pairs["true"])


def ranking_sheet(rows: pd.DataFrame, unit: str, has_confusions: bool = True) -> Sheet:
    """Score each species of queries that have a `reciprocal` rank and an `observation`."""
    each = rows.groupby("true")
    table = pd.DataFrame(
        {
            "queries": each.size(),
            "observations": each["observation"].nunique(),
            "top1": each["is_right"].mean(),
            "mrr": each["reciprocal"].mean(),
        }
    )
    table["top1_low"], table["top1_high"] = wilson(table["top1"], table["observations"])
    table["precision"] = rows.groupby("species")["is_right"].mean()
    table["mistake"] = usual_mistakes(rows)
    table = table.sort_values(["mrr", "queries"], ascending=[True, False])
    columns = [
        Column("true", "Species", "species"),
        Column("queries", unit, "count"),
        Column("observations", "Observations", "count"),
        Column("top1", "Named rightly", "range"),
        Column("mrr", "MRR", "number"),
        Column("precision", "Right when named", "share"),
    ]
    if has_confusions:
        columns.append(Column("mistake", "Most taken for", "species"))
    return Sheet(table.reset_index(), columns)

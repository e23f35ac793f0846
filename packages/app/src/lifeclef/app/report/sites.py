"""The sections that compare sites, and fish deployments."""

import posixpath

import pandas as pd

from lifeclef.app.fieldwork import Fieldwork
from lifeclef.app.report.page import Column, Page, Sheet

_MOST_SPECIES = 24  # columns; a site is a row, so there may be any number
_MOST_ROWS = 300


def add_sites(page: Page, work: Fieldwork, found: pd.DataFrame, noun: str) -> None:
    files, found = work.files[work.files["site"] != ""], found[found["site"] != ""]
    if files.empty:
        return
    each = files.groupby("site")
    table = pd.DataFrame(
        {
            "files": each.size(),
            "minutes": each["seconds"].sum(min_count=1) / 60,
            "richness": found.groupby("site")["species"].nunique(),
        }
    ).fillna({"richness": 0})
    counts = found.groupby(["site", "species"]).size()
    columns = [
        Column("site", "Site", "text"),
        Column("files", "Files", "count"),
        Column("minutes", "Minutes", "count"),
        Column("richness", "Species", "count"),
    ]
    _add_matrix(page, "Sites", f"{noun.title()}s at each site", table, columns, counts)


def add_max_n(page: Page, counts: pd.DataFrame) -> None:
    names = counts["deployment"].unique()
    folder = "/".join(posixpath.commonprefix([name.split("/")[:-1] for name in names]))
    counts = counts.assign(deployment=counts["deployment"].str.removeprefix(f"{folder}/"))
    table = counts.groupby("deployment")[["frames"]].first().astype(float)
    seen = counts[counts["max_n"] > 0].set_index(["deployment", "species"])["max_n"]
    columns = [Column("deployment", "Deployment", "text"), Column("frames", "Frames", "count")]
    lead = "The most fish in one frame of each deployment, unsure tracks included"
    _add_matrix(page, "MaxN", lead, table, columns, seen)


def _natural(names: pd.Index) -> pd.Index:
    """Sort site2 before site10."""
    return names.str.replace(r"\d+", lambda digits: digits[0].zfill(20), regex=True)


def _add_matrix(
    page: Page,
    heading: str,
    lead: str,
    table: pd.DataFrame,
    columns: list[Column],
    cells: pd.Series,
) -> None:
    totals = cells.groupby(level="species").sum().sort_values(ascending=False, kind="stable")
    species = totals.index[:_MOST_SPECIES]
    if len(species) < len(totals):
        lead += f", for the {len(species)} commonest species"
    if len(table) > _MOST_ROWS:
        lead += f". These are the first {_MOST_ROWS} of {len(table):,}"
    table = table.sort_index(key=_natural).head(_MOST_ROWS)
    for number, name in enumerate(species):
        table[f"species {number}"] = cells.xs(name, level="species").reindex(
            table.index, fill_value=0
        )
        columns.append(Column(f"species {number}", name, "heat"))
    page.add("sheet", heading, f"{lead}.", sheet=Sheet(table.reset_index(), columns))

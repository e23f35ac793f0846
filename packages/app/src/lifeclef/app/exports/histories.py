"""Detection histories: site by day by species, with the effort behind each."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lifeclef.app.exports.records import renamed, require_observations, sure_rows
from lifeclef.app.fieldwork import Fieldwork
from lifeclef.app.fieldwork.naming import is_other_sound
from lifeclef.app.fieldwork.sensitive import coarsen
from lifeclef.app.fieldwork.situating import POSITION
from lifeclef.app.fieldwork.times import split_by_hour
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.taxa import Taxa, read_synonyms

log = logging.getLogger(__name__)

MOST_ROWS = 20_000_000
_NO_SITE = "unnamed"


def occupancy(work: Fieldwork, species: Sequence[str] | None = None) -> pd.DataFrame:
    """Give a row for every site, day and species, from the first day to the last.

    `detected`, `detections`, `files` and `minutes` are empty where nothing was analysed.
    """
    require_observations(work, "An occupancy table")
    if not work.knows_effort:
        raise LifeclefError(
            "The table does not say in which files nothing was found, and those are the zeros. "
            "Keep its .files.csv beside it, or give the analysed recordings as --data."
        )
    files = _dated(work.files)
    files = files.assign(site=_sites(files))
    hours = split_by_hour(files)
    daily = hours.groupby(["site", hours["hour"].dt.normalize().rename("date")])
    effort = pd.DataFrame(
        {"files": daily["file"].nunique(), "minutes": daily["minutes"].sum(skipna=False).round(3)}
    )
    found = _detections(work, files, species)
    names = found["species"].cat.categories
    days = effort.index.get_level_values("date")
    sites, days = sorted(set(files["site"])), pd.date_range(days.min(), days.max())
    if len(sites) * len(days) * len(names) > MOST_ROWS:
        raise LifeclefError(
            f"{counted(len(sites), 'site')} by {counted(len(days), 'day')} (from {days[0].date()}) "
            f"by {len(names):,} species is more than {MOST_ROWS:,} rows. Name fewer species with "
            "--classes, or export a season at a time."
        )
    places = files.groupby("site")[POSITION].median().round(7)
    visits = effort.reindex(pd.MultiIndex.from_product([sites, days], names=["site", "date"]))
    counts = np.zeros((len(visits), len(names)), np.int64)
    visit = visits.index.get_indexer(pd.MultiIndex.from_frame(found[["site", "date"]]))
    np.add.at(counts, (visit[visit >= 0], found["species"].cat.codes[visit >= 0]), 1)
    visits = visits.astype({"files": "Int64"}).reset_index().join(places, on="site")
    visits["date"] = visits["date"].dt.strftime("%Y-%m-%d")
    rows = visits.loc[visits.index.repeat(len(names))].reset_index(drop=True)
    detections = pd.Series(counts.ravel(), dtype="Int64").where(rows["files"].notna())
    rows = rows.assign(
        species=pd.Categorical.from_codes(np.tile(np.arange(len(names)), len(visits)), names),
        detected=detections.clip(upper=1),
        detections=detections,
    )
    rows = rows[
        ["site", "date", "species", "detected", "detections", "minutes", "files", *POSITION]
    ]
    return _without_places(rows, max(work.cells.values())) if work.cells else rows


def _dated(files: pd.DataFrame) -> pd.DataFrame:
    undated = files["name"][files["local"].isna()]
    way_out = "Give a date in DATA, in the files' names, or in --deployments."
    if len(undated) == len(files):
        raise LifeclefError(f"No file has a date. {way_out}")
    if len(undated):
        count, some = counted(len(undated), "file"), list_some(undated, 3)
        log.warning("Left out %s without a date: %s. %s", count, some, way_out)
    return files.drop(undated.index)


def _sites(files: pd.DataFrame) -> "pd.Series[str]":
    """A file of no site is of its position, to about 100 m."""
    north, east = (files[name].round(3).astype("str") for name in POSITION)
    return files["site"].mask(files["site"] == "", (north + " " + east).fillna(_NO_SITE))


def _detections(work: Fieldwork, files: pd.DataFrame, listed: Sequence[str] | None) -> pd.DataFrame:
    rows = sure_rows(work)
    if listed is None:
        known = [*work.proposed, *(name for name in work.maker.species if not is_other_sound(name))]
        if not known:
            raise LifeclefError("The table names no species. List those sought with --classes.")
        names = dict(zip(known, renamed(work, known), strict=True))
        listed = sorted(set(names.values()))
    else:
        taxa = Taxa([*listed, *work.proposed], read_synonyms(work.options.get("names")))
        asked = dict(zip(taxa.numbers(listed[::-1]).tolist(), listed[::-1], strict=True))
        own = zip(work.proposed, taxa.numbers(work.proposed).tolist(), strict=True)
        names, listed = {name: asked[n] for name, n in own if n in asked}, sorted(asked.values())
        if absent := sorted(set(listed) - set(names.values())):
            log.warning(
                "Never named, and so 0 wherever anything was analysed: %s.", list_some(absent)
            )
    found = {
        "site": work.sightings.rows["name"].map(files.set_index("name")["site"]),
        "date": rows["local"].dt.normalize(),
        "species": rows["species"].map(names).astype(pd.CategoricalDtype(listed)),
    }
    return pd.DataFrame(found).dropna()


def _without_places(rows: pd.DataFrame, cell: float) -> pd.DataFrame:
    """All species share the sites, so every site loses its name and its exact position."""
    log.info("Sites are numbered, and placed to %g degrees, for every species.", cell)
    rows = rows.drop(columns=POSITION).join(coarsen(rows, cell))
    order = rows.groupby("site")[[*POSITION, "minutes", "detections"]].sum()
    order = order.sort_values(list(order.columns))  # the alphabet would hint at the names
    digits = len(str(len(order)))
    numbers = {site: f"site {number:0{digits}}" for number, site in enumerate(order.index, 1)}
    rows["site"] = rows["site"].map(numbers)
    return rows.sort_values("site", kind="stable", ignore_index=True)

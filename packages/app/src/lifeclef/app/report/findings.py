"""The sections on what was found: which species, where and when."""

import numpy as np
import pandas as pd

from lifeclef.app.fieldwork import Fieldwork
from lifeclef.app.fieldwork.counting import count_fish
from lifeclef.app.report.gallery import Gallery, sureness
from lifeclef.app.report.maps import add_map
from lifeclef.app.report.page import Column, Page, Sheet
from lifeclef.app.report.sites import add_max_n, add_sites
from lifeclef.app.report.timing import add_times
from lifeclef.common.errors import counted
from lifeclef.common.reviewed import CHECKED

UNNAMED = "not named"
_MOST_EXAMPLES = 96  # about 3 MB of sounds
_NOUNS = {"rankings": "record", "events": "detection", "boxes": "track"}


def describe_findings(page: Page, work: Fieldwork, gallery: Gallery) -> None:
    noun = "point" if work.sightings.are_places else _NOUNS[work.sightings.kind]
    rows = work.rows.replace({"species": {"": UNNAMED}})
    found = rows[rows["is_sure"]] if rows["is_sure"].any() else rows
    _add_summary(page, work, found, noun)
    if rows.empty:
        return
    table, later = _species_table(rows, found), Page("")
    add_map(later, work, found, noun)
    add_sites(later, work, found, noun)
    if work.sightings.are_places:
        table = table.drop(columns="days")
    else:
        table = table.assign(**add_times(later, work, found, noun))
    if work.sightings.kind == "boxes":
        counts = count_fish(work)
        table["max_n"] = counts.groupby("species")["max_n"].max()
        add_max_n(later, counts[~counts["species"].isin(work.cells)])
    columns = [
        Column("species", "Species", "species"),
        Column("found", f"{noun.title()}s", "bar"),
        Column("checked", "Checked", "count"),
        Column("unsure", "Unsure", "count"),
        Column("best", "Best probability", "number"),
        Column("max_n", "MaxN", "count"),
        Column("sites", "Sites", "count"),
        Column("days", "Days", "count"),
        Column("by_day", "First day to last", "spark"),
        Column("by_hour", "0 to 24 h", "spark"),
    ]
    lead = "The likeliest species of each point." if work.sightings.are_places else ""
    page.add("sheet", "Species", lead, sheet=Sheet(table.reset_index(), columns))
    page.sections += later.sections
    page.notes += later.notes
    _add_examples(page, rows, found, table, gallery)


def _add_summary(page: Page, work: Fieldwork, found: pd.DataFrame, noun: str) -> None:
    files, verdicts = work.files, work.verdicts
    days = files["local"].dropna().dt.strftime("%Y-%m-%d")
    span = " to ".join(dict.fromkeys([days.min(), days.max()])) if len(days) else ""
    species, checked = len(set(found["species"]) - {UNNAMED}), found["review"].isin(CHECKED).sum()
    if work.sightings.are_places:
        page.summary = "What a model expects at each point. These are not observations."
        page.tiles += [(f"{len(found):,}", "Points", ""), (f"{species:,}", "Likeliest species", "")]
        return
    unsure, sites = len(work.rows) - len(found), len(set(files["site"]) - {""})
    minutes = files["seconds"].sum() / 60
    effort = f"{minutes / 60:,.1f} hours" if minutes >= 120 else f"{minutes:,.1f} minutes"
    is_guesswork = bool(species) and not found["is_sure"].any()
    doubt = "all unsure" if is_guesswork else f"and {unsure:,} unsure" if unsure else ""
    page.tiles += [
        (f"{species:,}", "Species proposed" if is_guesswork else "Species found", ""),
        (f"{len(found):,}", f"{noun.title()}s", doubt),
        (f"{len(files):,}", "Files analysed", effort if minutes else ""),
        (f"{checked:,}", "Checked by a person", ""),
    ]
    where = f" at {counted(sites, 'site')}" if sites else f" in {counted(len(files), 'file')}"
    page.summary = page.summary or f"What was found{where}{', ' * bool(span)}{span}."
    if is_guesswork:
        page.notes.append(
            "No answer is sure enough to count, so this page shows the model's best guesses. "
            "Check them before you rely on any."
        )
    elif unsure:
        rule = "the model accepted it"
        rule = rule if work.threshold is None else f"its probability is {work.threshold:g} or more"
        page.notes.append(f"A {noun} counts if {rule}, or a person named it. The rest are unsure.")
    if len(verdicts):
        told = ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.items())
        page.notes.append(f"A person's decisions and the site's thresholds are applied: {told}.")
    if not work.knows_effort:
        page.notes.append("Files in which nothing was found are not counted: --data adds them.")
    if work.cells:
        page.notes.append("Sensitive species have coarse positions, and no site or time of day.")


def _species_table(rows: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    table = rows.groupby("species").agg(all=("id", "size"))
    table["best"] = rows[rows["review"] != "corrected"].groupby("species")["probability"].max()
    table["found"] = found["species"].value_counts().reindex(table.index, fill_value=0)
    table["unsure"] = table["all"] - table["found"]
    table["checked"] = found["species"][found["review"].isin(CHECKED)].value_counts()
    table["sites"] = found[found["site"] != ""].groupby("species")["site"].nunique()
    table["days"] = found["local"].dt.normalize().groupby(found["species"]).nunique()
    table = table.replace({"unsure": 0, "days": 0}, np.nan)
    return table.sort_values(["found", "all"], ascending=False, kind="stable")


def _add_examples(
    page: Page, rows: pd.DataFrame, found: pd.DataFrame, table: pd.DataFrame, gallery: Gallery
) -> None:
    """The surest alone would flatter the model, so the middle one and the least sure come too."""
    species = table.index[:_MOST_EXAMPLES]
    each = min(3, _MOST_EXAMPLES // len(species))
    shown = pd.concat([found, rows[~rows["species"].isin(found["species"])]])
    shown = shown[shown["species"].isin(species)].sort_values("probability", ascending=False)
    groups = shown.groupby("species")
    place, last = groups.cumcount(), groups["id"].transform("size") - 1
    shown = shown[
        (place == 0) | ((place == last) & (each > 1)) | ((place == last // 2) & (each > 2))
    ]
    captions = sureness(shown)
    captions = captions.where(shown["is_sure"], captions + ", unsure")
    captions = captions.mask(shown["review"].isin(CHECKED), shown["review"] + " by a person")
    examples = gallery.examples(shown.assign(caption=captions.str.removeprefix(", ")), "species")
    if examples:
        which = [
            "The surest",
            "The surest and the least sure",
            "The surest, the middle and the least sure",
        ]
        whose = (
            "each species"
            if len(species) == len(table)
            else f"the {len(species)} commonest species"
        )
        cards = [
            {"species": name, "count": table["found"][name], "examples": examples[name]}
            for name in species
            if name in examples
        ]
        most = max(map(len, examples.values()))
        page.add("gallery", "Examples", f"{which[each - 1]} of {whose}.", cards=cards, each=most)

"""The sections on how good the answers are."""

import numpy as np
import pandas as pd

from lifeclef.app.report.gallery import Gallery, sureness
from lifeclef.app.report.glossary import FIGURES
from lifeclef.app.report.marked import Marked, wilson
from lifeclef.app.report.page import Page
from lifeclef.common.errors import list_some
from lifeclef.common.metrics import precision_by_coverage

_TILES = 4
_HEADLINE = (  # the first that there are get the tiles
    *("f1", "precision", "recall", "species_f1", "cmap"),
    *("mrr", "top1", "coverage", "accepted_precision", "unknown_auroc", "auc", "top30"),
)
_BINS = 10  # those of the calibration error
_CURVE_POINTS = 200
_THRESHOLDS = (0.5, 0.7, 0.9)


def describe_scores(page: Page, marked: Marked, gallery: Gallery, pairs: int = 10) -> None:
    page.summary = marked.summary
    if near := [f"{name} (it has {has[0]})" for name, has in marked.never_named.items() if has]:
        page.notes.append(f"The model never names {list_some(near)}. Map synonyms with --names.")
    figures = [
        {"key": key, "about": FIGURES.get(key, (key, "")), **vars(figure)}
        for key, figure in marked.figures.items()
        if not np.isnan(figure.value)
    ]
    defined = {figure["key"] for figure in figures}
    for key in [key for key in _HEADLINE if key in defined][:_TILES]:
        figure = marked.figures[key]
        interval = "" if np.isnan(figure.low) else f"{figure.low:.2f} to {figure.high:.2f}"
        page.tiles.append((f"{figure.value:.3f}", FIGURES[key][0], interval))
    if figures:
        lead = "The bands are 95% intervals, on a scale from 0 to 1."
        has_intervals = any(not np.isnan(figure.low) for figure in marked.figures.values())
        lead = lead if has_intervals else "There is too little here for intervals."
        page.add("figures", "Scores", lead, figures=figures)
    if len(marked.rows):
        _add_trust(page, marked)
        if marked.has_confusions:
            _add_confusions(page, marked, gallery, pairs)
    if len(marked.species.rows):
        page.add("sheet", "Each species", "The weakest come first.", sheet=marked.species)


def _add_trust(page: Page, marked: Marked) -> None:
    rows = marked.rows
    rows = rows[rows["probability"].between(0, 1)] if "probability" in rows else rows[:0]
    if rows.empty:
        return
    sure, right = rows["probability"], rows["is_right"]
    bins = rows.groupby(np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], sure))
    points = bins.agg(x=("probability", "mean"), y=("is_right", "mean"), count=("id", "size"))
    independent = bins["observation" if "observation" in rows else "id"].nunique()
    points["low"], points["high"] = wilson(points["y"], independent)
    curve = precision_by_coverage(sure, right)
    kept = np.unique(np.linspace(0, len(curve) - 1, _CURVE_POINTS).round().astype(int))
    marks = [
        {"threshold": least, "coverage": (sure >= least).mean(), "precision": own.mean()}
        for least in _THRESHOLDS
        if len(own := right[sure >= least])
    ]
    page.add(
        "trust",
        "Trust",
        f"What the probability of each {marked.noun} is worth. {marked.caveat}",
        points=points.to_dict("records"),
        curve=curve.iloc[kept].to_dict("records"),
        marks=marks,
    )


def _add_confusions(page: Page, marked: Marked, gallery: Gallery, most: int) -> None:
    rows = marked.rows.sort_values("probability", ascending=False, kind="stable")
    wrong = rows[~rows["is_right"] & (rows["true"] != rows["species"])]
    is_pair = (wrong["true"] != "") & (wrong["species"] != "")
    lead = "The surest mistakes of each pair, and beside them the species that was named."
    _add_pairs(page, "Confusions", lead, wrong[is_pair], rows, gallery, most)
    if marked.noun != "answer":
        lead = "The surest detections where no missed annotation lies. Annotators miss some too."
        _add_pairs(page, "False alarms", lead, wrong[wrong["true"] == ""], rows, gallery, most // 2)
        lead = "Annotations for which nothing was detected."
        _add_pairs(page, "Missed", lead, wrong[wrong["species"] == ""], rows, gallery, most // 2)


def _add_pairs(
    page: Page,
    heading: str,
    lead: str,
    wrong: pd.DataFrame,
    rows: pd.DataFrame,
    gallery: Gallery,
    most: int,
) -> None:
    if wrong.empty:
        return
    pairs = wrong[["true", "species"]].value_counts().head(most).reset_index()
    pairs["pair"] = pairs.index
    shown = wrong.merge(pairs, on=["true", "species"]).drop_duplicates(["pair", "id"])
    shown = shown.groupby("pair").head(2 if heading == "Confusions" else 3)
    captions = sureness(shown).mask(shown["species"] == "", "not detected")
    mistakes = gallery.examples(shown.assign(caption=captions), "pair")
    named = pairs["species"][pairs["true"] != ""]
    real = rows[rows["true"].isin(named) & (rows["true"] != "")]
    real = real.sort_values("is_right", ascending=False, kind="stable").drop_duplicates("true")
    models = gallery.examples(real.assign(caption="for comparison"), "true")
    totals = rows["true"].value_counts()
    cards = [
        pair
        | {"of": totals[pair["true"]], "mistakes": mistakes.get(pair["pair"], [])}
        | {"models": models.get(pair["species"], [])}
        for pair in pairs.to_dict("records")
    ]
    page.add("pairs", heading, lead if mistakes else "The commonest come first.", pairs=cards)

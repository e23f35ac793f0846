"""The report of its cross-validation that `train` leaves in the model folder."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lifeclef.app.fieldwork.provenance import describe_maker
from lifeclef.app.report.gallery import Gallery
from lifeclef.app.report.marked import Marked, ranking_sheet
from lifeclef.app.report.page import Column, Page, Sheet, write_page
from lifeclef.app.report.scores import describe_scores
from lifeclef.common.errors import counted, list_some
from lifeclef.common.figures import Estimate
from lifeclef.common.metrics import reciprocal_ranks
from lifeclef.common.origin import Origin, model_digest
from lifeclef.common.sightings import medium_of
from lifeclef.common.tables import PathLike
from lifeclef.learn.model import Model
from lifeclef.learn.model_folder import REPORT, Card

if TYPE_CHECKING:
    from lifeclef.geo.model import GeoModel

log = logging.getLogger(__name__)

_PAIRS = 6  # their examples are what takes time
_CAVEAT = "The calibration was fitted on these same answers, so new data may do a little worse."


def write_training_report(model: "Model | GeoModel", folder: PathLike) -> None:
    """Write the report into a model's folder. Only a model just trained has examples to show."""
    card, gallery = model.card, Gallery()
    validation, is_geo = card.validation, card.task == "geo"
    rows = _held_out_answers(model) if isinstance(model, Model) else pd.DataFrame()
    unit, group = ("record", "block") if is_geo else ("file", "observation")
    folds = f"in {validation.folds} folds" if validation.folds > 1 else "on one hold-out"
    summary = (
        f"Trained on {counted(validation.records, unit)} of {len(card.species):,} species, from "
        f"{counted(validation.observations, group)}."
    )
    summary += f" Scored {folds}, on {group}s that it had not seen." * bool(validation.figures)
    figures = dict(validation.figures)
    if len(rows):
        figures["coverage"] = Estimate(validation.accepted, np.nan, np.nan)
    if validation.unknown_auroc is not None:
        figures["unknown_auroc"] = Estimate(validation.unknown_auroc, np.nan, np.nan)
    sheet = ranking_sheet(rows, "Files held out") if len(rows) else _sheet(card, unit, group)
    maker = describe_maker(Origin(str(folder), digest=model_digest(folder)))
    page = Page("Cross-validation", maker.name)
    describe_scores(page, Marked(summary, figures, sheet, rows, caveat=_CAVEAT), gallery, _PAIRS)
    if validation.not_scored:
        species = list_some(validation.not_scored, 20)
        page.notes.append(f"Trained on but not scored, for want of more {group}s: {species}.")
    page.notes += model.remarks() if isinstance(model, Model) else []
    write_page(page, Path(folder) / REPORT, overwrite=True)
    log.info("The cross-validation's report is %s.", Path(folder) / REPORT)


def _held_out_answers(model: Model) -> pd.DataFrame:
    training, held_out = model.findings.training, model.findings.held_out
    probabilities = model.findings.probabilities
    if not training or not held_out or probabilities is None or len(model.species) < 2:
        return pd.DataFrame()
    held = training.trusted.subset(held_out.sample)
    records, names = training.records.iloc[held.rows], np.array(model.species, object)
    ranks, named = held_out.ranks[held_out.sample], probabilities[:, :-1]
    return pd.DataFrame(
        {
            "id": held.groups,  # the examples of a pair are then of different individuals
            "name": records["query"].to_numpy(),
            "path": records["path"].to_numpy(),
            "medium": list(map(medium_of, records["path"])),
            "species": names[named.argmax(axis=1)],
            "probability": named.max(axis=1),
            "true": names[held.labels],
            "is_right": ranks == 1,
            "reciprocal": reciprocal_ranks(ranks),
            "observation": held.groups,
        }
    )


def _sheet(card: Card, unit: str, group: str) -> Sheet:
    rows = pd.DataFrame(map(vars, card.validation.species)).astype({"mrr": float})
    columns = [
        Column("species", "Species", "species"),
        Column("records", f"{unit.title()}s", "count"),
        Column("observations", f"{group.title()}s", "count"),
        Column("mrr", "MRR", "range"),
    ]
    return Sheet(rows.sort_values(["mrr", "records"], ascending=[True, False]), columns)

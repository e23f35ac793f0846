"""How far a ranked run can be trusted: its calibration, its accepted answers, and the unknown."""

import logging

import numpy as np
import pandas as pd

from lifeclef.common import metrics
from lifeclef.common.answers import Answers
from lifeclef.common.arrays import Bools, Floats, Ints, divide
from lifeclef.common.figures import Figure, Mean, MeanOverSpecies, OfCounts
from lifeclef.common.rankings import Rankings

log = logging.getLogger(__name__)

_COVERAGES = np.arange(1, 11) / 10


def trust_scores(
    answers: Answers, knows_classes: bool, seed: int
) -> tuple[dict[str, Figure], dict[str, pd.DataFrame]]:
    """Give the figures and curves that a run's columns and its truth allow."""
    is_ours = answers.unknown is not None or answers.accepted is not None
    # A species may also be absent from a run only because its lists were cut short.
    is_open = (knows_classes or is_ours or answers.lists_all) and not answers.is_known.all()
    if not (answers.has_probabilities and (is_ours or is_open)) or not len(answers.query):
        return {}, {}
    if is_open and not knows_classes and not answers.lists_all:
        log.warning(
            "Without --classes, the model is taken to lack the species that it never names."
        )
    best = _best_rows(answers)
    confidence = np.where(answers.listed > 0, answers.probability[best], 0)
    right = answers.true_ranks == 1
    gaps = np.column_stack([metrics.calibration_gaps(confidence, right), answers.listed > 0])
    figures: dict[str, Figure] = {"calibration_error": OfCounts(gaps, _calibration_error)}
    figures |= _accepted_figures(answers, is_open)
    curves = {"precision_by_coverage": _at_tenths(metrics.precision_by_coverage(confidence, right))}
    if is_open:
        figures["novelty"] = Mean((~answers.is_known).astype(float))
    if is_open and answers.is_known.any():
        doubt = 1 - confidence if answers.unknown is None else answers.unknown[best]
        figures |= _unknown_figures(answers, np.where(np.isnan(doubt), 1 - confidence, doubt))
        curves["map_by_novelty"] = metrics.novelty_curve(
            lambda weights: answers.by_species.average_precisions(weights)[answers.known],
            ~answers.is_known,
            seed=seed,
        )
    return figures, curves


def _best_rows(answers: Answers) -> Ints:
    """Give the row of each query's first answer; any row where it has none."""
    lowest = np.full(len(answers), answers.rank.max())
    np.minimum.at(lowest, answers.query, answers.rank)
    rows, best = np.flatnonzero(answers.rank == lowest[answers.query]), np.zeros_like(lowest)
    best[answers.query[rows]] = rows
    return best


def _calibration_error(totals: Floats) -> Floats:
    return divide(np.abs(totals[..., :-1]).sum(axis=-1), totals[..., -1], np.nan)


def _accepted_figures(answers: Answers, is_open: bool) -> dict[str, Figure]:
    if answers.accepted is None:
        return {}

    def queries_of(rows: Bools) -> Floats:
        return np.bincount(answers.query[rows], minlength=len(answers)).astype(float)

    accepted = queries_of(answers.accepted)
    right = queries_of(answers.accepted & answers.is_right)
    figures: dict[str, Figure] = {
        "accepted_precision": Mean(divide(right, accepted), accepted),
        "coverage": Mean(accepted.clip(max=1)),
    }
    if is_open:
        figures["known_coverage"] = Mean(accepted.clip(max=1), answers.is_known.astype(float))
    return figures


def _unknown_figures(answers: Answers, doubt: Floats) -> dict[str, Figure]:
    # A query with no answer never helps: it is ranked wrongly, whichever kind it is.
    doubt = np.where(answers.listed > 0, doubt, np.where(answers.is_known, 2, -1))
    rankings = Rankings.of_rows(doubt[None], ~answers.is_known[None])
    return {
        "unknown_auroc": MeanOverSpecies(rankings.roc_aucs, tests_species=False),
        "map_open": answers.mean_average_precision(answers.known),
        "map_closed": answers.mean_average_precision(answers.known, answers.is_known),
    }


def _at_tenths(curve: pd.DataFrame) -> pd.DataFrame:
    rows = np.searchsorted(curve["coverage"], _COVERAGES - 1e-9)
    return curve.iloc[np.unique(rows)].reset_index(drop=True)

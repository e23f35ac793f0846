"""The figures of each protocol, from a run that is laid against its truth."""

import numpy as np
import pandas as pd

from lifeclef.common import metrics
from lifeclef.common.answers import UNLABELLED, Answers
from lifeclef.common.arrays import Bools, Floats, divide, equal_shares
from lifeclef.common.figures import Figure, Mean, MeanOfFigures, MeanOverSpecies
from lifeclef.common.observations import same_author
from lifeclef.common.queries import observation_ids

Figures = dict[str, Figure]


def ranking(answers: Answers) -> Figures:
    ranks, labelled = answers.true_ranks, (answers.labels != UNLABELLED).astype(float)
    scores = {f"top{k}": metrics.top_k_hits(ranks, k) for k in (1, 5, 30)}
    scores |= {"mrr": metrics.reciprocal_ranks(ranks), "map": answers.average_precisions}
    return {name: Mean(values, labelled) for name, values in scores.items()}


def birdclef2014(answers: Answers) -> Figures:
    figures = ranking(answers)
    auc = MeanOverSpecies(answers.by_species.roc_aucs)
    return figures | {"map_main": figures["mrr"], "auc": auc}


def plain(answers: Answers) -> Figures:
    # Cutting lists short lowers ROC AUC for no fault of the model, so it needs whole lists.
    return birdclef2014(answers) if answers.lists_all else ranking(answers)


def _per_author(answers: Answers, scores: Floats, chosen: Bools) -> Mean:
    """The mean over authors of the mean over their observations, among the chosen queries."""
    authors = same_author(answers.truth) + 1
    plants = pd.factorize(observation_ids(answers.truth))[0] * (authors.max() + 1) + authors
    shares = np.zeros(len(answers))
    shares[chosen] = equal_shares(plants[chosen])
    return Mean(scores, shares, strata=authors)


def _imageclef_figures(answers: Answers, scores: Floats, by_view: bool) -> Figures:
    types, views = answers.truth["type"], answers.truth["view"]
    if (types == "").any() and (types != "").any():
        types = types.replace("", "untyped")
    parts = {
        name: _per_author(answers, scores, (types == name).to_numpy())
        for name in sorted(types.unique())
    }
    figures: Figures = {"per_author": MeanOfFigures(tuple(parts.values()))}
    figures |= {name: part for name, part in parts.items() if name}
    if by_view:
        cells = (types + "/" + views).str.removeprefix("/")
        for name in sorted(cells[views != ""].unique()):
            figures[name] = _per_author(answers, scores, (cells == name).to_numpy())
    return figures | ranking(answers)


def imageclef2011(answers: Answers) -> Figures:
    return _imageclef_figures(answers, metrics.top_k_hits(answers.true_ranks), by_view=False)


def imageclef2013(answers: Answers) -> Figures:
    return _imageclef_figures(answers, metrics.reciprocal_ranks(answers.true_ranks), by_view=True)


def plantclef2014(answers: Answers) -> Figures:
    scores, everything = metrics.reciprocal_ranks(answers.true_ranks), np.ones(len(answers), bool)
    return {"per_author": _per_author(answers, scores, everything), **ranking(answers)}


def plantclef2016(answers: Answers) -> Figures:
    mean_ap = answers.mean_average_precision
    figures = {"map_open": mean_ap(answers.known)}
    if answers.invasive is not None:
        figures["map_open_invasive"] = mean_ap(answers.invasive)
    figures["map_closed"] = mean_ap(answers.known, answers.is_known)
    return figures | ranking(answers)


def macro_mrr(answers: Answers) -> Figures:
    macro = Mean(metrics.reciprocal_ranks(answers.true_ranks), strata=answers.labels)
    return {"macro_mrr": macro, **ranking(answers)}


def geolifeclef2019(answers: Answers) -> Figures:
    hits = metrics.top_k_hits(answers.true_ranks, 30)
    return ranking(answers) | {"species_top30": Mean(hits, strata=answers.labels)}


def survey_scores(answers: Answers) -> dict[str, Floats]:
    """Score each query's listed species, as a set, against those present."""
    right = np.bincount(answers.query[answers.hits], minlength=len(answers))
    return {
        "f1": metrics.f1_from_counts(right, answers.listed, answers.present_counts),
        "precision": divide(right, answers.listed),
        "recall": divide(right, answers.present_counts),
    }


def survey_f1(answers: Answers) -> Figures:
    return {name: Mean(scores) for name, scores in survey_scores(answers).items()}

"""The named rules for scoring a run. A new protocol is one entry in `PROTOCOLS`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from lifeclef.common import metrics
from lifeclef.common.answers import UNLABELLED, Answers
from lifeclef.common.arrays import Bools, Floats, divide, equal_shares
from lifeclef.common.detection_protocols import DETECTION_PROTOCOLS
from lifeclef.common.errors import LifeclefError
from lifeclef.common.figures import Figure, Mean, MeanOfFigures, MeanOverSpecies
from lifeclef.common.observations import same_author
from lifeclef.common.queries import Per, observation_ids
from lifeclef.common.run_formats import LineFormat, RunFormat, SetFormat

Figures = dict[str, Figure]


@dataclass(frozen=True)
class Protocol:
    """An edition's queries, figures and files."""

    summary: str
    main: str  # the figure that ranks runs
    figures: Callable[[Answers], Figures]
    run_format: RunFormat | None = None
    per: Per | None = None  # what a query is; None leaves that to the run
    query_id: Literal["file_name", "media_id", "observation", "query"] = "query"
    names_species: bool = False  # its run files hold names, not class ids
    refuses_strangers: bool = False  # a run file's queries must all be in the truth
    truth_lists_background: bool = False
    is_open_set: bool = False  # unlabelled queries are distractors
    is_multi_label: bool = False  # the truth has a row for each species of a query
    averages_authors: bool = False
    splits_by_observation: bool = True

    @property
    def most_ranks(self) -> int | None:
        return self.run_format.most_ranks if isinstance(self.run_format, LineFormat) else None


def _ranking_figures(answers: Answers) -> Figures:
    ranks, labelled = answers.true_ranks, (answers.labels != UNLABELLED).astype(float)
    scores = {f"top{k}": metrics.top_k_hits(ranks, k) for k in (1, 5, 30)}
    scores |= {"mrr": metrics.reciprocal_ranks(ranks), "map": answers.average_precisions}
    return {name: Mean(values, labelled) for name, values in scores.items()}


def _bird_figures(answers: Answers) -> Figures:
    figures = _ranking_figures(answers)
    auc = MeanOverSpecies(answers.by_species.roc_aucs)
    return figures | {"map_main": figures["mrr"], "auc": auc}


def _plain_figures(answers: Answers) -> Figures:
    # Cutting lists short lowers ROC AUC for no fault of the model, so it needs whole lists.
    return _bird_figures(answers) if answers.lists_all else _ranking_figures(answers)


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
    return figures | _ranking_figures(answers)


def _imageclef2011(answers: Answers) -> Figures:
    return _imageclef_figures(answers, metrics.top_k_hits(answers.true_ranks), by_view=False)


def _imageclef2013(answers: Answers) -> Figures:
    return _imageclef_figures(answers, metrics.reciprocal_ranks(answers.true_ranks), by_view=True)


def _plantclef2014(answers: Answers) -> Figures:
    scores, everything = metrics.reciprocal_ranks(answers.true_ranks), np.ones(len(answers), bool)
    return {"per_author": _per_author(answers, scores, everything), **_ranking_figures(answers)}


def _plantclef2016(answers: Answers) -> Figures:
    mean_ap = answers.mean_average_precision
    figures = {"map_open": mean_ap(answers.known)}
    if answers.invasive is not None:
        figures["map_open_invasive"] = mean_ap(answers.invasive)
    figures["map_closed"] = mean_ap(answers.known, answers.is_known)
    return figures | _ranking_figures(answers)


def _macro_mrr(answers: Answers) -> Figures:
    macro = Mean(metrics.reciprocal_ranks(answers.true_ranks), strata=answers.labels)
    return {"macro_mrr": macro, **_ranking_figures(answers)}


def _geolifeclef2019(answers: Answers) -> Figures:
    hits = metrics.top_k_hits(answers.true_ranks, 30)
    return _ranking_figures(answers) | {"species_top30": Mean(hits, strata=answers.labels)}


def survey_scores(answers: Answers) -> dict[str, Floats]:
    """Score each query's listed species, as a set, against those present."""
    right = np.bincount(answers.query[answers.hits], minlength=len(answers))
    return {
        "f1": metrics.f1_from_counts(right, answers.listed, answers.present_counts),
        "precision": divide(right, answers.listed),
        "recall": divide(right, answers.present_counts),
    }


def _survey_f1(answers: Answers) -> Figures:
    return {name: Mean(scores) for name, scores in survey_scores(answers).items()}


_RANK_FIRST = ("query", "species", "rank", "probability")
_RANK_LAST = ("query", "species", "probability", "rank")
_IMAGECLEF_RUN = LineFormat("picture Genus species rank score", _RANK_FIRST)

PLAIN = Protocol("Every query counts the same", "mrr", _plain_figures)

PROTOCOLS: Mapping[str, Protocol] = {
    "imageclef2011": Protocol(
        "Top-1 over authors, plants and pictures, for each picture type",
        "per_author",
        _imageclef2011,
        _IMAGECLEF_RUN,
        per="file",
        query_id="file_name",
        names_species=True,
        averages_authors=True,
    ),
    "imageclef2013": Protocol(
        "1 / rank over authors, plants and pictures, for each type and view",
        "per_author",
        _imageclef2013,
        _IMAGECLEF_RUN,
        per="file",
        query_id="file_name",
        names_species=True,
        averages_authors=True,
    ),
    "plantclef2014": Protocol(
        "1 / rank over authors and observations",
        "per_author",
        _plantclef2014,
        LineFormat("ObservationId;ClassId;rank;score", _RANK_FIRST),
        per="observation",
        query_id="observation",
        averages_authors=True,
    ),
    "plantclef2016": Protocol(
        "Each species ranks the pictures: mAP open, invasive and closed",
        "map_open",
        _plantclef2016,
        LineFormat("ImageId;ClassId;probability", _RANK_LAST[:3], is_probability=True),
        per="file",
        query_id="media_id",
        is_open_set=True,
    ),
    "plantclef2017": Protocol(
        "MRR over observations",
        "mrr",
        _ranking_figures,
        LineFormat(
            "ObservationId;ClassId;probability;rank",
            _RANK_LAST,
            most_ranks=100,
            is_probability=True,
            order="probability",
        ),
        per="observation",
        query_id="observation",
    ),
    "birdclef2014": Protocol(
        "MAP with and without background species, and mean ROC AUC",
        "map",
        _bird_figures,
        LineFormat(
            "MediaId;ClassId;probability;rank",
            _RANK_LAST,
            most_ranks=100,
            ranks_count_up=True,
            is_probability=True,
        ),
        per="file",
        query_id="media_id",
        refuses_strangers=True,
        truth_lists_background=True,
    ),
    "geolifeclef2018": Protocol(
        "MRR over occurrences",
        "mrr",
        _ranking_figures,
        LineFormat("query;class;score;rank", _RANK_LAST, most_ranks=100, ranks_count_up=True),
        per="file",
        refuses_strangers=True,
        splits_by_observation=False,
    ),
    "geolifeclef2019": Protocol(
        "Top-30 accuracy and MRR over occurrences",
        "top30",
        _geolifeclef2019,
        LineFormat(
            "query;class;rank;probability",
            _RANK_FIRST,
            most_ranks=50,
            ranks_count_up=True,
            may_have_header=True,
        ),
        per="file",
        splits_by_observation=False,
    ),
    "macro-mrr": Protocol("MRR of each species, averaged", "macro_mrr", _macro_mrr),
    "survey-f1": Protocol(
        "F1 of each survey's set of species, averaged",
        "f1",
        _survey_f1,
        SetFormat(),
        is_multi_label=True,
        splits_by_observation=False,
    ),
}


def find_protocol(name: str | None) -> Protocol:
    """Look a protocol up; None is the plain one."""
    if name is None:
        return PLAIN
    if name.lower() in DETECTION_PROTOCOLS:
        raise LifeclefError(f"{name} is a protocol for detections, not for ranked predictions.")
    if name.lower() not in PROTOCOLS:
        choices = ", ".join([*PROTOCOLS, *DETECTION_PROTOCOLS])
        raise LifeclefError(f"There is no protocol '{name}'. Choose from {choices}.")
    return PROTOCOLS[name.lower()]

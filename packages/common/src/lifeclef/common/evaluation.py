"""Scoring a run against its truth."""

import logging
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from lifeclef.common import metrics
from lifeclef.common.answers import UNLABELLED, Answers
from lifeclef.common.arrays import Ints
from lifeclef.common.columns import TRUTH, column_key, find_columns
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.figures import Estimate, estimate
from lifeclef.common.matching import Naming, match
from lifeclef.common.names import near_spellings
from lifeclef.common.official import read_any_run
from lifeclef.common.protocols import Protocol, find_protocol, survey_scores
from lifeclef.common.tables import Source
from lifeclef.common.taxa import SpeciesList, Synonyms, read_species_list, read_synonyms
from lifeclef.common.truth import read_truth

log = logging.getLogger(__name__)

_MOST_SPELLING_SEARCHES = 20  # each compares a name with all of the run's


@dataclass(frozen=True)
class Scores:
    """Figures over a set of queries."""

    queries: int
    observations: int
    missing: int  # queries that the run does not answer; they score 0
    main: str
    figures: dict[str, Estimate]

    @property
    def score(self) -> float:
        """The protocol's main figure."""
        return self.figures[self.main].value

    def __getitem__(self, figure: str) -> float:
        return self.figures[figure].value

    def to_dict(self) -> dict[str, Any]:
        """Give plain values for JSON, with None for what is undefined."""
        figures = {"score": self.figures[self.main], **self.figures}
        return {
            "queries": self.queries,
            "observations": self.observations,
            "missing": self.missing,
            "main": self.main,
            **{name: _defined(figure.value) for name, figure in figures.items()},
            "intervals": {name: [_defined(f.low), _defined(f.high)] for name, f in figures.items()},
        }


@dataclass(frozen=True)
class Evaluation(Scores):
    """A run's scores, and what lies behind them."""

    per_query: pd.DataFrame = field(repr=False)
    auc_per_species: dict[str, float] = field(repr=False)
    never_named: dict[str, list[str]] = field(repr=False)  # true species -> near spellings
    by: dict[str, Scores] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        details = {
            "auc_per_species": self.auc_per_species,
            "never_named": self.never_named,
            "by": {level: scores.to_dict() for level, scores in self.by.items()},
        }
        return super().to_dict() | {name: value for name, value in details.items() if value}


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else value


def evaluate(
    run: Source,
    truth: Source,
    protocol: str | None = None,
    *,
    by: str | None = None,
    names: Synonyms | None = None,
    classes: SpeciesList | None = None,
    invasive: SpeciesList | None = None,
    seed: int = 0,
) -> Evaluation:
    """Score a run, given as a file or a data frame, with intervals over observations.

    `by` is a column of the truth to break the figures down by, and `names` maps synonyms.
    `classes` (the species trained on) and `invasive` serve `plantclef2016`.

    >>> run = pd.DataFrame({"query": "a", "species": ["x", "y"], "probability": [0.7, 0.3]})
    >>> evaluate(run, pd.DataFrame({"query": ["a", "b"], "species": "y"}))["mrr"]
    0.25
    """
    rules = find_protocol(protocol)
    records = read_truth(truth, rules)
    naming = Naming(read_synonyms(names), read_species_list(classes), read_species_list(invasive))
    answers = match(read_any_run(run, rules, records), records, rules, naming)
    if by and rules.is_open_set and "species" in find_columns([by], TRUTH):
        raise LifeclefError(
            f"In {protocol} a species ranks all queries, so they cannot be parted by it."
        )
    never_named = report_gaps(answers, rules, naming)
    scores = score_answers(answers, rules, seed)
    return Evaluation(
        **vars(scores),
        per_query=_per_query(answers, rules),
        auc_per_species=_auc_per_species(answers) if "auc" in scores.figures else {},
        never_named=never_named,
        by={
            level: score_answers(part, rules, seed)
            for level, part in (break_down(answers, by) if by else {}).items()
        },
    )


def score_answers(answers: Answers, protocol: Protocol, seed: int) -> Scores:
    """Compute a protocol's figures."""
    return Scores(
        queries=len(answers),
        observations=len(np.unique(answers.observations)),
        missing=int(np.count_nonzero(answers.listed == 0)),
        main=protocol.main,
        figures=estimate(protocol.figures(answers), answers.observations, seed),
    )


def break_down(answers: Answers, column: str) -> dict[str, Answers]:
    """Part the queries by a column of the truth."""
    filled = [name for name, cells in answers.truth.items() if (cells.dropna() != "").any()]
    ours = next(iter(find_columns([column], TRUTH)), column)
    wanted = {column_key(column), column_key(ours)}
    name = next((name for name in filled if column_key(str(name)) in wanted), None)
    if name is None:
        raise LifeclefError(f"The truth has no column '{column}': it has {list_some(filled, 20)}.")
    cells = answers.truth[name].astype("str").fillna("").replace("", "(none)")
    codes, levels = pd.factorize(cells, sort=True)
    return {level: answers.subset(codes == code) for code, level in enumerate(levels)}


def report_gaps(
    answers: Answers, protocol: Protocol, naming: Naming, run: str = "The run"
) -> dict[str, list[str]]:
    """Warn of what lowers or changes a score, and give the true species that are never named."""
    if len(missing := answers.truth["query"][answers.listed == 0]):
        log.warning(
            "%s has no answer, and so scores 0, for %s (%s).",
            *(run, counted(len(missing), "query", "queries"), list_some(missing, 3)),
        )
    if protocol.averages_authors and (answers.truth["author"] == "").any():
        log.warning("The truth has queries without an author: they count as one author's.")
    if protocol.is_open_set and naming.known is None:
        log.warning("Without --classes, the known species are taken to be those of the run.")
    named = _distinct(answers.guess)
    true = _distinct(answers.labels[answers.labels != UNLABELLED])
    spare = [answers.species[number] for number in np.setdiff1d(named, true)]
    never_named = {
        answers.species[number]: (
            near_spellings(answers.species[number], spare) if i < _MOST_SPELLING_SEARCHES else []
        )
        for i, number in enumerate(np.setdiff1d(true, named))
    }
    if never_named:
        notes = [
            f"{name} (it has {' and '.join(near)})" if near else name
            for name, near in sorted(never_named.items(), key=lambda item: not item[1])
        ]
        hint = " Map synonyms with --names." if any(never_named.values()) else ""
        log.warning("%s never names %s.%s", run, list_some(notes, 10), hint)
    return never_named


def _distinct(numbers: Ints) -> Ints:
    return np.flatnonzero(np.bincount(numbers))


def _per_query(answers: Answers, protocol: Protocol) -> pd.DataFrame:
    if protocol.is_multi_label:
        return answers.truth[["query"]].assign(**survey_scores(answers)).reset_index(drop=True)
    scored = answers.truth[["query", "species"]].assign(
        rank=answers.true_ranks,
        reciprocal_rank=metrics.reciprocal_ranks(answers.true_ranks),
        average_precision=answers.average_precisions,
    )
    return scored.reset_index(drop=True)


def _auc_per_species(answers: Answers) -> dict[str, float]:
    aucs = answers.by_species.roc_aucs(np.ones(len(answers))).tolist()
    return {name: auc for name, auc in zip(answers.species, aucs, strict=True) if auc >= 0}

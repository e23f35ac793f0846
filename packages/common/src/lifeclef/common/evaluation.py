"""Scoring a run against its truth."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd

from lifeclef.common import metrics
from lifeclef.common.answers import UNLABELLED, Answers
from lifeclef.common.columns import TRUTH, column_key, find_columns
from lifeclef.common.detection_evaluation import detected_in, evaluate_detections
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.figures import Figure, estimate
from lifeclef.common.matching import match
from lifeclef.common.naming import Naming, report_never_named
from lifeclef.common.official import read_any_run
from lifeclef.common.open_set import trust_scores
from lifeclef.common.protocols import Protocol, find_protocol
from lifeclef.common.results import Evaluation as Evaluation
from lifeclef.common.results import Scores as Scores
from lifeclef.common.scoring_rules import survey_scores
from lifeclef.common.tables import Source
from lifeclef.common.taxa import SpeciesList, Synonyms
from lifeclef.common.truth import read_truth

log = logging.getLogger(__name__)


def evaluate(
    run: Source,
    truth: Source,
    protocol: str | None = None,
    *,
    by: str | None = None,
    names: Synonyms | None = None,
    classes: SpeciesList | None = None,
    invasive: SpeciesList | None = None,
    threshold: float | None = None,
    all_frames: bool = False,
    seed: int = 0,
) -> Evaluation:
    """Score a run, given as a file or a data frame, with intervals over observations.

    `by` is a column of the truth to break the figures down by, and `names` maps synonyms.
    `classes` are the species trained on, and `invasive` serves `plantclef2016`.

    The run may also be detections: sound events, boxes, or a folder of masks. Those that score
    below `threshold` are not counted. With `all_frames`, a frame that the truth does not list
    holds no fish.

    >>> run = pd.DataFrame({"query": "a", "species": ["x", "y"], "probability": [0.7, 0.3]})
    >>> evaluate(run, pd.DataFrame({"query": ["a", "b"], "species": "y"}))["mrr"]
    0.25
    """
    naming = Naming.read(names, classes, invasive)
    if kind := detected_in(run, protocol):
        return evaluate_detections(
            kind,
            run,
            truth,
            protocol,
            naming,
            by=by,
            threshold=threshold,
            all_frames=all_frames,
            seed=seed,
        )
    if threshold is not None or all_frames:
        raise LifeclefError("--threshold and --all-frames are for detections.")
    rules = find_protocol(protocol)
    records = read_truth(truth, rules)
    answers = match(read_any_run(run, rules, records), records, rules, naming)
    if by and rules.is_open_set and "species" in find_columns([by], TRUTH):
        raise LifeclefError(
            f"In {protocol} a species ranks all queries, so they cannot be parted by it."
        )
    never_named = report_gaps(answers, rules, naming)
    knows_classes = rules.is_open_set or naming.known is not None
    trust, curves = ({}, {}) if rules.is_multi_label else trust_scores(answers, knows_classes, seed)
    scores = score_answers(answers, rules, seed, trust)
    return Evaluation(
        **vars(scores),
        per_query=_per_query(answers, rules),
        auc_per_species=_auc_per_species(answers) if "auc" in scores.figures else {},
        never_named=never_named,
        by={
            level: score_answers(part, rules, seed)
            for level, part in (break_down(answers, by) if by else {}).items()
        },
        tables=curves,
    )


def score_answers(
    answers: Answers, protocol: Protocol, seed: int, more: Mapping[str, Figure] | None = None
) -> Scores:
    """Compute a protocol's figures, and any `more`."""
    return Scores(
        queries=len(answers),
        observations=len(np.unique(answers.observations)),
        missing=int(np.count_nonzero(answers.listed == 0)),
        main=protocol.main,
        figures=estimate({**protocol.figures(answers), **(more or {})}, answers.observations, seed),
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
    true = answers.labels[answers.labels != UNLABELLED]
    return report_never_named(answers.species, answers.guess, true, run)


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

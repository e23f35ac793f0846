"""A ranked run, marked against its truth."""

import posixpath

import numpy as np
import pandas as pd

from lifeclef.app.report.marked import Marked, ranking_sheet
from lifeclef.common.errors import counted
from lifeclef.common.evaluation import report_gaps, score_answers
from lifeclef.common.matching import match
from lifeclef.common.metrics import reciprocal_ranks
from lifeclef.common.naming import Naming
from lifeclef.common.open_set import trust_scores
from lifeclef.common.protocols import find_protocol
from lifeclef.common.sightings import Sightings, medium_of
from lifeclef.common.tables import Source
from lifeclef.common.truth import read_truth

_SEED = 0  # as `evaluate` has it


def mark_rankings(found: Sightings, truth: Source, naming: Naming) -> Marked:
    rules = find_protocol(None)
    answers = match(found.table.drop(columns="id"), read_truth(truth, rules), rules, naming)
    never_named = report_gaps(answers, rules, naming)
    trust, _ = trust_scores(answers, naming.known is not None, _SEED)
    scores = score_answers(answers, rules, _SEED, trust)
    names = np.array(answers.species, object)
    # In a tie the wrong answer stands, as it does in the scores.
    order = pd.Series(answers.rank * 2 + answers.is_right).groupby(answers.query).idxmin()
    best = pd.DataFrame(
        {
            "species": names[answers.guess[order]],
            "probability": answers.probability[order] if answers.has_probabilities else np.nan,
        },
        order.index,
    ).reindex(range(len(answers)))
    queries = answers.truth.reset_index(drop=True)
    paths = queries["query"].map(found.files.set_index("name")["path"]).fillna("")
    stated = queries["path"].where(queries["path"].map(posixpath.exists), "")
    paths = stated.mask(stated == "", paths)
    rows = best.fillna({"species": ""}).assign(
        id=queries["query"],
        name=queries["query"],
        path=paths,
        medium=paths.mask(paths == "", queries["query"]).map(medium_of),
        true=names[answers.labels],
        is_right=answers.true_ranks == 1,
        reciprocal=reciprocal_ranks(answers.true_ranks),
        observation=answers.observations,
    )
    unanswered = f", {scores.missing:,} of them unanswered" if scores.missing else ""
    summary = (
        f"Scored on {counted(scores.queries, 'query', 'queries')}{unanswered}, from "
        f"{counted(scores.observations, 'observation')} of {rows['true'].nunique():,} species."
    )
    figures = {scores.main: scores.figures[scores.main], **scores.figures}
    of_files = not found.are_places or bool((queries["latitude"].isna() | (stated != "")).all())
    sheet = ranking_sheet(rows, "Queries", has_confusions=of_files)
    return Marked(summary, figures, sheet, rows, never_named=never_named, has_confusions=of_files)

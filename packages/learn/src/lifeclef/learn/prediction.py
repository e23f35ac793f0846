"""Predicting as a stream of chunks, so that memory does not grow with the data."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Floats
from lifeclef.common.errors import LifeclefError
from lifeclef.common.queries import Per, observation_ids
from lifeclef.common.runs import QUERY_IDS, run_from_scores
from lifeclef.learn.calibration import Calibration
from lifeclef.learn.progress import track
from lifeclef.learn.scoring import FileScorer
from lifeclef.learn.skipped import Skipped, none_usable, skip
from lifeclef.learn.workers import Failure, map_files

log = logging.getLogger(__name__)

_QUERIES_AT_ONCE = 256


@dataclass(frozen=True)
class Chunk:
    """The answers to some queries, and the files skipped on the way to them."""

    run: pd.DataFrame
    skipped: list[Skipped]


@dataclass(frozen=True)
class Answering:
    """How probabilities become rows."""

    species: Sequence[str]
    class_ids: Mapping[str, str]
    calibration: Calibration
    top: int
    precision: float

    def __post_init__(self) -> None:
        if self.top < 1 or not 0 < self.precision <= 1:
            raise LifeclefError("top must be at least 1, and precision between 0 and 1.")

    def rows(self, answers: Mapping[str, Floats]) -> pd.DataFrame:
        matrix = np.reshape(list(answers.values()), (len(answers), len(self.species) + 1))
        run = run_from_scores(answers.keys(), self.species, matrix[:, :-1], self.top)
        run["unknown"] = np.repeat(matrix[:, -1], min(self.top, len(self.species)))
        is_sure = self.calibration.accepts(run["probability"].to_numpy(), self.precision)
        run["accepted"] = is_sure & (run["rank"] == 1)
        if self.class_ids:
            run["class_id"] = run["species"].map(self.class_ids).fillna("")
        return run


def predict_chunks(
    score_file: FileScorer,
    records: pd.DataFrame,
    answering: Answering,
    per: Per,
    workers: int | None,
) -> Iterator[Chunk]:
    """Answer each file, or each stated observation with its files' mean by their `weight`."""
    records = _in_order_of_queries(records, per)
    stated = [name for name in QUERY_IDS if per == "file" and (records[name] != "").any()]
    ids = records.set_index("query")[stated]
    for query, problem in records.loc[records["problem"] != "", ["query", "problem"]].to_numpy():
        log.warning("%s: %s.", query, problem)  # its sidecar's ids are lost, not its answer
    skipped: list[Skipped] = []
    outcomes = track(
        map_files(score_file, records["path"].tolist(), workers), len(records), "Scoring"
    )
    files = zip(outcomes, *(records[name] for name in ("target", "query", "weight")), strict=True)

    def chunk() -> Chunk:
        run = answering.rows(answers)
        return Chunk(run.join(ids, on="query") if stated else run, skipped)

    answers: dict[str, Floats] = {}
    for target, its_files in groupby(files, key=lambda file: file[1]):
        scores, weights = [], []
        for outcome, _, query, weight in its_files:
            if isinstance(outcome, Failure):
                skipped.append(skip(query, outcome.reason))
            else:
                scores.append(outcome)
                weights.append(weight)
        if not scores:
            continue
        if len(answers) == _QUERIES_AT_ONCE:  # only now, so that the last chunk is never empty
            yield chunk()
            answers, skipped = {}, []
        probabilities = answering.calibration.probabilities(np.array(scores))
        answers[target] = np.average(probabilities, axis=0, weights=weights)
    if not answers:
        raise none_usable(skipped)
    yield chunk()


def _in_order_of_queries(records: pd.DataFrame, per: Per) -> pd.DataFrame:
    """Name each record's query in `target`, and bring each query's records together."""
    records = records.drop_duplicates(["query", "path"])
    if len(repeated := records.loc[records["query"].duplicated(), "query"]):
        raise LifeclefError(f"Two files are both called {repeated.iloc[0]}: predict them apart.")
    if per == "file":
        return records.assign(target=records["query"])
    if per != "observation":
        raise LifeclefError(f"Predictions are per file or per observation, not per {per}.")
    if (records["observation"] == "").all():
        raise LifeclefError("The data states no observation ids: add a column 'observation'.")
    targets = observation_ids(records)
    return records.assign(target=targets).iloc[np.argsort(pd.factorize(targets)[0], kind="stable")]

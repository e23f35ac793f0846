"""Predicting as a stream of chunks, so that memory does not grow with the data."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Floats
from lifeclef.common.errors import LifeclefError
from lifeclef.common.queries import Per, observation_ids
from lifeclef.common.runs import QUERY_IDS
from lifeclef.learn.asking import Answerer, PredictOptions, Stretch
from lifeclef.learn.journal import Journal
from lifeclef.learn.method import Scored
from lifeclef.learn.places import Day, Position, locate
from lifeclef.learn.prior import Places
from lifeclef.learn.progress import track
from lifeclef.learn.scoring import FileScorer
from lifeclef.learn.skipped import Skipped, none_usable, skip
from lifeclef.learn.stream import stretches
from lifeclef.learn.watch import rank_watched, watched_rows
from lifeclef.learn.workers import Failure, map_files

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Chunk:
    """The answers to some queries, and the files skipped on the way to them."""

    run: pd.DataFrame
    skipped: list[Skipped]
    # These two sum up the whole stream so far.
    unknown_share: float | None = None  # if it was to be estimated
    watch_list: pd.DataFrame | None = None


def predict_chunks(
    score_file: FileScorer,
    records: pd.DataFrame,
    answerer: Answerer,
    options: PredictOptions,
    journal: Journal | None = None,
) -> Iterator[Chunk]:
    """Answer each file, or each stated observation with its files' mean by their `weight`."""
    per = options.get("per", "file")
    records = _in_order_of_queries(records, per)
    records["number"], targets = pd.factorize(records["target"])
    stated = [name for name in QUERY_IDS if per == "file" and (records[name] != "").any()]
    ids = records.set_index("query")[stated]
    for query, problem in records.loc[records["problem"] != "", ["query", "problem"]].to_numpy():
        log.warning("%s: %s.", query, problem)  # its sidecar's ids are lost, not its answer
    places = _places(records, answerer, options.get("at"), options.get("date"))
    skipped: list[Skipped] = []
    outcomes = map_files(score_file, records["path"], options.get("workers"), journal)
    stream = _scored_stretches(outcomes, records, places, skipped)
    answering, watch_list, is_empty = answerer.answering, None, True
    for numbers, judged in answerer.answers(stream):
        queries, is_empty = targets[numbers].tolist(), False
        run = answering.rows(queries, judged)
        if len(answerer.watched):
            rows = watched_rows(queries, judged, answering.species, answerer.watched)
            watch_list = rank_watched(watch_list, rows)
        run = run.join(ids, on="query") if stated else run
        yield Chunk(run, skipped.copy(), answerer.judge.share, watch_list)
        skipped.clear()
    if is_empty:
        raise none_usable(skipped)
    answerer.judge.explain()


def _places(
    records: pd.DataFrame, answerer: Answerer, at: Position | None, date: Day | None
) -> Places | None:
    if answerer.prior is None:
        if at is not None or date is not None:
            raise LifeclefError("A place or a date changes nothing by itself: give a prior too.")
        return None
    places = locate(records, at, date)
    if lacking := np.count_nonzero(~answerer.prior.prior.can_judge(places)):
        log.info(
            "%s of %s files do not say where or when they were made, and get no prior. "
            "--at and --date say it for all.",
            *(f"{lacking:,}", f"{len(places):,}"),
        )
    return places


def _scored_stretches(
    scored_files: Iterator[dict[str, Floats] | Failure],
    records: pd.DataFrame,
    places: Places | None,
    skipped: list[Skipped],
) -> Iterator[Stretch]:
    """Gather the files' scores. Those that failed are added to `skipped`."""
    count = len(records)
    outcomes = enumerate(track(scored_files, count, "Scoring"))
    for stretch in stretches(count):
        usable = {}
        # The last stretch asks for more than there is, which lets the workers go.
        wanted = None if stretch.stop == count else stretch.stop - stretch.start
        for row, outcome in islice(outcomes, wanted):
            if isinstance(outcome, Failure):
                skipped.append(skip(records["query"].iloc[row], outcome.reason))
            else:
                usable[row] = outcome
        if usable:
            rows = np.array(list(usable))
            parts = ([one[name] for one in usable.values()] for name in ("scores", "embeddings"))
            queries, weights = (records[name].to_numpy()[rows] for name in ("number", "weight"))
            scored = Scored(*map(np.concatenate, parts))
            yield Stretch(scored, queries, weights, places and places[rows])


def each_file_once(records: pd.DataFrame) -> pd.DataFrame:
    """Drop repeated rows, and fail if two files would have one name in the answers."""
    records = records.drop_duplicates(["query", "path"], ignore_index=True)
    if len(repeated := records.loc[records["query"].duplicated(), "query"]):
        raise LifeclefError(
            f"Two files are both called {repeated.iloc[0]}: give the folder that holds both."
        )
    return records


def _in_order_of_queries(records: pd.DataFrame, per: Per) -> pd.DataFrame:
    """Name each record's query in `target`, and bring each query's records together."""
    records = each_file_once(records)
    if per == "file":
        return records.assign(target=records["query"])
    if per != "observation":
        raise LifeclefError(f"Predictions are per file or per observation, not per {per}.")
    if (records["observation"] == "").all():
        raise LifeclefError("The data states no observation ids: add a column 'observation'.")
    targets = observation_ids(records)
    return records.assign(target=targets).iloc[np.argsort(pd.factorize(targets)[0], kind="stable")]

"""From videos to named tracks and counts, one deployment at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack, cast

import numpy as np
import pandas as pd

from lifeclef.common.errors import LifeclefError
from lifeclef.fish.counts import count
from lifeclef.fish.crops import CropExtractor
from lifeclef.fish.deployments import map_deployments
from lifeclef.fish.finders import MotionFinder
from lifeclef.fish.frame_arrays import video_files
from lifeclef.fish.frames import EVERY_FRAME, Deployment, Excerpt, check_zoom
from lifeclef.fish.scan_tables import box_table, file_table
from lifeclef.fish.scanning import Namer, Scan, Scanner, problems_of
from lifeclef.fish.videos import find_footage, report_damage
from lifeclef.learn.asking import Answerer, AnswerOptions
from lifeclef.learn.in_memory import Media
from lifeclef.learn.journal import Journal
from lifeclef.learn.method import Scored
from lifeclef.learn.places import Day, Position, locate
from lifeclef.learn.prior import Places
from lifeclef.learn.skipped import Skipped, none_usable, skip
from lifeclef.learn.stream import Judge
from lifeclef.learn.workers import Failure, Workers

if TYPE_CHECKING:
    from lifeclef.fish.model import FishModel

_NO_NAME: dict[str, Any] = {
    "species": "",
    "probability": np.nan,
    "unknown": np.nan,
    "accepted": False,
}
_COLUMNS = [
    *("video", "frame", "track", "x", "y", "width", "height", "score", "species", "probability"),
    *("unknown", "accepted", "time", "deployment"),
]


class SurveyOptions(AnswerOptions, total=False):
    """As `survey` takes them."""

    excerpt: Excerpt
    threshold: float | None
    zoom: float
    at: Position | None
    date: Day | None
    workers: Workers


@dataclass(frozen=True)
class Survey:
    """What one deployment showed."""

    boxes: pd.DataFrame  # the detections table
    tracks: pd.DataFrame  # a predictions table, whose queries are `deployment:track`
    counts: pd.DataFrame
    files: pd.DataFrame  # what was analysed
    skipped: list[Skipped]  # its damaged chapters, and the unreadable videos next to it in order


def survey(
    videos: Media,
    model: "FishModel | None" = None,
    journal: Journal | None = None,
    *,
    excerpt: Excerpt = EVERY_FRAME,
    threshold: float | None = None,
    zoom: float = 1.0,
    at: Position | None = None,
    date: Day | None = None,
    workers: Workers = None,
    **options: Unpack[AnswerOptions],
) -> Iterator[Survey]:
    """Find, track, name and count the fish of each deployment.

    Without a `model`, whatever moves is tracked and nothing is named. `threshold` is the score
    that a box needs, and `zoom` analyses frames at a larger size, for smaller fish. The other
    options are those of `predict`, and apply to tracks. A `journal` saves each scan.
    """
    check_zoom(zoom)
    if threshold is not None and not 0 <= threshold <= 1:
        raise LifeclefError(f"threshold is {threshold}, but must be from 0 to 1.")
    if options.get("prior") and not model:
        raise LifeclefError("A prior reweights species, and motion alone names none.")
    answerer = Answerer.of(model, options) if model else None
    finder = model.finder if model else MotionFinder()
    least = finder.threshold if threshold is None else threshold
    scanner = Scanner(finder, cast(CropExtractor, model.extractor) if model else None, least, zoom)
    namer = Namer(scanner, model.scorer if model else None)
    if journal:
        journal.begin(model and model.identity, scanner, excerpt)
    skipped: list[Skipped] = []
    latest = None  # held back, to take the skipped videos that follow it
    with video_files(videos, workers) as files:
        footage = find_footage(files)
        places = locate(footage.records, at, date) if answerer and answerer.prior else None
        scans = map_deployments(
            namer,
            footage.deployments,
            excerpt,
            workers,
            journal,
            lambda scan: not problems_of(scan),
        )
        for row, (deployment, scan) in enumerate(zip(footage.deployments, scans, strict=True)):
            if isinstance(scan, Failure):
                skipped += [skip(video.name, scan.reason) for video in deployment.chapters]
                continue
            if latest:
                yield latest
            lost, skipped = skipped + report_damage(deployment, problems_of(scan)), []
            if model and answerer:  # how novel one deployment is says nothing of the next
                judge = Judge(model.calibration, model.novelty, options.get("unknown_share"))
                answerer = replace(answerer, judge=judge)
            own = places[np.full(len(scan["lengths"]), row)] if places else None
            tracks = _ranked_tracks(deployment, scan, answerer, own)
            boxes = _named(box_table(deployment, scan), tracks)
            counts = count(
                boxes, deployment.name, len(scan["times"]), model.species if model else ()
            )
            latest = Survey(boxes, tracks, counts, file_table(deployment, scan), lost)
    if not latest:
        raise none_usable(skipped)
    yield replace(latest, skipped=latest.skipped + skipped)


def _ranked_tracks(
    deployment: Deployment, scan: Scan, answerer: Answerer | None, places: Places | None
) -> pd.DataFrame:
    ends = scan["crops"].cumsum()
    numbers = {f"{deployment.name}:{track}": track for track in range(1, len(ends) + 1)}
    if answerer:
        crops = zip(numbers, map(slice, ends - scan["crops"], ends), strict=True)
        queries = {
            query: Scored(scan["scores"][own], scan["embeddings"][own]) for query, own in crops
        }
        run = answerer.answer(queries, places)
    else:
        run = pd.DataFrame(columns=["query", "rank", *_NO_NAME])
    return run.assign(deployment=deployment.name, track=run["query"].map(numbers).astype(int))


def _named(boxes: pd.DataFrame, tracks: pd.DataFrame) -> pd.DataFrame:
    """Give each box its track's best answer."""
    best = tracks[tracks["rank"] == 1].set_index("track")[list(_NO_NAME)]
    named = boxes.join(best, on="track") if len(best) else boxes.assign(**_NO_NAME)
    return named.astype({"species": "str"})[_COLUMNS]

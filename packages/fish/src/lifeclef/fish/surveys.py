"""From videos to named tracks and counts, one deployment at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from lifeclef.common.errors import LifeclefError
from lifeclef.common.runs import DEFAULT_TOP
from lifeclef.common.tables import Data
from lifeclef.fish.counts import count
from lifeclef.fish.deployments import map_deployments
from lifeclef.fish.finders import MotionFinder
from lifeclef.fish.frames import EVERY_FRAME, Deployment, Excerpt, check_zoom
from lifeclef.fish.scan_tables import box_table, file_table
from lifeclef.fish.scanning import Scan, Scanner
from lifeclef.fish.videos import find_footage, report_damage
from lifeclef.learn.calibration import DEFAULT_PRECISION
from lifeclef.learn.places import Day, Position, locate
from lifeclef.learn.prior import Prior
from lifeclef.learn.skipped import Skipped, none_usable, skip
from lifeclef.learn.workers import Failure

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


@dataclass(frozen=True)
class Survey:
    """What one deployment showed."""

    boxes: pd.DataFrame  # the detections table
    tracks: pd.DataFrame  # a predictions table, whose queries are `deployment:track`
    counts: pd.DataFrame
    files: pd.DataFrame  # what was analysed
    skipped: list[Skipped]  # its damaged chapters, and the unreadable videos next to it in order


def survey(
    videos: Data,
    model: "FishModel | None" = None,
    *,
    excerpt: Excerpt = EVERY_FRAME,
    threshold: float | None = None,
    zoom: float = 1.0,
    top: int = DEFAULT_TOP,
    precision: float = DEFAULT_PRECISION,
    unknown_share: float | Literal["auto"] | None = None,
    prior: Prior | None = None,
    at: Position | None = None,
    date: Day | None = None,
    workers: int | None = None,
) -> Iterator[Survey]:
    """Find, track, name and count the fish of each deployment.

    Without a `model`, whatever moves is tracked and nothing is named. `threshold` is the score
    that a box needs, and `zoom` analyses frames at a larger size, for smaller fish. The options
    from `top` to `date` are those of `predict`, and apply to tracks.
    """
    check_zoom(zoom)
    if threshold is not None and not 0 <= threshold <= 1:
        raise LifeclefError(f"threshold is {threshold}, but must be from 0 to 1.")
    if prior and not model:
        raise LifeclefError("A prior reweights species, and motion alone names none.")
    footage = find_footage(videos)
    places = locate(footage.records, at, date) if prior else None
    finder = model.finder if model else MotionFinder()
    least = finder.threshold if threshold is None else threshold
    scanner = Scanner(finder, model.namer if model else None, least, zoom)

    def name(row: int, scan: Scan, queries: list[str]) -> pd.DataFrame:
        if not model:
            return pd.DataFrame(columns=["query", "rank", *_NO_NAME])
        scored = {q: t.scored for q, t in zip(queries, scan.tracks, strict=True) if t.scored}
        own = places[np.full(len(queries), row)] if places else None
        return model.answer(
            scored, own, top=top, precision=precision, unknown_share=unknown_share, prior=prior
        )

    name(0, Scan(), [])  # refuses bad options before the work
    skipped: list[Skipped] = []
    latest = None  # held back, to take the skipped videos that follow it
    scans = map_deployments(scanner, footage.deployments, excerpt, workers)
    for row, (deployment, scan) in enumerate(zip(footage.deployments, scans, strict=True)):
        if isinstance(scan, Failure):
            skipped += [skip(video.name, scan.reason) for video in deployment.chapters]
            continue
        if latest:
            yield latest
            skipped = []
        latest = _describe(deployment, scan, partial(name, row), model, skipped)
    if not latest:
        raise none_usable(skipped)
    yield latest


def _describe(
    deployment: Deployment,
    scan: Scan,
    name: Callable[[Scan, list[str]], pd.DataFrame],
    model: "FishModel | None",
    skipped: list[Skipped],
) -> Survey:
    skipped += report_damage(deployment, scan.problems)
    numbers = {f"{deployment.name}:{track}": track for track in range(1, len(scan.tracks) + 1)}
    tracks = name(scan, list(numbers))
    tracks = tracks.assign(
        deployment=deployment.name, track=tracks["query"].map(numbers).astype(int)
    )
    boxes = box_table(deployment, scan).assign(**_NO_NAME)
    if model:
        best = tracks[tracks["rank"] == 1].set_index("track")[list(_NO_NAME)]
        boxes = boxes.drop(columns=list(_NO_NAME)).join(best, on="track")
    boxes = boxes.astype({"species": "str"})[_COLUMNS]
    counts = count(boxes, deployment.name, len(scan.times), model.species if model else ())
    return Survey(boxes, tracks, counts, file_table(deployment, scan), skipped)

"""Doing one job on each of many deployments, on all cores."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from lifeclef.fish.frames import Deployment, Excerpt, NoFramesError, Reading
from lifeclef.learn.progress import track
from lifeclef.learn.workers import Failure, Workers, local_cores, map_items

if TYPE_CHECKING:
    from lifeclef.learn.journal import Journal

Result = TypeVar("Result")


def map_deployments(
    job: Callable[[Reading], Result],
    deployments: Sequence[Deployment],
    excerpt: Excerpt,
    workers: Workers,
    journal: "Journal | None" = None,
    is_sound: Callable[[Result], bool] = lambda _: True,
) -> Iterator[Result | Failure]:
    """Yield each one's result in order. A lone one is decoded by all cores, and counts frames."""
    is_lone = len(deployments) == 1
    threads = local_cores(workers) if is_lone else 1
    readings = (Reading(one, excerpt, threads, shows_progress=is_lone) for one in deployments)
    work = partial(_attempt, job)
    outcomes = map_items(work, readings, _files_of, workers, journal, is_sound)
    shown = outcomes if is_lone else track(outcomes, len(deployments), "Watching")
    for outcome, deployment in zip(shown, deployments, strict=True):
        if isinstance(outcome, Failure) and outcome.ended_worker and len(deployment.chapters) > 1:
            reading = Reading(deployment, excerpt, shunned=_fatal_chapters(deployment, workers))
            if 0 < len(reading.shunned) < len(deployment.chapters):
                (outcome,) = map_items(work, [reading], _files_of, workers)
        yield outcome


def _fatal_chapters(deployment: Deployment, workers: Workers) -> dict[int, str]:
    """Decode each chapter by itself, to find those that crash or hang the decoder."""
    singles = (Reading(Deployment(video.name, (video,))) for video in deployment.chapters)
    outcomes = enumerate(map_items(_count_frames, singles, _files_of, workers))
    return {n: one.reason for n, one in outcomes if isinstance(one, Failure) and one.ended_worker}


def _count_frames(reading: Reading) -> int:
    return sum(1 for _ in reading)


def _files_of(reading: Reading) -> list[Path]:
    return reading.deployment.files()


def _attempt(job: Callable[[Reading], Result], reading: Reading) -> Result | Failure:
    try:
        return job(reading)
    except NoFramesError as error:
        return Failure(error.reason)

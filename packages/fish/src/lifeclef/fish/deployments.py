"""Doing one job on each of many deployments, on all cores."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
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
) -> Iterator[Result | Failure]:
    """Yield each one's result in order. A lone one is decoded by all cores, and counts frames."""
    is_lone = len(deployments) == 1
    threads = local_cores(workers) if is_lone else 1
    readings = (Reading(one, excerpt, threads, shows_progress=is_lone) for one in deployments)
    outcomes = map_items(
        partial(_attempt, job), readings, lambda one: one.deployment.files(), workers, journal
    )
    return outcomes if is_lone else track(outcomes, len(deployments), "Watching")


def _attempt(job: Callable[[Reading], Result], reading: Reading) -> Result | Failure:
    try:
        return job(reading)
    except NoFramesError as error:
        return Failure(error.reason)

"""Doing one job on each of many deployments, on all cores."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from lifeclef.fish.frames import Deployment, Excerpt, NoFramesError, Reading
from lifeclef.learn.progress import track
from lifeclef.learn.workers import Failure, map_files

Result = TypeVar("Result")


def map_deployments(
    job: Callable[[Reading], Result],
    deployments: Sequence[Deployment],
    excerpt: Excerpt,
    workers: int | None,
) -> Iterator[Result | Failure]:
    """Yield each one's result in order. A lone one is done here, and the cores decode it."""
    if len(deployments) == 1:
        yield _attempt(job, Reading(deployments[0], excerpt, workers or 0, shows_progress=True))
        return
    by_path = {deployment.chapters[0].path: deployment for deployment in deployments}
    outcomes = map_files(_Job(job, by_path, excerpt), list(map(str, by_path)), workers)
    yield from track(outcomes, len(deployments), "Watching")


@dataclass(frozen=True)
class _Job(Generic[Result]):
    job: Callable[[Reading], Result]
    deployments: Mapping[Path, Deployment]
    excerpt: Excerpt

    def __call__(self, path: Path) -> Result | Failure:
        return _attempt(self.job, Reading(self.deployments[path], self.excerpt))


def _attempt(job: Callable[[Reading], Result], reading: Reading) -> Result | Failure:
    try:
        return job(reading)
    except NoFramesError as error:
        return Failure(error.reason)

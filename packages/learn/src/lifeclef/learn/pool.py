"""Handing jobs to workers, wherever those are, so that a crash or a hang costs only its own job."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from lifeclef.learn.attempts import CannotWorkError, Failure
from lifeclef.learn.settings import setting

log = logging.getLogger(__name__)

_HANG_SECONDS = 30
_RETRY_PATIENCE = 3  # times as long: the file may only have been slow to come
_FAILED_STARTS = 3  # in a row, for each worker
_LOOK_SECONDS = 0.25  # on Windows, Ctrl-C cannot break into a wait
_PAUSE_SECONDS = 2  # a look that takes this long shows that the whole run was suspended
_IN_HAND = 3  # jobs of a worker, so that it never waits for the next
_AHEAD = 128  # results a worker, which may wait in memory for a long file before them


class Worker(Protocol):
    """A process that calls one function on each item, in turn."""

    started: Future[Any]

    def submit(self, item: object, patience: float) -> Future[Any]: ...

    def blames_job(self, error: BaseException) -> bool:
        """Say whether its job may have caused its death. An error that is no death is raised."""

    def stop(self) -> None: ...


@dataclass(eq=False)
class Job:
    item: object
    outcome: Any = None  # no work gives None; if it is known beforehand, no worker is asked
    keep: Callable[[Any], None] | None = None  # gets the result at once, whatever its turn
    is_suspect: bool = False


@dataclass(eq=False)
class _Post:
    worker: Worker
    is_ready: bool = False
    jobs: deque[tuple[Job, Future[Any]]] = field(default_factory=deque)
    busy_since: float = 0.0


class Pool:
    """Starts workers as they are needed, and replaces those that die."""

    def __init__(self, start_worker: Callable[[], Worker], size: int) -> None:
        self._start_worker, self._size = start_worker, size
        self._patience = setting("LIFECLEF_HANG_SECONDS", _HANG_SECONDS)
        self._posts: list[_Post] = []
        self._waiting: deque[Job] = deque()
        self._news: SimpleQueue[_Post] = SimpleQueue()
        self._failed_starts, self._paused_at = 0, 0.0

    def map(self, jobs: Iterable[Job]) -> Iterator[Any]:
        """Yield each job's result or Failure, in order."""
        upcoming = iter(jobs)
        in_order: deque[Job] = deque()
        while True:
            while (
                len(self._waiting) < _IN_HAND * self._size
                and len(in_order) < _AHEAD * self._size
                and (job := next(upcoming, None))
            ):
                in_order.append(job)
                if job.outcome is None:
                    self._waiting.append(job)
            if not in_order:
                return
            self._hand_out()
            if in_order[0].outcome is None or not self._news.empty():
                self._hear(self._next_news())
            else:
                yield in_order.popleft().outcome

    def close(self) -> None:
        while self._posts:
            self._posts.pop().worker.stop()

    def _hand_out(self) -> None:
        for held in range(_IN_HAND):
            for post in self._posts:
                # The last jobs are left for whoever is free first.
                if post.is_ready and len(post.jobs) == held < len(self._waiting) / self._size:
                    self._give(post, self._waiting.popleft())
        starting = sum(not post.is_ready for post in self._posts)
        for _ in range(min(self._size - len(self._posts), len(self._waiting) - starting)):
            self._posts.append(post := _Post(self._start_worker()))
            self._listen(post, post.worker.started)

    def _give(self, post: _Post, job: Job) -> None:
        if not post.jobs:
            post.busy_since = time.time()
        future = post.worker.submit(job.item, self._patience_with(job))
        post.jobs.append((job, future))
        self._listen(post, future)

    def _listen(self, post: _Post, future: Future[Any]) -> None:
        future.add_done_callback(lambda _: self._news.put(post))

    def _next_news(self) -> _Post:
        post, looks = None, 0
        while post is None:
            began, looks = time.time(), looks + 1
            with suppress(Empty):
                post = self._news.get(timeout=_LOOK_SECONDS)
            if time.time() - began > _PAUSE_SECONDS:
                self._paused_at = time.time()
            if looks * _LOOK_SECONDS == _HANG_SECONDS and not any(p.is_ready for p in self._posts):
                log.warning("Waiting for a worker to start. Is any core free?")
        return post

    def _hear(self, post: _Post) -> None:
        if not post.is_ready:
            if error := post.worker.started.exception():
                self._fail_to_start(post, error)
                return
            post.is_ready, self._failed_starts = True, 0
        while post.jobs and post.jobs[0][1].done():
            job, future = post.jobs[0]
            if error := future.exception():
                self._bury(post, error)
                return
            post.jobs.popleft()
            job.outcome, post.busy_since = future.result(), time.time()
            if job.keep and not isinstance(job.outcome, Failure):
                job.keep(job.outcome)

    def _fail_to_start(self, post: _Post, error: BaseException) -> None:
        self._dismiss(post)
        self._failed_starts += 1
        if self._failed_starts >= _FAILED_STARTS * self._size:
            cause = str(error).strip().rpartition("\n")[2]
            raise CannotWorkError(
                f"No worker can start ({cause}). Is there enough memory, and on a cluster the same "
                "lifeclef on every node?"
            ) from error

    def _dismiss(self, post: _Post) -> None:
        self._posts.remove(post)
        post.worker.stop()

    def _bury(self, post: _Post, error: BaseException) -> None:
        """A job that was running when its worker died gets one more try."""
        # To a worker's watchdog, a pause looks like a hang.
        is_blamed = post.worker.blames_job(error) and self._paused_at < post.busy_since
        jobs = [job for job, _ in post.jobs]
        post.jobs.clear()
        self._dismiss(post)
        if is_blamed and jobs[0].is_suspect:
            job = jobs.pop(0)
            took_long = time.time() - post.busy_since >= self._patience_with(job)
            how = "hung or crashed its decoder" if took_long else "crashed its decoder"
            job.outcome = Failure(f"it {how}, or took too much memory", ended_worker=True)
        elif is_blamed:
            jobs[0].is_suspect = True
        self._waiting.extendleft(reversed(jobs))

    def _patience_with(self, job: Job) -> float:
        return self._patience * (_RETRY_PATIENCE if job.is_suspect else 1)

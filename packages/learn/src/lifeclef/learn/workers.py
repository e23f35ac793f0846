"""Using all cores. Files go to spawned processes, where a bad one costs only itself."""

import operator
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, TypeVar

import loky
import numpy as np
from threadpoolctl import threadpool_limits

from lifeclef.common.errors import LifeclefError

Result = TypeVar("Result")

# The workers already fill the cores.
_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
    ),
    "1",
)
# By default glibc hands arrays of a megabyte back, and then pays for every page again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**24), "MALLOC_TRIM_THRESHOLD_": str(2**26)}
_QUEUED_PER_WORKER = 16  # enough that one long file seldom leaves the others idle
_IDLE_SECONDS = 60  # after which the workers of a killed parent leave

_work: Callable[[Path], Any]


@dataclass(frozen=True)
class Failure:
    """Why a file gave no result."""

    reason: str


def map_files(
    work: Callable[[Path], Result], paths: Sequence[str], workers: int | None = None
) -> Iterator[Result | Failure]:
    """Yield `work(path)` for each path in order, or a Failure, as for arrays that hold NaN."""
    if workers is not None and workers < 1:
        raise LifeclefError("workers must be at least 1.")
    done = 0
    while done < len(paths):
        try:
            for outcome in _map_until_crash(work, paths[done:], workers or loky.cpu_count()):
                done += 1
                yield outcome
        except BrokenProcessPool:
            # Any file in flight may be to blame, so the next one is tried alone.
            yield _try_alone(work, paths[done])
            done += 1


def map_threads(
    jobs: Sequence[Callable[[], Result]], workers: int | None = None
) -> Iterator[Result]:
    """Run jobs of array arithmetic side by side, each on one core, and yield their results."""
    import scipy.linalg  # noqa: F401 (its BLAS must be loaded before it can be limited)

    with threadpool_limits(1), ThreadPool(workers or loky.cpu_count()) as pool:
        yield from pool.imap(operator.call, jobs)


def _map_until_crash(
    work: Callable[[Path], Result], paths: Sequence[str], workers: int
) -> Iterator[Result | Failure]:
    with _pool(work, min(workers, len(paths))) as pool:
        queued: deque[Future[Result | Failure]] = deque()
        for path in paths:
            queued.append(pool.submit(_attempt, path))
            if len(queued) >= _QUEUED_PER_WORKER * workers:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()


def _try_alone(work: Callable[[Path], Result], path: str) -> Result | Failure:
    with _pool(work, 1) as pool:
        try:
            outcome: Result | Failure = pool.submit(_attempt, path).result()
        except BrokenProcessPool:
            return Failure("it crashed the decoder, or took too much memory")
        return outcome


@contextmanager
def _pool(work: Callable[[Path], Any], workers: int) -> Iterator[Any]:
    # Unlike multiprocessing, loky does not run the user's script again in each worker.
    pool = loky.ProcessPoolExecutor(
        workers,
        initializer=_start,
        initargs=(work,),
        env=_ONE_THREAD | _KEEP_MEMORY,
        timeout=_IDLE_SECONDS,
    )
    try:
        with _deaf_to_ctrl_c():
            started = pool.submit(os.getpid)
        if isinstance(started.exception(), BrokenProcessPool):
            raise LifeclefError("A worker process cannot start. Is there enough memory?")
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Workers that are spawned meanwhile inherit this, and so print nothing while they import."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _start(work: Callable[[Path], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # decoders chatter there without naming the file


def _attempt(path: str) -> Any:
    try:
        if Path(path).stat().st_size == 0 and not Path(path).is_dir():
            return Failure("the file is empty")
        result = _work(Path(path))
        arrays = result.values() if isinstance(result, Mapping) else [result]
        is_finite = all(np.isfinite(a).all() for a in arrays if isinstance(a, np.ndarray))
        return result if is_finite else Failure("its values are out of range")
    except LifeclefError as error:
        return Failure(str(error))
    except OSError as error:
        return Failure((error.strerror or str(error)).lower())
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")

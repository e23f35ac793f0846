"""Using all cores, of this machine or of a cluster. No task knows which.

Workers import this too, so what only the parent needs is imported when it is called.
"""

import operator
import os
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from lifeclef.common.errors import LifeclefError
from lifeclef.learn.attempts import CannotWorkError
from lifeclef.learn.attempts import Failure as Failure
from lifeclef.learn.cache import files_key
from lifeclef.learn.local_worker import LocalWorker
from lifeclef.learn.pool import Job, Pool

if TYPE_CHECKING:
    from lifeclef.learn.journal import Journal

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Cluster:
    """A running Ray cluster, to give as `workers`."""

    address: str  # HOST:PORT of its head, or "auto" on one of its nodes
    workers: int | None = None  # by default, one for each of its cores


Workers: TypeAlias = int | Cluster | None  # processes on this machine; by default, one a core


def local_cores(workers: Workers) -> int:
    """Give the number of this machine's cores that may be used."""
    import loky  # which heeds containers' limits

    if not isinstance(workers, int):
        return int(loky.cpu_count())
    return _at_least_one(workers)


def map_files(
    work: Callable[[Path], Result],
    paths: Iterable[str],
    workers: Workers = None,
    journal: "Journal | None" = None,
) -> Iterator[Result | Failure]:
    """Yield `work(path)` for each path in order, or a Failure, as for arrays that hold NaN."""
    return map_items(partial(_on_file, work), map(Path, paths), lambda p: [p], workers, journal)


def map_items(
    work: Callable[[Item], Result | Failure],
    items: Iterable[Item],
    files_of: Callable[[Item], Sequence[Path]],
    workers: Workers = None,
    journal: "Journal | None" = None,
    is_sound: Callable[[Result], bool] = lambda _: True,
) -> Iterator[Result | Failure]:
    """Yield `work(item)` for each item in order, or a Failure.

    A `journal` is given each result that `is_sound`, which must then be arrays by name. It answers
    for an item whose files have not changed since.
    """
    folders: deque[Path] = deque()  # of the items under way

    def keep(key: str, result: Any) -> None:
        if journal and is_sound(result):
            journal.put(key, result)

    def job(item: Item) -> Job:
        files = files_of(item)
        folders.append(files[0].parent)
        seen = [file for file in files[:1] if isinstance(workers, Cluster) and file.exists()]
        if journal is None:
            return Job((item, seen))
        key = files_key(files)
        return Job((item, seen), journal.get(key), partial(keep, key))

    last_read = None
    with closing(_pool(partial(_if_seen, work), workers)) as pool:
        for outcome in pool.map(map(job, items)):
            folder = folders.popleft()
            if not isinstance(outcome, Failure):
                last_read = folder
            elif last_read and _is_gone(folder) and _is_gone(last_read):
                # Skipping all that is left would end the run as if it were done.
                raise OSError(f"{last_read} can no longer be read. Has its disk gone?")
            yield outcome


def map_threads(jobs: Sequence[Callable[[], Result]], workers: Workers = None) -> Iterator[Result]:
    """Run jobs of array arithmetic side by side, each on one local core, and yield the results."""
    from multiprocessing.pool import ThreadPool

    import scipy.linalg  # noqa: F401 (its BLAS must be loaded before it can be limited)
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), ThreadPool(local_cores(workers)) as pool:
        yield from pool.imap(operator.call, [partial(copy_context().run, job) for job in jobs])


@contextmanager
def arithmetic(
    work: Callable[[Item], Result], workers: Workers
) -> Iterator[Callable[[Sequence[Item]], list[Result]]]:
    """Give a `map` for work that reads no file, and so needs no process of its own."""
    if not isinstance(workers, Cluster):
        yield lambda items: list(map_threads([partial(work, item) for item in items], workers))
        return

    def on_cluster(items: Sequence[Item]) -> list[Result]:
        outcomes = list(pool.map(map(Job, items)))
        if failed := next((one for one in outcomes if isinstance(one, Failure)), None):
            raise LifeclefError(f"A job failed on the cluster: {failed.reason}.")
        return outcomes

    with closing(_pool(work, workers)) as pool:
        yield on_cluster


def _pool(work: Callable[[Any], Any], workers: Workers) -> Pool:
    import cloudpickle

    pickled = cloudpickle.dumps(work)
    if not isinstance(workers, Cluster):
        return Pool(partial(LocalWorker, pickled), local_cores(workers))
    from lifeclef.learn.ray_worker import RayWorker, connect

    cores = connect(workers.address)
    size = cores if workers.workers is None else _at_least_one(workers.workers)
    return Pool(partial(RayWorker, pickled), size)


def _is_gone(folder: Path) -> bool:
    with suppress(OSError), os.scandir(folder) as entries:
        return next(entries, None) is None  # what is left of a mount is an empty folder
    return True


def _at_least_one(workers: int) -> int:
    if workers < 1:
        raise LifeclefError("workers must be at least 1.")
    return workers


def _if_seen(work: Callable[[Item], Result], job: tuple[Item, Sequence[Path]]) -> Result:
    """A node without the disk would otherwise skip its whole share of the files."""
    item, expected = job
    for file in expected:
        if not file.exists():
            raise CannotWorkError(f"{socket.gethostname()} does not see {file}.")
    return work(item)


def _on_file(work: Callable[[Path], Result], path: Path) -> Result | Failure:
    if path.stat().st_size == 0 and not path.is_dir():
        return Failure("the file is empty")
    result = work(path)
    arrays = result.values() if isinstance(result, Mapping) else [result]
    is_finite = all(np.isfinite(a).all() for a in arrays if isinstance(a, np.ndarray))
    return result if is_finite else Failure("its values are out of range")

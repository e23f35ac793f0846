"""A worker on this machine."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

import loky

from lifeclef.learn import attempts

_IDLE_SECONDS = 600  # on Windows, only this ends the workers of a killed parent
_ORPHAN_SECONDS = 0.2
_QUIET_CRASHES = {"PYTHONFAULTHANDLER": "1"}  # to descriptor 2; else loky dumps them on sys.stderr


class LocalWorker:
    """Each has an executor of its own, since one crash breaks a whole executor."""

    def __init__(self, work: bytes) -> None:
        # Unlike multiprocessing, loky does not run the user's script again in each worker.
        self._executor = loky.ProcessPoolExecutor(
            1,
            initializer=_start,
            initargs=(work, os.getpid()),
            env=attempts.ENVIRONMENT | _QUIET_CRASHES,
            timeout=_IDLE_SECONDS,
        )
        with _deaf_to_ctrl_c():
            self.started: Future[Any] = self._executor.submit(os.getpid)

    def submit(self, item: object, patience: float) -> Future[Any]:
        try:
            future: Future[Any] = self._executor.submit(attempts.attempt, item, patience)
        except BrokenProcessPool as error:
            future = Future()
            future.set_exception(error)
        return future

    def blames_job(self, error: BaseException) -> bool:
        if not isinstance(error, BrokenProcessPool):
            raise error
        return True

    def stop(self) -> None:
        self._executor.shutdown(kill_workers=True)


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


def _start(work: bytes, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()
    # Decoders chatter on descriptor 2 without naming the file. A progress bar still gets through.
    sys.stderr = os.fdopen(os.dup(2), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    attempts.start(work)


def _leave_with(parent: int) -> None:
    while os.getppid() == parent or os.name == "nt":
        time.sleep(_ORPHAN_SECONDS)
    os._exit(1)

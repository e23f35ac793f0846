"""A worker on this machine: a Python that reads pickled calls, and writes their results.

multiprocessing would run the user's script again in it, and loky starts two more processes to
track its locks, which takes a sixth of a short command's time.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, cast

from lifeclef.learn import attempts

_PROGRAM = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
sys.path[:] = sys.argv[2:]
from {__name__} import serve
serve(int(sys.argv[1]))
"""
_DEATHS = (EOFError, OSError, pickle.UnpicklingError)  # as the pipes show one
_ORPHAN_SECONDS = 0.2


class LocalWorker:
    def __init__(self, work: bytes) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, str(os.getpid()), *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | attempts.ENVIRONMENT,
        )
        self._calls: SimpleQueue[tuple[Future[Any], bytes] | None] = SimpleQueue()
        self.started = self._call(attempts.start, work)
        threading.Thread(target=self._relay, daemon=True).start()

    def submit(self, item: object, patience: float) -> Future[Any]:
        return self._call(attempts.attempt, item, patience)

    def blames_job(self, error: BaseException) -> bool:
        if not isinstance(error, _DEATHS):
            raise error
        return True

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._calls.put(None)

    def _call(self, *function_and_arguments: object) -> Future[Any]:
        future: Future[Any] = Future()
        self._calls.put((future, pickle.dumps(function_and_arguments)))
        return future

    def _relay(self) -> None:
        calls, results = cast(list[IO[bytes]], [self._process.stdin, self._process.stdout])
        with suppress(OSError), calls, results:
            for future, call in iter(self._calls.get, None):
                try:
                    calls.write(call)
                    calls.flush()
                    if isinstance(result := pickle.load(results), Exception):
                        raise result
                    future.set_result(result)
                except Exception as error:
                    future.set_exception(error)


def serve(parent: int) -> None:
    """Answer calls until the parent ends."""
    calls, results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Decoders chatter without naming the file. A progress bar still gets through.
    sys.stderr = os.fdopen(os.dup(2), "w", encoding="utf-8")
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    if os.name == "posix":  # on Windows, an orphan first ends its job
        threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()
    with suppress(*_DEATHS):
        while True:
            function, *arguments = pickle.load(calls)
            try:
                result = function(*arguments)
            except Exception as error:
                result = error
            results.write(pickle.dumps(result, pickle.HIGHEST_PROTOCOL))
            results.flush()


def _leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_ORPHAN_SECONDS)
    os._exit(1)

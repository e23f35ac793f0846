"""A file that crashes or hangs its worker costs only itself."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import Future

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lifeclef.common.errors import LifeclefError
from lifeclef.learn.attempts import CannotWorkError, alive
from lifeclef.learn.pool import Job, Pool
from lifeclef.learn.workers import Failure, map_files


def obeying():
    def obey(path):  # a local function, so that workers need not import this module
        order = path.read_text()
        if order == "crash":
            os.abort()
        if order == "hang":
            ctypes.PyDLL(None).sleep(60)  # which keeps the GIL
        if order == "no GPU":
            raise CannotWorkError("There is no GPU.")
        for _ in range(20 if order == "slow" else 0):
            time.sleep(0.1)
            alive()
        return order

    return obey


@pytest.mark.skipif(sys.platform == "win32", reason="calls the C library")
def test_crashes_and_hangs_are_named_and_slow_files_are_waited_for(write, monkeypatch):
    monkeypatch.setenv("LIFECLEF_HANG_SECONDS", "0.5")
    orders = ["a", "hang", "b", "crash", "c", "slow", "d", "e"]
    paths = [str(write(order, order)) for order in orders]
    found = dict(zip(orders, map_files(obeying(), paths, workers=2), strict=True))
    assert "hung" in found.pop("hang").reason
    assert found.pop("crash").reason.startswith("it crashed")
    assert list(found) == list(found.values())


def test_a_fault_that_is_not_the_files_ends_the_run(write):
    with pytest.raises(LifeclefError, match=r"^There is no GPU"):
        list(map_files(obeying(), [str(write("a", "no GPU"))]))


@pytest.mark.skipif(sys.platform == "win32", reason="there they first end their job")
def test_the_workers_of_a_killed_run_leave(write):
    script = (
        "import sys, time; from lifeclef.learn.workers import map_files;"
        "list(map_files(lambda p: print(file=sys.stderr, flush=True) or time.sleep(25),"
        "sys.argv[1:]))"
    )
    with psutil.Popen([sys.executable, "-c", script, write("a")], stderr=subprocess.PIPE) as run:
        run.stderr.readline()
        assert run.children()
        began = time.monotonic()
        run.send_signal(signal.SIGKILL)
        run.stderr.read()  # until the last process that holds it has gone
    assert time.monotonic() - began < 20


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_pauses_of_the_whole_run_are_no_hang(write, monkeypatch):
    monkeypatch.setenv("LIFECLEF_HANG_SECONDS", "0.5")
    script = """
import sys, time
from lifeclef.learn import attempts, workers
def work(path):
    print("begun", file=sys.stderr, flush=True)
    return sum(time.sleep(0.1) or time.sleep(0.1) or time.sleep(0.1) or attempts.alive() or 1
               for _ in range(4))
print(*workers.map_files(work, sys.argv[1:]))
"""
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "start_new_session": True,
        "text": True,
    }
    with subprocess.Popen([sys.executable, "-c", script, write("a")], **options) as run:
        pauses = 0
        while (said := run.stdout.readline()) == "begun\n":  # again, if the watchdog struck
            if (pauses := pauses + 1) <= 2:
                os.killpg(run.pid, signal.SIGSTOP)
                time.sleep(2.3)
                os.killpg(run.pid, signal.SIGCONT)
    assert said == "4\n"


def test_workers_that_cannot_start_end_the_run_with_the_cause():
    def stillborn():
        worker = Fragile([])
        worker.started = Future()
        worker.started.set_exception(ImportError("Traceback\nNo module named lifeclef"))
        return worker

    with pytest.raises(LifeclefError, match=r"No worker can start \(No module named lifeclef\)"):
        list(Pool(stillborn, 2).map([Job(1)]))


class Fragile:
    """Dies on a negative item, and by no fault of its job wherever `accidents` says."""

    def __init__(self, accidents):
        self.accidents, self.death, self.started = accidents, None, Future()
        self.started.set_result(None)

    def submit(self, item, patience):
        if self.death is None and self.accidents and self.accidents.pop():
            self.death = ConnectionError()
        self.death = self.death or (MemoryError() if item < 0 else None)
        future = Future()
        future.set_exception(self.death) if self.death else future.set_result(item)
        return future

    def blames_job(self, error):
        return isinstance(error, MemoryError)

    def stop(self):
        pass


@given(
    st.lists(st.tuples(st.integers(-2, 9), st.booleans()), max_size=40),
    st.lists(st.booleans(), max_size=30),
    st.integers(1, 4),
)
def test_each_job_is_answered_once_and_in_order_whatever_dies(items, accidents, size):
    kept = []
    jobs = [Job(item, 99 if is_known else None, kept.append) for item, is_known in items]
    outcomes = list(Pool(lambda: Fragile(accidents), size).map(jobs))
    wanted = [99 if is_known else max(item, -1) for item, is_known in items]
    assert [-1 if isinstance(one, Failure) else one for one in outcomes] == wanted
    assert sorted(kept) == sorted(item for item in wanted if 0 <= item < 99)

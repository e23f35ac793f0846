"""Running a program in a new process, and measuring its time and memory."""

import os
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

PEERS = Path(__file__).parent / "peers"
THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
ONE_THREAD = dict.fromkeys(THREADS, "1")
LONGEST_SECONDS = 3600
_LOOK_SECONDS = 0.05  # between looks at memory
_LOOKS_PER_SEARCH = 10  # finding the workers is dearer, and would show in the time


@dataclass(frozen=True)
class Program:
    """The words of a command, and what it needs in its environment."""

    words: Sequence[object]
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    """What a program took. `megabytes` is the most that it and its workers held together."""

    seconds: float
    cpu_seconds: float = 0
    megabytes: float = 0
    output: str = ""
    folder: Path = Path()


def lifeclef(command: str, *arguments: object) -> Program:
    """Give a command, such as `lifeclef("bird predict", model, folder, "--out", "run.csv")`."""
    return Program([sys.executable, "-m", "lifeclef.app", *command.split(), *arguments])


def call(module: str, expression: str, *arguments: object) -> Program:
    """Give a Python call, such as `call("bird", "load({}).predict({})", model, folder)`."""
    values = (repr(str(one) if isinstance(one, Path) else one) for one in arguments)
    code = f"import lifeclef.{module}; lifeclef.{module}.{expression.format(*values)}"
    return Program([sys.executable, "-c", code])


def peer(script: str, *arguments: object, **environment: str) -> Program:
    return Program([sys.executable, PEERS / f"{script}.py", *arguments], environment)


def start(program: Program, folder: Path, cores: Sequence[int] | None = None, **pipes):
    """Start a program in `folder`, which holds its cache. `cores` counts ours from 0.

    Limits on threads are not inherited from the shell: they would slow a peer.
    """
    environment = {name: value for name, value in os.environ.items() if name not in THREADS}
    environment["LIFECLEF_CACHE"] = str(folder / "cache")
    words = [str(word) for word in program.words]
    if cores is not None:
        ours = sorted(os.sched_getaffinity(0))
        words = ["taskset", "--cpu-list", ",".join(str(ours[core]) for core in cores), *words]
        environment |= dict.fromkeys(THREADS, str(len(cores)))
    return psutil.Popen(words, cwd=folder, env=environment | dict(program.environment), **pipes)


def run(program: Program, folder: Path, cores: Sequence[int] | None = None) -> Run:
    """Run a program to its end, which must be a good one."""
    output, messages = folder / "stdout.txt", folder / "stderr.txt"
    sizes, has_ended = [0], threading.Event()
    with output.open("wb") as stdout, messages.open("wb") as stderr:
        began = time.perf_counter()
        process = start(program, folder, cores, stdout=stdout, stderr=stderr)
        threading.Thread(target=_watch, args=(process, sizes, has_ended), daemon=True).start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
        finally:
            has_ended.set()
    if status:
        last = messages.read_text(errors="replace")[-2000:]
        raise RuntimeError(f"status {os.waitstatus_to_exitcode(status)} from {program}\n{last}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Run(seconds, cpu_seconds, max(sizes) / 1e6, output.read_text(), folder)


def _watch(process: psutil.Popen, sizes: list[int], has_ended: threading.Event) -> None:
    family, looks = [process], 0
    while not has_ended.wait(_LOOK_SECONDS):
        looks += 1
        with suppress(psutil.NoSuchProcess):
            if looks % _LOOKS_PER_SEARCH == 0:
                family = [process, *process.children(recursive=True)]
            sizes.append(sum(member.memory_info().rss for member in family))
            if looks * _LOOK_SECONDS > LONGEST_SECONDS:
                process.terminate()

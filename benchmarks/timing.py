"""Timing contestants side by side, and printing the table that the docs quote."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import psutil

LIFECLEF = [sys.executable, "-m", "lifeclef.app"]


def real_data() -> Path:
    if "LIFECLEF_DATA" not in os.environ:
        sys.exit("Set LIFECLEF_DATA to the folder of real data.")
    return Path(os.environ["LIFECLEF_DATA"]).absolute()


def race(title: str, contestants: Mapping[str, Callable[[], object]], rounds: int = 3) -> None:
    """Run each in turn, keep its best time, and compare all with the last, which is the peer."""
    best = dict.fromkeys(contestants, float("inf"))
    for _ in range(rounds):
        for name, run in contestants.items():
            start = time.perf_counter()
            run()
            best[name] = min(best[name], time.perf_counter() - start)
    peer = list(best.values())[-1]
    print(f"\n{title}")
    for name, seconds in best.items():
        ratio = f"{peer / seconds:6.2f}x" if len(best) > 1 else ""
        print(f"  {name:44}{seconds:8.2f} s{ratio}", flush=True)


def process(*command: object, **environment: str) -> Callable[[], str]:
    """Make a contestant of a command, start-up included."""
    words, variables = [str(word) for word in command], os.environ | environment
    return lambda: subprocess.check_output(
        words, env=variables, text=True, stderr=subprocess.DEVNULL
    )


def peak_megabytes(*command: object, **environment: str) -> float:
    """Run a command, and give the most memory that it and its workers held together."""
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    parent = psutil.Popen([str(word) for word in command], env=os.environ | environment, **quiet)
    peak = 0
    while parent.poll() is None:
        try:
            peak = max(peak, sum(p.memory_info().rss for p in (parent, *parent.children(True))))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.01)
    if parent.returncode:
        sys.exit(f"{command} failed.")
    return peak / 1e6

"""The same command, after any interruption, ends with the table of an undisturbed run."""

import json
import os
import random
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from long_runs import assert_same_tables

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")

GOES_ON = "Going on from an interrupted run"


@pytest.fixture(scope="module")
def interrupt(long_runs, tmp_path_factory):
    """Interrupt a command, run it again, check its tables, and say how both runs ended."""
    script, numbers = Path(__file__).with_name("interrupter.py"), count()
    scratch = tmp_path_factory.mktemp("interrupted")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, script], **pipes) as runner:

        def interrupt(name, way, moment):
            folder = scratch / str(next(numbers))
            order = [long_runs[name].arguments, str(folder), way, moment]
            print(json.dumps(order), file=runner.stdin, flush=True)
            report = json.loads(runner.stdout.readline())
            assert report.get("second", {"status": 0})["status"] in (0, 3), report
            assert_same_tables(folder, long_runs[name].undisturbed)
            return report

        yield interrupt


def test_a_run_that_is_killed_at_20_random_moments_ends_the_same(interrupt, long_runs):
    chance, resumed = random.Random(0), set()
    for name in long_runs:
        seconds, kills = interrupt(name, "undisturbed", 0)["seconds"], 0
        while kills < 5:
            # Five strata of the time after start-up, so that the kills fall all over the work.
            moment = seconds * (0.3 + 0.7 * (kills + chance.random()) / 5)
            report = interrupt(name, "SIGKILL", moment)
            if report["first"]["status"] != -9:  # it ended first, so the machine has got quicker
                seconds *= 0.85
                assert seconds > 0.05, report
                continue
            kills += 1
            if GOES_ON in report.get("second", {"said": ""})["said"]:
                resumed.add(name)
    assert len(resumed) >= 3  # a task may be unlucky, and have saved nothing at all five


@pytest.mark.parametrize(
    ("name", "most_bytes"), [("bird predict", 150_000), ("geo predict", 4_000_000)]
)
def test_a_full_disk_stops_the_run_and_loses_nothing(interrupt, name, most_bytes):
    report = interrupt(name, "full disk", most_bytes)
    assert report["first"]["status"] == 1
    assert "the same command goes on" in report["first"]["said"]
    assert GOES_ON in report["second"]["said"]


def test_ctrl_c_ends_quietly(interrupt):
    seconds = interrupt("fish detect", "undisturbed", 0)["seconds"]
    for share in 0.7, 0.5, 0.3, 0.1:  # in case it ends first
        if (first := interrupt("fish detect", "SIGINT", share * seconds)["first"])["status"]:
            break
    assert first["status"] == 130
    assert "Traceback" not in first["said"]

"""The commands whose time is all start-up, and the demo."""

import sys

from benchmarks.inputs import model
from benchmarks.programs import Program, call, lifeclef
from benchmarks.table import Check, Row
from benchmarks.timing import Bench, benchmark, duration


@benchmark("protocols")
def listings(bench: Bench):
    yield bench.time("`--help`", lifeclef("--help"), rounds=3, seconds=0.5)
    yield bench.time("`protocols`", lifeclef("protocols"), rounds=2)


@benchmark("info")
def info(bench: Bench):
    python = call("app.info", "model_info({})", model("plant"))
    yield bench.time("`info`, of the plant model", lifeclef("info", model("plant")), python)


@benchmark("cache")
def cache(bench: Bench):
    yield bench.time("`cache`, empty", lifeclef("cache"), call("learn.cache", "usage()"))


@benchmark()
def imports(bench: Bench):
    programs = [
        Program([sys.executable, "-c", f"import {name}"])
        for name in ("lifeclef.common.metrics", "pandas")
    ]
    rounds = [[bench.run(one).seconds for one in programs] for _ in range(bench.size(3, 1))]
    ours, pandas = map(min, zip(*rounds, strict=True))
    extra = Check(ours - pandas, " s more", most=0.3)
    yield Row("importing the metrics", "", duration(ours), f"pandas {duration(pandas)}", [extra])


@benchmark("demo")
def demo(bench: Bench):
    yield bench.time("`demo`", lifeclef("demo", "--out", "demo"), seconds=60)

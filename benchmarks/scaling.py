"""Two cores against one, Ray against local workers, and ten times the input."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from itertools import cycle
from multiprocessing.pool import ThreadPool
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from benchmarks.inputs import kept, model, real_data
from benchmarks.programs import Program, Run, lifeclef, run, start
from benchmarks.ray_sandbox import ISOLATED, can_isolate, ray_cluster
from benchmarks.table import Check, Row
from benchmarks.timing import Bench, benchmark, duration

OUT = ("--out", "run.csv")


def repeated(files: Sequence[Path], count: int, folder: Path) -> Path:
    """Fill a folder with hard links, of which a file may have only so many."""
    for first in range(0, count, 20_000):
        part = folder / f"part{first}"
        part.mkdir(parents=True)
        numbers = range(first, min(count, first + 20_000))
        copies = []
        for number, file in zip(numbers, cycle(files), strict=False):
            path = part / f"{number:06}{file.suffix}"
            if len(copies) < len(files):
                copies.append(shutil.copyfile(file, path))
            else:
                os.link(copies[(number - first) % len(files)], path)
    return folder


def tenfold(command: str, title: str, small: Run, large: Run) -> Row:
    checks = [
        Check(large.seconds / small.seconds, "x the time", most=11),
        Check(large.megabytes / small.megabytes, "x the memory", most=1.3),
        f"{large.megabytes:,.0f} MB",
    ]
    times = f"{duration(small.seconds)}, {duration(large.seconds)}"
    return Row(f"`{command}`, {title}", times, checks=checks)


def on_two_cores(bench: Bench, command: str, name: str, files: list[Path], count: int, noun: str):
    """`count` files take about 40 s. Each half holds the same ones."""
    count = bench.size(count, 20)

    def program(data: Path, *options: str) -> Program:
        return lifeclef(command, model(name), data, *OUT, *options)

    whole = bench.folder()
    halves = [repeated(files, count // 2, whole / half) for half in "ab"]
    together = bench.run(program(whole), cores=[0, 1])
    with ThreadPool(2) as pool:
        apart = pool.map(lambda core: bench.run(program(halves[core]), cores=[core]), (0, 1))
    seconds, title = max(one.seconds for one in apart), f"`{command}`, {count:,} {noun}"
    throughput = Check(seconds / together.seconds, "x their throughput", least=0.9)
    peer = f"two one-core runs {duration(seconds)}"
    yield Row(f"{title}, two cores", duration(together.seconds), "", peer, [throughput])

    tenth = bench.run(program(repeated(files, count // 10, bench.folder())), cores=[0, 1])
    yield tenfold(command, f"{count // 10:,} and {count:,} {noun}", tenth, together)

    if not can_isolate():
        yield Row(f"{title}, on Ray", checks=["not run: it needs Ray and a network namespace"])
        return
    words = json.dumps([str(word) for word in program(whole, "--cluster", "auto").words])
    paths = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    inside = Program([*ISOLATED, sys.executable, "-m", __name__, words], {"PYTHONPATH": paths})
    clustered = bench.run(inside, cores=[0, 1])
    seconds = float((clustered.folder / "seconds.txt").read_text())
    if (clustered.folder / "run.csv").read_bytes() != (together.folder / "run.csv").read_bytes():
        raise RuntimeError("Ray gave other answers than local workers.")
    checks = [Check(together.seconds / seconds, "x their throughput", least=0.85), "the same table"]
    peer = f"local workers {duration(together.seconds)}"
    yield Row(f"{title}, on two Ray nodes of one core", duration(seconds), "", peer, checks)


@benchmark()
def bird(bench: Bench):
    files = sorted((real_data() / "bird/soundscapes/cornell2020").rglob("*.mp3"))
    files = bench.size(files, sorted((real_data() / "bird/xc/test").rglob("*.ogg"))[:4])
    yield from on_two_cores(bench, "bird detect", "bird", files, 80, "recordings")


@benchmark()
def plant(bench: Bench):
    files = sorted((real_data() / "plant/imageclef2011/test").glob("*.jpg"))
    yield from on_two_cores(bench, "plant predict", "plant", files, 1000, "pictures")


@benchmark()
def fish(bench: Bench):
    files = sorted((real_data() / "fish/fishclef2015/test").glob("*.flv"))[:8]
    yield from on_two_cores(bench, "fish detect", "fish-videos", files, 80, "clips")


@benchmark()
def geo(bench: Bench):
    plots, runs = pd.read_csv(real_data() / "geo/france/train.csv"), []
    small = bench.size(22_000, 10)  # a whole batch
    for count in (small, 10 * small):
        points = plots[["latitude", "longitude", "date"]].sample(
            count, replace=True, random_state=0
        )
        points[["latitude", "longitude"]] += np.random.default_rng(0).normal(0, 0.05, (count, 2))
        points.round(5).to_csv(table := bench.scratch / f"{count}.csv", index=False)
        runs.append(bench.run(lifeclef("geo predict", model("geo"), table, "--top", 30, *OUT)))
    yield tenfold("geo predict", f"{small:,} and {10 * small:,} points", *runs)


@benchmark()
def many_files(bench: Bench):
    """With the quickest method and sounds of half a second, what counts is the cost of a file."""
    xc, blip = real_data() / "bird/xc", bench.scratch / "blip.wav"
    samples, rate = soundfile.read(min((xc / "test").rglob("*.ogg")))
    soundfile.write(blip, samples[: rate // 2], rate)
    train = ("bird train", xc / "train.csv", "--method", "mfcc-baseline", "--out")
    quick = kept("bird-baseline", lambda out: lifeclef(*train, out))

    def program(count: int) -> Program:
        return lifeclef("bird predict", quick, repeated([blip], count, bench.folder()), *OUT)

    small, many = bench.size(3000, 5), bench.size(200_000, 500)
    runs = [bench.run(program(count)) for count in (small, 10 * small)]
    yield tenfold("bird predict", f"{small:,} and {10 * small:,} short files", *runs)
    seconds = until_it_saves(program(many), bench.folder())
    job = f"`bird predict`, {many:,} files, until it has saved its first answers"
    yield Row(job, duration(seconds), checks=[Check(seconds, " s", most=10)])


def until_it_saves(program: Program, folder: Path) -> float:
    began, journal = time.perf_counter(), folder / "run.csv.unfinished/journal.sqlite-wal"
    with start(program, folder, stderr=subprocess.DEVNULL) as process:
        while not (journal.exists() and b"embeddings" in journal.read_bytes()):
            if process.poll() is not None:
                raise RuntimeError(f"{program} ended before it was seen to save.")
            time.sleep(0.05)
        seconds = time.perf_counter() - began
        process.terminate()
    return seconds


if __name__ == "__main__":  # under ISOLATED: time a command on a cluster that is already up
    with ray_cluster(1, 1) as cluster:
        command = Program(json.loads(sys.argv[1]), {"RAY_ADDRESS": cluster.address})
        time.sleep(3)  # for its daemons to settle
        Path("seconds.txt").write_text(str(run(command, Path.cwd()).seconds))

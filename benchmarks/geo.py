"""Places: patches beside slices of arrays, and the commands on the default model of France."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.inputs import model, real_data
from benchmarks.predicting import COLD_START, predict_row
from benchmarks.programs import call, lifeclef
from benchmarks.timing import Bench, benchmark

BATCH, SPECIES = 32, "Quercus ilex"


def france(name: str) -> Path:
    return real_data() / "geo/france" / name


def first_points(bench: Bench, count: int) -> Path:
    pd.read_csv(france("test.csv"), nrows=count).to_csv(
        path := bench.folder() / "a.csv", index=False
    )
    return path


@benchmark()
def patches(bench: Bench):
    from benchmarks.peers.sliced_patches import SlicedPatches
    from lifeclef import geo

    plots = pd.read_csv(france("train.csv")).sample(bench.size(20_000, 100), random_state=0)
    positions = geo.Positions(plots["longitude"].to_numpy(), plots["latitude"].to_numpy())
    batches = [positions[start : start + BATCH] for start in range(0, len(positions), BATCH)]
    rasters, peer = geo.Rasters(france("rasters")), SlicedPatches(france("rasters"))
    out = np.empty((BATCH, len(rasters.names), 64, 64), np.float32)
    np.testing.assert_array_equal(rasters.patches(batches[0]), peer(*batches[0].pair, out))
    yield bench.time(
        f"{len(plots):,} patches of 24 x 64 x 64, in batches of {BATCH}, without start-up",
        python=lambda: [rasters.patches(batch, out=out) for batch in batches],
        peers={"slices": lambda: [peer(*batch.pair, out) for batch in batches]},
        rounds=3,
        faster=2,
    )


@benchmark("geo predict")
def predict(bench: Bench):
    yield predict_row(bench, "geo", model("geo"), first_points(bench, 1), "one point", **COLD_START)
    if not bench.is_tiny:
        yield predict_row(bench, "geo", model("geo"), france("test.csv"), "18,517 points")


@benchmark(slow=True)
def million(bench: Bench):
    """The points are scattered around the plots, and no two are the same."""
    count, points = bench.size(1_000_000, 10), bench.scratch / "points.csv"
    plots = pd.read_csv(france("train.csv")).sample(count, replace=True, random_state=0)
    plots[["latitude", "longitude"]] += np.random.default_rng(0).normal(0, 0.05, (count, 2))
    plots.drop(columns=["id", "species"]).round(5).to_csv(points, index=False)
    command = lifeclef("geo predict", model("geo"), points, "--top", 30, "--out", "run.csv")
    yield bench.time(f"`geo predict`, {count:,} points", command, megabytes=2000)


@benchmark("geo suitability", "geo auc")
def suitability(bench: Bench):
    for count in bench.sizes(20, 2000):
        points = first_points(bench, count)
        command = lifeclef("geo suitability", model("geo"), points, "--out", "chances.csv")
        python = call("geo", "load({}).suitability({})", model("geo"), points)
        yield bench.time(f"`geo suitability`, {count:,} points", command, python)
        chances, surveys = points.with_name("chances.csv"), points.with_name("surveys.csv")
        names = [f"Herba {first}{second}" for first in "abcdefghij" for second in "abcdefghij"]
        drawn = pd.DataFrame(np.random.default_rng(0).random((count, 100)), columns=names)
        drawn.to_csv(chances, index_label="id")
        drawn.round().astype(int).to_csv(surveys, index_label="id")
        yield bench.time(
            f"`geo auc`, {count:,} synthetic surveys of 100 species",
            lifeclef("geo auc", chances, surveys),
            call("geo", "survey_aucs({}, {})", chances, surveys),
        )


@benchmark("geo map")
def maps(bench: Bench):
    for km in bench.sizes(50, 8):
        yield bench.time(
            f"`geo map`, France in cells of {km} km",
            lifeclef("geo map", model("geo"), SPECIES, "--cell-km", km, "--out", "map.tif"),
            call(
                "geo",
                "write_map(lifeclef.geo.load({}), {}, 'map.tif', cell_km={})",
                *(model("geo"), SPECIES, km),
            ),
        )


@benchmark("geo prepare")
def prepare(bench: Bench):
    for name, count in bench.sizes(("plantnet.csv", 5000), ("train.csv", 82_586)):
        yield bench.time(
            f"`geo prepare`, {count:,} records",
            lifeclef("geo prepare", france(name), "--out", "clean.csv"),
            call("geo", "prepare({}).write('clean.csv')", france(name)),
        )

"""Geo: accuracy on France and on disdat, the speed of patches, and the memory of a million points.

`python -m benchmarks.geo [PART...]` runs `france` and `patches` unless parts are named; `million`,
`disdat` and `methods` take minutes each. LIFECLEF_GEO_MODEL names a folder in which the default
model of France is kept between runs.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.peers.sliced_patches import SlicedPatches
from benchmarks.timing import LIFECLEF, peak_megabytes, process, race, real_data
from lifeclef import geo
from lifeclef.common.evaluation import evaluate

FRANCE = real_data() / "geo/france"
BATCH = 32


def default_model(scratch: Path) -> Path:
    folder = Path(os.environ.get("LIFECLEF_GEO_MODEL", scratch / "model"))
    if not folder.exists():
        data = (FRANCE / "train.csv", "--rasters", FRANCE / "rasters")
        train = process(*LIFECLEF, "geo", "train", *data, "--out", folder)
        race("Training the default on France", {"lifeclef geo train": train}, rounds=1)
    return folder


def show_scores(name: str, model: geo.GeoModel) -> None:
    scores = evaluate(model.predict(FRANCE / "test.csv"), FRANCE / "test.csv")
    held = model.validation.figures
    print(
        f"  {name:24}top-30 {scores['top30']:.4f}, MRR {scores['mrr']:.4f}; cross-validated "
        f"{held['top30'].value:.4f}, {held['mrr'].value:.4f}, "
        f"by species {held['species_top30'].value:.4f}",
        flush=True,
    )


def france(scratch: Path) -> None:
    folder = default_model(scratch)
    print("\nFrance's test blocks")
    show_scores("the default", geo.load(folder))
    pd.read_csv(FRANCE / "test.csv").head(1).to_csv(scratch / "one.csv", index=False)
    predict, out = (
        (*LIFECLEF, "geo", "predict", folder),
        ("--out", scratch / "run.csv", "--overwrite"),
    )
    for title, points in ("one point", scratch / "one.csv"), ("18,517 points", FRANCE / "test.csv"):
        race(
            f"Ranking {title}", {"lifeclef geo predict": process(*predict, points, *out)}, rounds=1
        )


def methods(scratch: Path) -> None:
    others = {"other_taxa": FRANCE / "other_taxa.csv"}
    trials = {name: {"method": name} for name in list(geo.METHODS)[1:]}
    trials |= {
        f"{name}, other taxa": {"method": name, **others} for name in ("mlp", "cnn", "stack")
    }
    trials["mlp, balance 0.5"] = {"method": "mlp", "balance": 0.5}
    print("\nEvery method on France's test blocks")
    for name, settings in trials.items():
        show_scores(name, geo.train(FRANCE / "train.csv", rasters=FRANCE / "rasters", **settings))


def disdat(scratch: Path) -> None:
    print("\nMean AUC of the species, trained on presences and tested on independent surveys")
    means = []
    for region in sorted((real_data() / "geo/disdat").iterdir()):
        model = geo.train(region / "train_po.csv")
        aucs = [
            geo.survey_aucs(model.suitability(sites), region / sites.name.replace("env", "pa"))
            for sites in sorted(region.glob("test_env*.csv"))
        ]
        means.append(pd.concat(aucs)["auc"].mean())
        print(f"  {region.name:8}{means[-1]:.4f}", flush=True)
    print(f"  {'mean':8}{np.mean(means):.4f}")


def patches(scratch: Path) -> None:
    plots = pd.read_csv(FRANCE / "train.csv").sample(20_000, random_state=0)
    positions = geo.Positions(plots["longitude"].to_numpy(), plots["latitude"].to_numpy())
    batches = [positions[start : start + BATCH] for start in range(0, len(positions), BATCH)]
    rasters, peer = geo.Rasters(FRANCE / "rasters"), SlicedPatches(FRANCE / "rasters")
    out = np.empty((BATCH, len(rasters.names), 64, 64), np.float32)
    np.testing.assert_array_equal(rasters.patches(batches[0]), peer(*batches[0].pair, out))
    race(
        f"20,000 patches of 24 x 64 x 64, in batches of {BATCH}",
        {
            "lifeclef": lambda: [rasters.patches(batch, out=out) for batch in batches],
            "slicing arrays point by point": lambda: [peer(*batch.pair, out) for batch in batches],
        },
    )


def million(scratch: Path) -> None:
    """The points are scattered around the plots, and no two are the same."""
    plots = pd.read_csv(FRANCE / "train.csv").sample(1_000_000, replace=True, random_state=0)
    plots[["latitude", "longitude"]] += np.random.default_rng(0).normal(0, 0.05, (len(plots), 2))
    points, out = scratch / "million.csv", ("--out", scratch / "million-run.csv")
    plots.drop(columns=["id", "species"]).round(5).to_csv(points, index=False)
    model, start = default_model(scratch), time.perf_counter()
    peak = peak_megabytes(*LIFECLEF, "geo", "predict", model, points, "--top", 30, *out)
    print(f"\nRanking 1,000,000 points: {time.perf_counter() - start:.0f} s, {peak:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (france, patches, million, disdat, methods)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or ("france", "patches"):
            parts[name](Path(folder))

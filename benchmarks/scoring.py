"""From a synthetic run of PlantCLEF 2017's size, on disk, to MRR and MAP."""

import json
import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.peers import retrieval_scores as peers
from benchmarks.timing import LIFECLEF, peak_megabytes, process, race
from lifeclef.common.evaluation import evaluate

RANKS, SPECIES = 100, 10_000


def write_files(folder: Path, queries: int) -> None:
    random = np.random.default_rng(0)
    guesses = np.array([random.choice(SPECIES, RANKS + 1, replace=False) for _ in range(queries)])
    places = random.geometric(0.3, queries).clip(max=RANKS + 1) - 1
    truth = pd.DataFrame({"query": range(queries), "species": guesses[range(queries), places]})
    run = pd.DataFrame(
        {
            "query": np.arange(queries).repeat(RANKS),
            "rank": np.tile(np.arange(1, RANKS + 1), queries),
            "species": guesses[:, :RANKS].ravel(),
            "probability": -np.sort(-random.dirichlet(np.ones(RANKS), queries)).round(8).ravel(),
        }
    )
    bare = {"header": False, "index": False}
    truth.to_csv(folder / "truth.csv", index=False)
    run.to_csv(folder / "run.csv", index=False)
    run[["query", "species", "probability", "rank"]].to_csv(folder / "run.txt", sep=";", **bare)
    trec_run = run.assign(q="Q0", tag="run")[
        ["query", "q", "species", "rank", "probability", "tag"]
    ]
    trec_run.to_csv(folder / "run.trec", sep=" ", **bare)
    truth.assign(q=0, one=1)[["query", "q", "species", "one"]].to_csv(
        folder / "qrels", sep=" ", **bare
    )


def measure(folder: Path, queries: int) -> None:
    write_files(folder, queries)
    ours, theirs = (
        (folder / "run.csv", folder / "truth.csv"),
        (f"{folder}/run.trec", f"{folder}/qrels"),
    )
    official = (folder / "run.txt", folder / "truth.csv")
    command = (*LIFECLEF, "evaluate", *ours, "--json")
    scores = json.loads(process(*command)())
    np.testing.assert_allclose(
        [scores["mrr"], scores["map"]], peers.pytrec_eval(*theirs), atol=1e-5
    )
    race(
        f"{queries:,} queries of {RANKS} ranks, in Python",
        {
            "lifeclef, with intervals": lambda: evaluate(*ours),
            "lifeclef, official file, rules checked": lambda: evaluate(*official, "plantclef2017"),
            "ranx": lambda: peers.ranx(*theirs),
            "pytrec_eval": lambda: peers.pytrec_eval(*theirs),
        },
        rounds=2,
    )
    race(
        "The same from the command line",
        {
            "lifeclef": process(*command),
            "pytrec_eval": process(sys.executable, peers.__file__, "pytrec_eval", *theirs),
        },
    )
    print(f"  lifeclef's memory: {peak_megabytes(*command):.0f} MB")


if __name__ == "__main__":
    logging.disable()
    imports = ("lifeclef.common.metrics", "pandas")
    race("Importing", {name: process(sys.executable, "-c", f"import {name}") for name in imports})
    for queries in (2_500, 25_000):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), queries)

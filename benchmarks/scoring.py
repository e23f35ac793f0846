"""Synthetic runs of up to PlantCLEF 2017's size: scoring beside its peers, and the rest."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from benchmarks.inputs import real_data
from benchmarks.peers import retrieval_scores as peers
from benchmarks.programs import call, lifeclef, peer
from benchmarks.timing import Bench, benchmark
from lifeclef.common import evaluation
from lifeclef.common.csv_writing import write_csv

RANKS, SPECIES = 100, 10_000
EDITION = "plantclef2017"


def write_files(folder: Path, queries: int) -> tuple[Path, Path]:
    """Write a run and its truth, and give them. Beside them go the official and TREC's forms."""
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
    write_csv(truth, folder / "truth.csv")
    write_csv(run, folder / "run.csv")
    run, truth = run.assign(q="Q0", tag="run"), truth.assign(q=0, one=1)
    for name, table, separator in (
        ("run.txt", run[["query", "species", "probability", "rank"]], ";"),
        ("run.trec", run[["query", "q", "species", "rank", "probability", "tag"]], " "),
        ("qrels", truth[["query", "q", "species", "one"]], " "),
    ):
        options = arrow_csv.WriteOptions(
            include_header=False, delimiter=separator, quoting_style="none"
        )
        arrow_csv.write_csv(pa.table(table), folder / name, options)
    return folder / "run.csv", folder / "truth.csv"


@benchmark("evaluate")
def evaluate(bench: Bench):
    for queries, faster in bench.sizes((250, None), (25_000, 3)):
        ours = write_files(folder := bench.folder(), queries)
        theirs = f"{folder}/run.trec", f"{folder}/qrels"
        command = lifeclef("evaluate", *ours, "--json")
        scores, expected = json.loads(bench.run(command).output), peers.pytrec_eval(*theirs)
        np.testing.assert_allclose([scores["mrr"], scores["map"]], expected, atol=1e-5)
        yield bench.time(
            f"`evaluate`, {queries:,} queries of {RANKS} ranks",
            command,
            call("common.evaluation", "evaluate({}, {})", *ours),
            {"pytrec_eval": peer("retrieval_scores", "pytrec_eval", *theirs)},
            rounds=2,
            faster=faster,
            megabytes=1000,
        )
    yield bench.time(
        "the same, without start-up",
        python=lambda: evaluation.evaluate(*ours),
        peers={
            "pytrec_eval": lambda: peers.pytrec_eval(*theirs),
            "ranx": lambda: peers.ranx(*theirs),
        },
        rounds=2,
        faster=faster,
    )


@benchmark("compare", "fuse", "validate")
def runs(bench: Bench):
    for queries in bench.sizes(250, 10_000):
        run, truth = write_files(bench.folder(), queries)
        official, size = run.with_name("run.txt"), f"{queries:,} queries"
        both = [str(run), str(shutil.copy(run, run.with_name("other.csv")))]
        yield bench.time(
            f"`compare`, two runs of {size}",
            lifeclef("compare", *both, "--truth", truth),
            call("common.comparison", "compare({}, {})", both, truth),
        )
        yield bench.time(
            f"`fuse`, two runs of {size}",
            lifeclef("fuse", *both, "--out", "fused.csv"),
            call("common.fusion", "fuse({})", both),
        )
        yield bench.time(
            f"`validate`, {size}",
            lifeclef("validate", official, "--protocol", EDITION),
            call("common.official", "validate({}, {})", official, EDITION),
        )


@benchmark("split", "audit")
def splits(bench: Bench):
    for data, title in bench.sizes(
        (real_data() / "plant/imageclef2011/train", "628 pictures"),
        (real_data() / "geo/france/train.csv", "82,586 occurrences"),
    ):
        test = data.with_stem("test")
        yield bench.time(
            f"`split`, {title}",
            lifeclef("split", data, "--out", "sets"),
            call("app.splitting", "split({}).write('sets')", data),
        )
        yield bench.time(
            f"`audit`, {title}",
            lifeclef("audit", data, test),
            call("app.splitting", "audit({}, {})", data, test),
        )

"""How far answers can be trusted: `python -m benchmarks.accuracy.open_set [BIRD_MODEL]`.

Features come from the cache, so that each picture passes the network once. Without a trained bird
model, the `mfcc` method stands in for the default.
"""

import logging
import sys
import time
from collections.abc import Iterator
from typing import Unpack

import numpy as np
import pandas as pd

from benchmarks.inputs import real_data
from lifeclef import bird, fish, plant
from lifeclef.common import metrics
from lifeclef.common.arrays import Ints
from lifeclef.common.records import read_records
from lifeclef.common.tables import Data
from lifeclef.learn.asking import AnswerOptions
from lifeclef.learn.extraction import extract_all
from lifeclef.learn.method import Scored
from lifeclef.learn.model import Model
from lifeclef.learn.prior import Places
from lifeclef.learn.stream import UnknownShare

CHOICES, KNOWN_SPECIES = 10, 17
SHARES = (0.0, 0.25, 0.5, 0.75)


class Queries:
    """Records, as a model scored them."""

    def __init__(self, model: Model, data: Data) -> None:
        self.model, self.records = model, read_records(data)
        store, _ = extract_all(model.extractor, self.records["path"].tolist())
        self._scored = model.scorer.score([store[row] for row in range(len(self.records))])
        self.labels = pd.Index(model.species).get_indexer(pd.Index(self.records["species"]))

    def answer(
        self, rows: Ints, places: Places | None = None, **options: Unpack[AnswerOptions]
    ) -> pd.DataFrame:
        scores, embeddings = self._scored.scores, self._scored.embeddings
        each = {f"{row:06}": Scored(scores[[row]], embeddings[[row]]) for row in np.sort(rows)}
        return self.model.answer(each, places, **options)

    def figures(self, rows: Ints, unknown_share: UnknownShare) -> dict[str, float]:
        run = self.answer(rows, unknown_share=unknown_share)
        best, labels = run[run["rank"] == 1], self.labels[np.sort(rows)]
        matrix = run.pivot(index="query", columns="species", values="probability").to_numpy()
        is_known, accepted = labels >= 0, best["accepted"].to_numpy()
        is_right = matrix.argmax(axis=1) == labels
        relevant = labels == np.arange(matrix.shape[1])[:, None]
        share = run.attrs.get("unknown_share", np.nan)
        higher = best.get("higher_taxon", pd.Series("", best.index)).to_numpy()
        records = self.records.iloc[np.sort(rows)]
        lineages = np.column_stack([records["species"].str.split().str[0], records["family"]])
        return {
            "mAP-open": np.nanmean(metrics.average_precisions(matrix.T, relevant)),
            "AUROC": np.nan
            if is_known.all()
            else metrics.unknown_auroc(best["unknown"], ~is_known),
            "top-1": is_right[is_known].mean(),
            "share error": abs(share - (~is_known).mean()),
            "precision": pd.Series(is_right[accepted]).mean(),
            "known accepted": accepted[is_known].mean(),
            "calibration error": metrics.calibration_error(best["probability"], is_right),
            "rolled up": (higher != "").mean(),
            "rightly": pd.Series((lineages == higher[:, None]).any(axis=1)[higher != ""]).mean(),
        }


def streams(queries: Queries, seed: int) -> Iterator[tuple[str, Ints]]:
    rows = np.random.default_rng(seed).permutation(len(queries.labels))
    known, unknown = rows[queries.labels[rows] >= 0], rows[queries.labels[rows] < 0]
    yield "all", rows
    plants = queries.records["observation"].to_numpy()[rows]
    yield "one picture a plant", rows[np.unique(plants, return_index=True)[1]]
    for share in SHARES:
        strangers = round(len(known) * share / (1 - share))
        yield f"{share:.0%} unknown", np.concatenate([known, unknown[:strangers]])


def open_set_leaves() -> None:
    """Know 17 species; query with all test pictures, and the training pictures of the others."""
    folder = real_data() / "plant/imageclef2011"
    train, test = (read_records(folder / side) for side in ("train", "test"))
    rows = []
    for seed in range(CHOICES):
        names = np.random.default_rng(seed).choice(
            np.unique(train["species"]), KNOWN_SPECIES, False
        )
        is_known = train["species"].isin(names)
        queries = Queries(plant.train(train[is_known]), pd.concat([test, train[~is_known]]))
        for stream, chosen in streams(queries, seed):
            for option in (None, "auto"):
                figures = queries.figures(chosen, option)
                rows.append({"option": option or "default", "stream": stream, **figures})
    means = pd.DataFrame(rows).groupby(["option", "stream"]).mean()
    print(f"Open-set leaves, the mean of {CHOICES} choices of species\n{table(means)}", flush=True)


def plain_test_sets(bird_model: str | None) -> None:
    data = real_data()
    birds = (
        bird.load(bird_model)
        if bird_model
        else bird.train(data / "bird/xc/train.csv", method="mfcc")
    )
    sets = {
        f"birds ({birds.card.method})": (birds, "bird/xc/test.csv"),
        "leaves": (plant.train(data / "plant/imageclef2011/train"), "plant/imageclef2011/test"),
        "flowers": (plant.train(data / "plant/flowers/train"), "plant/flowers/test"),
        "fish": (fish.train(data / "fish/crops/train.csv"), "fish/crops/test.csv"),
    }
    rows = {}
    for name, (model, test) in sets.items():
        queries = Queries(model, data / test)
        for option in (None, 0, "auto"):
            rows[name, str(option)] = queries.figures(np.arange(len(queries.labels)), option)
    print(f"\nPlain test sets, by unknown share\n{table(pd.DataFrame(rows).T)}\n")
    for name, other in (
        ("leaves", "non_plants"),
        ("flowers", "non_plants"),
        ("flowers", "other_flowers"),
    ):
        queries = Queries(sets[name][0], data / "plant/unknown" / other)
        everything = np.arange(len(queries.labels))
        together = queries.answer(everything)["accepted"].sum()
        alone = queries.answer(everything, unknown_share=0.1)["accepted"].sum()
        print(f"Of {len(everything)} {other}, {name} accepts {together}; one by one, {alone}.")
    time_a_stretch(
        Queries(sets["leaves"][0], [data / "plant/imageclef2011" / s for s in ("train", "test")])
    )


def time_a_stretch(queries: Queries) -> None:
    for option in (0.1, None, "auto"):
        start = time.process_time()
        queries.answer(np.arange(len(queries.labels)), unknown_share=option)
        milliseconds = 1000 * (time.process_time() - start) / len(queries.labels)
        print(f"Answering with the unknown share {option}: {milliseconds:.2f} CPU ms a file.")


def table(figures: pd.DataFrame) -> str:
    return figures.dropna(axis=1, how="all").to_string(float_format="{:.3f}".format, na_rep="")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    open_set_leaves()
    plain_test_sets(sys.argv[1] if len(sys.argv) > 1 else None)

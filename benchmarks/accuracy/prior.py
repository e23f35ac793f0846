"""What place and season add on the leaves, whose sidecars have real positions and dates."""

import logging

import numpy as np

from benchmarks.accuracy.open_set import Queries
from benchmarks.inputs import real_data
from lifeclef import geo, plant
from lifeclef.common.figures import Difference, Mean, estimate
from lifeclef.common.metrics import reciprocal_ranks, true_ranks
from lifeclef.common.records import read_records
from lifeclef.learn.places import locate
from lifeclef.learn.prior import Prior


def measure(method: str, priors: dict[str, Prior]) -> None:
    model = plant.train(real_data() / "plant/imageclef2011/train", method=method)
    print(f"\n{method}")
    for gain in model.validation.evidence:
        print(f"  train, own {gain.kind}: MRR changes by {gain.mrr_gain}; used: {gain.used}")
    queries = Queries(model, real_data() / "plant/imageclef2011/test")
    rows, places = np.arange(len(queries.labels)), locate(queries.records)
    plants = np.unique(queries.records["observation"], return_inverse=True)[1]

    def mrr(prior: Prior | None, located: bool = True) -> Mean:
        run = queries.answer(rows, places if located else None, prior=prior)
        matrix = run.pivot(index="query", columns="species", values="probability").to_numpy()
        return Mean(reciprocal_ranks(true_ranks(matrix, queries.labels)))

    plain = mrr(None, located=False)
    figures = {name: Difference(mrr(prior), plain) for name, prior in priors.items()}
    print(f"  test MRR {estimate({'': plain}, plants, 0)['']}, {places.has_position.sum()} placed")
    for name, change in estimate(figures, plants, 0).items():
        print(f"  test, prior of {name}: MRR changes by {change}")


if __name__ == "__main__":
    logging.basicConfig(level=logging.ERROR)
    leaves = read_records(real_data() / "plant/imageclef2011/train").dropna(subset="latitude")
    plants = leaves.drop_duplicates("observation")[["species", "latitude", "longitude"]]
    sources = {
        "the training plants": plants,
        "France's plots": real_data() / "geo/france/train.csv",
    }
    priors = {name: geo.train(source, method="knn").prior() for name, source in sources.items()}
    for name in ("frozen", "shape"):
        measure(name, priors)

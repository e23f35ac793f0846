"""What `noisy` adds, when 40% of the noisy labels are wrong.

Trusted: one or two plants of each species. Noisy: the rest of
the training set, some under a relative's name, plus pictures of other things. With `holdout` the
score comes from a third of the training set, which is how the filter was tuned.
"""

import logging
import sys

import numpy as np
import pandas as pd

from benchmarks.inputs import real_data
from lifeclef import plant
from lifeclef.common.evaluation import evaluate
from lifeclef.common.queries import observation_ids
from lifeclef.common.records import read_records
from lifeclef.common.splits import split


def corrupt(
    records: pd.DataFrame, others: pd.DataFrame, random: np.random.Generator
) -> pd.DataFrame:
    """Make a quarter of the result swapped, and 15% other things."""
    names = sorted(set(records["species"]))
    # A congener, or else the previous species in the alphabet.
    relative = {
        name: next(
            (other for other in names if other != name and other.split()[0] == name.split()[0]),
            names[number - 1],
        )
        for number, name in enumerate(names)
    }
    total = round(len(records) / 0.85)
    swapped = random.permutation(len(records)) < total / 4
    records = records.assign(
        species=records["species"].mask(swapped, records["species"].map(relative))
    )
    others = others.sample(total - len(records), random_state=random)
    strays = others.assign(species=random.choice(names, len(others)))
    return pd.concat([records, strays])[["path", "species"]]


def measure(pack: str, plants: int, seed: int, holdout: bool) -> list[float]:
    folder, random = real_data() / "plant" / pack, np.random.default_rng(seed)
    train, test = read_records(folder / "train"), read_records(folder / "test")
    if holdout:
        train, test = vars(split(train, seed=seed)).values()
    train = train.sample(frac=1, random_state=seed)
    ids = observation_ids(train)
    chosen = ids.isin(
        train.assign(id=ids).drop_duplicates("id").groupby("species").head(plants)["id"]
    )
    trusted, noisy = (
        train[chosen],
        corrupt(train[~chosen], read_records(real_data() / "plant/unknown"), random),
    )
    models = plant.train(trusted), plant.train([trusted, noisy]), plant.train(trusted, noisy=noisy)
    return [evaluate(model.predict(test), test)["top1"] for model in models]


if __name__ == "__main__":
    logging.disable()
    for pack, plants in ("imageclef2011", 1), ("imageclef2011", 2), ("flowers", 2):
        scores = [measure(pack, plants, seed, "holdout" in sys.argv) for seed in range(3)]
        table = pd.DataFrame(scores, columns=["trusted alone", "unfiltered union", "--noisy"])
        print(
            pack, plants, table.mean().round(3).to_dict(), np.round(scores, 3).tolist(), flush=True
        )

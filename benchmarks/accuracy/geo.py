"""Geo: accuracy on France and on disdat. Name the parts to run: france, methods, disdat."""

import sys

import numpy as np
import pandas as pd

from benchmarks import inputs
from benchmarks.inputs import real_data
from lifeclef import geo
from lifeclef.common.evaluation import evaluate

FRANCE = real_data() / "geo/france"


def show_scores(name: str, model: geo.GeoModel) -> None:
    scores = evaluate(model.predict(FRANCE / "test.csv"), FRANCE / "test.csv")
    held = model.validation.figures
    print(
        f"  {name:24}top-30 {scores['top30']:.4f}, MRR {scores['mrr']:.4f}; cross-validated "
        f"{held['top30'].value:.4f}, {held['mrr'].value:.4f}, "
        f"by species {held['species_top30'].value:.4f}",
        flush=True,
    )


def france() -> None:
    print("\nFrance's test blocks")
    show_scores("the default", geo.load(inputs.model("geo")))


def methods() -> None:
    others = {"other_taxa": FRANCE / "other_taxa.csv"}
    trials = {name: {"method": name} for name in list(geo.METHODS)[1:]}
    trials |= {
        f"{name}, other taxa": {"method": name, **others} for name in ("mlp", "cnn", "stack")
    }
    trials["mlp, balance 0.5"] = {"method": "mlp", "balance": 0.5}
    print("\nEvery method on France's test blocks")
    for name, settings in trials.items():
        show_scores(name, geo.train(FRANCE / "train.csv", rasters=FRANCE / "rasters", **settings))


def disdat() -> None:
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


if __name__ == "__main__":
    parts = {part.__name__: part for part in (france, methods, disdat)}
    for name in sys.argv[1:] or parts:
        parts[name]()

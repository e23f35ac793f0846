"""Train each method on a real training set, and score it once on the test files alone."""

import sys
import time
from importlib import import_module

from benchmarks.inputs import real_data
from lifeclef.common.evaluation import evaluate

SETS = {
    "xc": ("bird", "bird/xc/train.csv", "bird/xc/test.csv"),
    "leaves": ("plant", "plant/imageclef2011/train", "plant/imageclef2011/test"),
    "flowers": ("plant", "plant/flowers/train", "plant/flowers/test"),
}


def measure(name: str, method: str) -> None:
    task, train, test = SETS[name]
    start = time.perf_counter()
    model = import_module(f"lifeclef.{task}").train(real_data() / train, method=method)
    seconds = time.perf_counter() - start
    run = model.predict(real_data() / test, own_prior=False)
    result, accepted = evaluate(run, real_data() / test), run.loc[run["rank"] == 1, "accepted"]
    right = result.per_query["rank"].to_numpy() == 1
    print(
        f"{name} {method}: {seconds:.0f} s, claiming MRR {model.validation.figures['mrr']};"
        f" test top-1 {result.figures['top1']}, MRR {result.figures['mrr']};"
        f" accepts {accepted.sum()} of {len(right)}, {right[accepted].sum()} rightly",
        flush=True,
    )


if __name__ == "__main__":
    for wanted in sys.argv[1:]:  # such as leaves:cnn
        measure(*wanted.split(":"))

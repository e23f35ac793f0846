"""Training on 250,000 synthetic feature vectors of 10,000 species: time, memory and accuracy."""

import resource
import time

import numpy as np

from lifeclef.learn.head_fitting import fit_head
from lifeclef.learn.vectors import unit

SPECIES, RECORDS, DIMENSIONS = 10_000, 250_000, 384

if __name__ == "__main__":
    random = np.random.default_rng(0)
    centres = random.standard_normal((SPECIES, DIMENSIONS), np.float32)
    labels = np.concatenate(
        [np.arange(SPECIES), random.integers(SPECIES, size=RECORDS - SPECIES + 2000)]
    )
    vectors = centres[labels] + 3.5 * random.standard_normal((len(labels), DIMENSIONS), np.float32)
    start = time.perf_counter()
    head = fit_head(vectors[:RECORDS], labels[:RECORDS], np.arange(RECORDS), seed=0)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    queries, truth = vectors[RECORDS:], labels[RECORDS:]
    ours = head.score(queries, head.embed(queries)).argmax(axis=1)
    means = np.zeros_like(centres)
    np.add.at(means, labels[:RECORDS], vectors[:RECORDS])
    nearest = (queries @ unit(means).T).argmax(axis=1)
    print(f"{seconds:.0f} s and {peak / 1e6:.1f} GB (on Linux)")
    print(
        f"top-1 {np.mean(ours == truth):.3f}; by the nearest mean {np.mean(nearest == truth):.3f}"
    )

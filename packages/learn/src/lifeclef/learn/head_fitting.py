"""Choosing the head's settings by grouped cross-validation, and fitting it."""

import warnings
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import linalg
from scipy.cluster.vq import kmeans2

from lifeclef.common.arrays import Floats, Ints, equal_shares, rows_by_label
from lifeclef.common.draws import NEVER_HELD_OUT, assign_folds
from lifeclef.common.metrics import reciprocal_ranks, true_ranks
from lifeclef.learn.head import NOTHING_SEEN, Head, Space, kernel
from lifeclef.learn.method import NO_SPECIES
from lifeclef.learn.vectors import unit

# Wider grids gained nothing on the bird and leaf training sets.
SHARPNESSES = (0.25, 1.0)
PENALTIES = (0.01, 0.1, 1.0)
WHITENINGS = (0.0, 0.5)
_LEAST_GAIN = 0.01  # in MRR: following smaller gains made held-out scores worse
_WIDEST_WHITENED = 2048  # whitening costs the cube of a vector's length
_MOST_PROTOTYPES = 8000  # and fitting costs the cube of their number
_MOST_BLANKS = 2000
_MOST_TO_CHOOSE_ON = 1500


@dataclass(frozen=True)
class Settings:
    whitening: float
    sharpness: float
    penalty: float
    gain: float = 1.0  # brings scores to one scale whatever is chosen, as calibration needs


# What holds unless another choice is clearly better: the best on embeddings and on long codes.
_WHITENED = Settings(whitening=0.5, sharpness=1.0, penalty=1.0)
_PLAIN = Settings(whitening=0.0, sharpness=0.25, penalty=0.1)


def fit_head(
    vectors: Floats,
    labels: Ints,
    groups: Ints,
    seed: int,
    blanks: Floats | None = None,
    *,
    tune: bool = True,
) -> Head:
    """Fit a head in which every species weighs the same, however few its records.

    `blanks` are vectors that show no species at all.
    """
    settings = choose_settings(vectors, labels, groups, seed) if tune else _usual(vectors)
    space = fit_space(vectors, labels, settings.whitening)
    prototypes, labels = _condense(space.embed(vectors), labels, seed)
    if blanks is not None and len(blanks):
        blanks = blanks[:: 1 + len(blanks) // _MOST_BLANKS]
        prototypes = np.concatenate([prototypes, space.embed(blanks)])
        labels = np.concatenate([labels, np.full(len(blanks), NO_SPECIES)])
    similarities = kernel(prototypes @ prototypes.T, settings.sharpness)
    coefficients = solve_ridge(similarities, labels, labels.max() + 1, settings.penalty)
    coefficients *= settings.gain
    return Head(space.mean, space.whitening, prototypes, coefficients, settings.sharpness)


def _usual(vectors: Floats) -> Settings:
    return _WHITENED if vectors.shape[1] <= _WIDEST_WHITENED else _PLAIN


def choose_settings(vectors: Floats, labels: Ints, groups: Ints, seed: int) -> Settings:
    """Take the settings with the best macro-averaged MRR on held-out observations."""
    rows = draw_sample(labels, seed)
    vectors, labels = vectors[rows], np.unique(labels[rows], return_inverse=True)[1]
    folds, weights = assign_folds(labels, groups[rows], seed=seed), equal_shares(labels)
    whitenings = WHITENINGS if vectors.shape[1] <= _WIDEST_WHITENED else WHITENINGS[:1]
    # Without whitening the space uses no label, so one serves every fold.
    plain = fit_space(vectors, labels, 0).embed(vectors)
    plain_cosines = plain @ plain.T
    merits: defaultdict[Settings, float] = defaultdict(float)
    spreads: defaultdict[Settings, float] = defaultdict(float)
    for fold, whitening in product(sorted(set(folds) - {NEVER_HELD_OUT}), whitenings):
        held, kept = folds == fold, folds != fold
        if not kept.any():
            continue
        cosines = plain_cosines[:, kept]
        if whitening:
            embedded = fit_space(vectors[kept], labels[kept], whitening).embed(vectors)
            cosines = embedded @ embedded[kept].T
        for sharpness, penalty in product(SHARPNESSES, PENALTIES):
            similarities = kernel(cosines, sharpness)
            coefficients = solve_ridge(similarities[kept], labels[kept], labels.max() + 1, penalty)
            scores = similarities[held] @ coefficients
            reciprocals = reciprocal_ranks(true_ranks(scores, labels[held]))
            tried = Settings(whitening, sharpness, penalty)
            merits[tried] += float(reciprocals @ weights[held])
            spreads[tried] += float(scores.std(axis=1).sum())
    default = _usual(vectors)
    merits[default] += _LEAST_GAIN * weights.sum()
    best = max(merits, key=merits.__getitem__)
    return replace(best, gain=spreads[default] / spreads[best]) if spreads[best] else best


def draw_sample(labels: Ints, seed: int) -> Ints:
    """Draw species by species, so that each one drawn has records on both sides of a fold."""
    if len(labels) <= _MOST_TO_CHOOSE_ON:
        return np.arange(len(labels))
    random = np.random.default_rng(seed)
    members = rows_by_label(labels)
    drawn = [
        random.permutation(members[species])[: _MOST_TO_CHOOSE_ON // min(len(members), 30)]
        for species in random.permutation(len(members))
    ]
    return np.concatenate(drawn)[:_MOST_TO_CHOOSE_ON]


def fit_space(vectors: Floats, labels: Ints, whitening: float) -> Space:
    """Whitening plays down the directions in which one species' records differ."""
    mean = vectors.mean(axis=0)
    if not whitening:
        return Space(mean, np.empty(0, vectors.dtype))
    spread = np.concatenate([vectors[r] - vectors[r].mean(axis=0) for r in rows_by_label(labels)])
    scatter = (spread.T @ spread).astype(float)
    scatter *= whitening * len(scatter) / (np.trace(scatter) or 1)
    root = linalg.cholesky(scatter + (1 - whitening) * np.eye(len(scatter)))
    return Space(mean, linalg.inv(root).astype(vectors.dtype))


def _condense(embeddings: Floats, labels: Ints, seed: int) -> tuple[Floats, Ints]:
    """Where there are too many records, let cluster centres stand for the commonest species'."""
    if len(labels) <= _MOST_PROTOTYPES:
        return embeddings, labels
    members = rows_by_label(labels)
    sizes = np.array([len(rows) for rows in members])
    most = 1
    while np.minimum(sizes, most + 1).sum() <= _MOST_PROTOTYPES:
        most += 1

    def centres(own: Floats) -> Floats:
        if len(own) <= most:
            return own
        with warnings.catch_warnings(action="ignore"):  # an empty cluster keeps its first point
            return unit(kmeans2(own, most, iter=3, minit="points", rng=seed)[0])

    prototypes = np.concatenate([centres(embeddings[rows]) for rows in members])
    return prototypes, np.repeat(np.arange(len(members)), np.minimum(sizes, most))


def solve_ridge(similarities: Floats, labels: Ints, species: int, penalty: float) -> Floats:
    """Solve the weighted ridge regression."""
    weights = equal_shares(labels)
    system = similarities.astype(float, order="F")
    system[np.diag_indices(len(labels))] += penalty * weights.mean() / weights
    targets = np.zeros((len(labels), species), order="F")
    targets[np.arange(len(labels)), labels] = 1
    targets[labels == NO_SPECIES] = NOTHING_SEEN
    factor = linalg.cho_factor(system, overwrite_a=True, check_finite=False)
    coefficients: Floats = linalg.cho_solve(factor, targets, overwrite_b=True, check_finite=False)
    return coefficients.astype(np.float32, order="C")

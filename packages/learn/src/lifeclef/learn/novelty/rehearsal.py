"""Streams with unknowns in them, made from the training set by holding whole species out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lifeclef.common.arrays import Bools, Floats, Ints
from lifeclef.learn.head import kernel
from lifeclef.learn.head_fitting import fit_space, solve_ridge
from lifeclef.learn.method import NO_SPECIES
from lifeclef.learn.novelty.adaptation import Neighbourhood
from lifeclef.learn.novelty.reference import PENALTY, SHARPNESS, WHITENING, Reference
from lifeclef.learn.vectors import unit

_PARTS = 3  # of the species: each in turn is unknown
_WIDEST_WHITENED = 1024


@dataclass(frozen=True)
class Rehearsed:
    """The best scores of a stream's queries."""

    rows: Ints
    is_stranger: Bools
    alone: Floats
    smoothed: Floats
    opposed: Floats


def fit_reference(embeddings: Floats, labels: Ints, *, whiten: bool = True) -> Reference:
    """Fit the kernel ridge. Labels may have gaps."""
    landmarks, is_known = unit(embeddings).astype(np.float16), labels != NO_SPECIES
    vectors = unit(landmarks.astype(np.float32))
    labels = np.where(is_known, np.unique(labels[is_known]).searchsorted(labels), NO_SPECIES)
    whitening = WHITENING if whiten and vectors.shape[1] <= _WIDEST_WHITENED else 0
    space = fit_space(vectors[is_known], labels[is_known], whitening)
    prototypes = space.embed(vectors)
    similarities = kernel(prototypes @ prototypes.T, SHARPNESS)
    coefficients = solve_ridge(similarities, labels, labels.max() + 1, PENALTY)
    return Reference(space.mean, space.whitening, landmarks, labels, coefficients)


def rehearse(
    embeddings: Floats, labels: Ints, is_held: Bools, may_be_asked: Bools, seed: int
) -> Iterator[Rehearsed]:
    """Ask references that lack a third of the species about those, and about held-out records."""
    random = np.random.default_rng(seed)
    is_wide = embeddings.shape[1] > _WIDEST_WHITENED
    embeddings = _in_own_span(embeddings) if is_wide else embeddings
    species = random.permutation(np.unique(labels[labels != NO_SPECIES]))
    if len(species) < _PARTS:
        return
    for absent in np.array_split(species, _PARTS):
        is_stranger = np.isin(labels, absent)
        kept, is_known = ~is_stranger & ~is_held, is_held & ~is_stranger
        is_known &= np.isin(labels, labels[kept]) & (labels != NO_SPECIES)
        if not is_known.any():
            continue
        reference = fit_reference(embeddings[kept], labels[kept], whiten=not is_wide)
        rows = np.flatnonzero(is_known | (is_stranger & may_be_asked))
        best = Neighbourhood(reference, embeddings[rows])
        yield Rehearsed(rows, is_stranger[rows], best.alone, best.smoothed, best.opposed())


def _in_own_span(vectors: Floats) -> Floats:
    """Shorten long vectors to as many entries as there are vectors, keeping every angle."""
    variances, axes = np.linalg.eigh((vectors @ vectors.T).astype(float))
    shortened: Floats = axes * np.sqrt(variances.clip(0))
    return shortened

"""Learning what unknown looks like."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from lifeclef.common.arrays import Bools, Floats, Ints, count_within
from lifeclef.learn.head_fitting import draw_sample
from lifeclef.learn.method import Examples, Scorer
from lifeclef.learn.novelty.detector import NoveltyDetector
from lifeclef.learn.novelty.reference import Reference
from lifeclef.learn.novelty.rehearsal import LEAST_SPECIES, Rehearsed, fit_reference, rehearse
from lifeclef.learn.validation import HeldOut, scored_batches, typicality

_MOST_LANDMARKS, _MOST_OF_A_SPECIES, _LEAST_OF_A_SPECIES = 6000, 100, 4
_MOST_OTHERS = 1000
_WITHIN_REACH = 0.99  # the share of held-out observations
_STEEPNESS = 4.0  # for each standard deviation of their distances
_SHRINKAGE = 0.005  # keeps the weights finite where a few observations happen to be separable


@dataclass(frozen=True)
class Novelty:
    """A detector, and what it made of each example when that was held out; NaN if it never was."""

    detector: NoveltyDetector | None
    as_known: Floats  # its strangeness when its observation was held out
    as_stranger: Floats  # and when its whole species was


def fit_novelty(
    scorer: Scorer, held_out: HeldOut, examples: Examples, noisy: Examples | None, seed: int
) -> Novelty:
    """Fit a detector on the scorer's embeddings. The method itself is never fitted again."""
    as_known, as_stranger = np.full((2, len(examples)), np.nan)
    species = examples.labels.max() + 1
    if not len(held_out.sample) or species * _LEAST_OF_A_SPECIES > _MOST_LANDMARKS:
        return Novelty(None, as_known, as_stranger)
    rows = _choose_landmarks(examples.labels, seed)
    landmarks = examples.subset(rows)
    for more in filter(None, (noisy, examples.unknowns)):  # these take no part in rehearsals
        landmarks = landmarks.joined(
            more.subset(np.arange(0, len(more), 1 + len(more) // _MOST_OTHERS))
        )
    embeddings = _embed(scorer, landmarks)
    reference = fit_reference(embeddings, landmarks.labels)
    streams = []
    if species >= LEAST_SPECIES:
        streams = list(_rehearsals(held_out, landmarks, rows, embeddings, seed))
    lines = np.empty((0, 2))
    if any(stream.is_stranger.any() for stream in streams):
        played = pd.concat(pd.DataFrame(vars(stream)) for stream in streams)
        asked, is_stranger = played["rows"].to_numpy(), played["is_stranger"].to_numpy()
        weights = np.where(is_stranger, 1, typicality(examples)[rows[asked]])
        observations = len(np.unique(landmarks.groups[asked]))
        kinds = played[["alone", "smoothed", "opposed"]].to_numpy().T
        lines = np.array(
            [_fit_line(scores, is_stranger, weights, observations) for scores in kinds]
        )
        for role, strangeness in (~is_stranger, as_known), (is_stranger, as_stranger):
            scores = played[role].groupby("rows")["alone"].mean()
            strangeness[rows[scores.index]] = np.polyval(lines[0], scores.to_numpy())
    distances = _held_out_distances(reference, landmarks.groups[: len(rows)])
    parts = {field.name: getattr(reference, field.name) for field in fields(reference)}
    detector = NoveltyDetector(
        **parts,
        reach=float(np.quantile(distances, _WITHIN_REACH)),
        steepness=_STEEPNESS / max(float(distances.std()), 1e-3),
        lines=lines,
    )
    return Novelty(detector, as_known, as_stranger)


def _choose_landmarks(labels: Ints, seed: int) -> Ints:
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    turns = count_within(labels[order])
    most = min(_MOST_OF_A_SPECIES, np.sort(turns)[:_MOST_LANDMARKS][-1])
    return np.sort(order[turns <= most])


def _embed(scorer: Scorer, examples: Examples) -> Floats:
    batches = scored_batches(scorer, examples, np.arange(len(examples)))
    return np.concatenate([scored.embeddings for _, scored in batches])


def _rehearsals(
    held_out: HeldOut, landmarks: Examples, rows: Ints, embeddings: Floats, seed: int
) -> Iterator[Rehearsed]:
    drawn = np.sort(draw_sample(landmarks.labels[: len(rows)], seed))
    labels, folds = landmarks.labels[drawn], held_out.fold_of[rows[drawn]]
    for fold in range(held_out.folds):
        is_held = folds == fold
        if held_out.models:  # a tuned network's embeddings flatter the records that it learned
            own = _embed(held_out.models[fold][0], landmarks.subset(drawn))
        else:
            own = embeddings[drawn]
        may_be_asked = is_held | (not held_out.models)
        for stream in rehearse(own, labels, is_held, may_be_asked, seed + fold):
            yield replace(stream, rows=drawn[stream.rows])


def _held_out_distances(reference: Reference, groups: Ints) -> Floats:
    """Give the distance from each species' landmark to the nearest of another observation."""
    known = reference.landmarks[: len(groups)].astype(np.float32)
    distances: Floats = 1 - np.where(groups[:, None] == groups, -1, known @ known.T).max(axis=1)
    return distances


def _fit_line(scores: Floats, is_stranger: Bools, weights: Floats, observations: int) -> Floats:
    """Logistic regression with both sides weighed alike, which gives a likelihood ratio."""
    sides = np.where(is_stranger, 1, -1)
    shares = weights / np.bincount(is_stranger, weights)[is_stranger.astype(int)] / 2

    def loss(line: Floats) -> float:
        errors = np.logaddexp(0, -sides * np.polyval(line, scores))
        return float(shares @ errors + _SHRINKAGE * line[0] ** 2 / observations)

    line: Floats = minimize(loss, np.zeros(2), method="L-BFGS-B").x
    return line

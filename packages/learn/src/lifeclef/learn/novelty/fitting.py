"""Learning what unknown looks like."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from lifeclef.common.arrays import Bools, Floats, Ints, count_within
from lifeclef.learn.cross_validation import scored_batches
from lifeclef.learn.head_fitting import draw_sample
from lifeclef.learn.method import Examples, Scorer
from lifeclef.learn.novelty.detector import NoveltyDetector
from lifeclef.learn.novelty.rehearsal import Rehearsed, fit_reference, rehearse
from lifeclef.learn.validation import HeldOut, typicality
from lifeclef.learn.vectors import unit

_MOST_LANDMARKS, _MOST_OF_A_SPECIES, _LEAST_OF_A_SPECIES = 6000, 100, 4
_MOST_OTHERS = 1000
# The share of held-out records that lie beyond reach, by the number of species. A few species say
# little about what others look like, so distance has to do more. Chosen on the training leaves.
_BEYOND_REACH = {3: 0.15, 12: 0.01}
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
    species = examples.labels.max() + 1
    if not len(held_out.sample) or species * _LEAST_OF_A_SPECIES > _MOST_LANDMARKS:
        return Novelty(None, *np.full((2, len(examples)), np.nan))
    rows = _choose_landmarks(examples.labels, seed)
    landmarks = examples.subset(rows)
    for more in filter(None, (noisy, examples.unknowns)):  # these take no part in rehearsals
        landmarks = landmarks.joined(more.thinned(_MOST_OTHERS))
    embeddings = _embed(scorer, landmarks)
    reference = fit_reference(embeddings, landmarks.labels)
    drawn = np.sort(draw_sample(examples.labels[rows], seed))
    distances, streams = _hold_out(held_out, examples, rows[drawn], embeddings[drawn], seed)
    if np.isnan(distances).all():
        return Novelty(None, distances, distances)
    lines, as_known, as_stranger = _learn_lines(streams, examples)
    variety = np.inf if examples.unknowns else species
    beyond = float(np.interp(variety, list(_BEYOND_REACH), list(_BEYOND_REACH.values())))
    reach = float(np.nanquantile(distances, 1 - beyond))
    steepness = _STEEPNESS / max(float(np.nanstd(distances)), 1e-3)
    parts = {field.name: getattr(reference, field.name) for field in fields(reference)}
    detector = NoveltyDetector(
        **parts, reach=reach, steepness=steepness, lines=lines, false_alarms=beyond
    )
    return Novelty(detector, np.fmax(as_known, steepness * (distances - reach)), as_stranger)


def _choose_landmarks(labels: Ints, seed: int) -> Ints:
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    turns = count_within(labels[order])
    most = min(_MOST_OF_A_SPECIES, np.sort(turns)[:_MOST_LANDMARKS][-1])
    return np.sort(order[turns <= most])


def _embed(scorer: Scorer, examples: Examples) -> Floats:
    batches = scored_batches(scorer, examples, np.arange(len(examples)))
    return np.concatenate([scored.embeddings for _, scored in batches])


def _hold_out(
    held_out: HeldOut, examples: Examples, rows: Ints, embeddings: Floats, seed: int
) -> tuple[Floats, list[Rehearsed]]:
    """Give the distance of each of the `rows` from the other folds, and rehearse each fold."""
    labels, distances, streams = examples.labels[rows], np.full(len(examples), np.nan), []
    for fold in range(held_out.folds):
        is_held = held_out.fold_of[rows] == fold
        if is_held.all() or not is_held.any():
            continue
        if held_out.models:  # a tuned network's embeddings flatter the records that it learned
            embeddings = _embed(held_out.models[fold][0], examples.subset(rows))
        cosines = unit(embeddings[is_held]) @ unit(embeddings[~is_held]).T
        distances[rows[is_held]] = 1 - cosines.max(axis=1)
        may_be_asked = is_held | (not held_out.models)
        for stream in rehearse(embeddings, labels, is_held, may_be_asked, seed + fold):
            streams.append(replace(stream, rows=rows[stream.rows]))
    return distances, streams


def _learn_lines(streams: list[Rehearsed], examples: Examples) -> tuple[Floats, Floats, Floats]:
    """Give the detector's lines, and each example's strangeness as known and as a stranger."""
    as_known, as_stranger = np.full((2, len(examples)), np.nan)
    if not any(stream.is_stranger.any() for stream in streams):
        return np.empty((0, 2)), as_known, as_stranger
    played = pd.concat(pd.DataFrame(vars(stream)) for stream in streams)
    asked, is_stranger = played["rows"].to_numpy(), played["is_stranger"].to_numpy()
    weights = np.where(is_stranger, 1, typicality(examples)[asked])
    observations = len(np.unique(examples.groups[asked]))
    kinds = played[["alone", "smoothed", "opposed"]].to_numpy().T
    lines = np.array([_fit_line(scores, is_stranger, weights, observations) for scores in kinds])
    for role, strangeness in (~is_stranger, as_known), (is_stranger, as_stranger):
        scores = played[role].groupby("rows")["alone"].mean()
        strangeness[scores.index] = np.polyval(lines[0], scores.to_numpy())
    return lines, as_known, as_stranger


def _fit_line(scores: Floats, is_stranger: Bools, weights: Floats, observations: int) -> Floats:
    """Logistic regression with both sides weighed alike, which gives a likelihood ratio."""
    sides = np.where(is_stranger, 1, -1)
    shares = weights / np.bincount(is_stranger, weights)[is_stranger.astype(int)] / 2

    def loss(line: Floats) -> float:
        errors = np.logaddexp(0, -sides * np.polyval(line, scores))
        return float(shares @ errors + _SHRINKAGE * line[0] ** 2 / observations)

    line: Floats = minimize(loss, np.zeros(2), method="L-BFGS-B").x
    return line

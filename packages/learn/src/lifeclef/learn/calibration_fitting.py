"""Fitting the calibration on held-out scores, and the thresholds that keep a precision."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize

from lifeclef.common.arrays import Bools, Floats, Ints
from lifeclef.learn.calibration import (
    NEVER,
    PRECISIONS,
    UNKNOWN_SHARE,
    Calibration,
    log_softmax,
    species_logs,
)
from lifeclef.learn.method import NO_SPECIES

KNOWN, STRUCK_OUT, UNKNOWN = range(3)
_MOST_DAMPING = 0.6  # the bird and leaf training sets take about 0.4
_LEAST_FOR_OWN_THRESHOLD = 30  # held-out observations that were given the species' name


@dataclass(frozen=True)
class Trial:
    """Scores of known records and of strangers, as a stream with the usual unknown share."""

    scores: Floats
    labels: Ints  # NO_SPECIES for a stranger
    weights: Floats  # they add up to the number of known observations
    kinds: Ints  # KNOWN, STRUCK_OUT or UNKNOWN, in that order

    @classmethod
    def of(cls, scores: Floats, labels: Ints, weights: Floats, unknowns: Floats) -> Self:
        """Each known record also plays a stranger, with its own species struck out."""
        struck = len(labels) if scores.shape[1] > 1 else 0
        stream = np.concatenate([scores, scores[:struck], unknowns], dtype=float)
        stream = np.maximum(stream, stream[np.isfinite(stream)].min())  # a fold may lack a species
        stream[len(labels) + np.arange(struck), labels[:struck]] = -np.inf
        kinds = np.repeat([KNOWN, STRUCK_OUT, UNKNOWN], [len(labels), struck, len(unknowns)])
        each = UNKNOWN_SHARE / max(1, bool(struck) + bool(len(unknowns)))
        within = np.concatenate([weights, weights[:struck], np.ones(len(unknowns))])
        within *= weights.sum() / np.bincount(kinds, within)[kinds]
        return cls(
            stream,
            np.concatenate([labels, np.full(struck + len(unknowns), NO_SPECIES)]),
            within * np.where(kinds == KNOWN, 1 - UNKNOWN_SHARE, each),
            kinds,
        )


def fit_calibration(trial: Trial) -> Calibration:
    """Fit the softmax. It accepts nothing until it is given thresholds."""
    is_known, weights = trial.labels != NO_SPECIES, trial.weights / trial.weights.sum()
    finite = trial.scores[np.isfinite(trial.scores)]
    centre, spread = finite.mean(), finite.std() or 1.0
    # Laplace's rule: n observations, all right, still leave a doubt of 1 / (n + 2).
    doubt = 1 / (trial.weights.sum() + 2)

    def parameters(point: Floats) -> tuple[float, float]:
        return float(np.exp(point[0]) / spread), float(centre + point[1] * spread)

    def loss(point: Floats) -> float:
        scale, none_score = parameters(point)
        logs = log_softmax(
            scale * np.column_stack([trial.scores, np.full(len(weights), none_score)])
        )
        right = logs[np.arange(len(weights)), trial.labels]  # NO_SPECIES is the last column
        return float(doubt * -logs[is_known].mean() - (1 - doubt) * weights @ right)

    best = minimize(loss, [0.0, 1.0], method="L-BFGS-B", bounds=[(-3, 4), (-10, 1000)]).x
    scale, none_score = parameters(best)
    sharpness, damping = _fit_species(trial, scale, doubt / 2)
    never = np.full(len(PRECISIONS), NEVER)
    return Calibration(scale, none_score, never, sharpness=sharpness, damping=damping)


def _fit_species(trial: Trial, scale: float, doubt: float) -> tuple[float, float]:
    """Fit `species_logs` on the known records alone."""
    is_known = trial.kinds == KNOWN
    scores, labels = trial.scores[is_known], trial.labels[is_known]
    weights = trial.weights[is_known]

    def loss(point: Floats) -> float:
        logs = species_logs(scores, scale * np.exp(point[0]), point[1])
        right = np.average(logs[np.arange(len(labels)), labels], weights=weights)
        return float(doubt * -logs.mean() - (1 - doubt) * right)

    best = minimize(loss, [0.0, 0.0], method="L-BFGS-B", bounds=[(-3, 6), (0, _MOST_DAMPING)]).x
    return float(scale * np.exp(best[0])), float(best[1])


def with_thresholds(calibration: Calibration, trial: Trial, probabilities: Floats) -> Calibration:
    """Add thresholds, from the probabilities of a trial whose records were all held out."""
    answers, best = probabilities[:, :-1].argmax(axis=1), probabilities[:, :-1].max(axis=1)
    is_right, weights = answers == trial.labels, trial.weights
    own_species = np.flatnonzero(np.bincount(answers, weights) >= _LEAST_FOR_OWN_THRESHOLD)
    own_rows = (answers == species for species in own_species)
    own = [_thresholds(best[rows], is_right[rows], weights[rows]) for rows in own_rows]
    return replace(
        calibration,
        thresholds=_thresholds(best, is_right, weights),
        own_species=own_species,
        own_thresholds=np.reshape(own, (-1, len(PRECISIONS))),
    )


def _thresholds(probabilities: Floats, is_right: Bools, weights: Floats) -> Floats:
    """For each precision, find the lowest probability above which held-out answers reached it.

    Laplace's rule adds one right and one wrong observation, so that a few lucky ones prove nothing.
    """
    order = np.lexsort((is_right, -probabilities))
    bound = (np.cumsum((weights * is_right)[order]) + 1) / (np.cumsum(weights[order]) + 2)
    lowest = [probabilities[order][bound >= wanted].min(initial=NEVER) for wanted in PRECISIONS]
    return np.array(lowest)

"""A method fitted on examples, with all that is learned from its held-out scores."""

from dataclasses import dataclass

import numpy as np

from lifeclef.common.arrays import Floats, equal_shares
from lifeclef.common.metrics import unknown_auroc
from lifeclef.learn.calibration import DEFAULT_PRECISION, Calibration
from lifeclef.learn.calibration_fitting import (
    KNOWN,
    STRUCK_OUT,
    UNKNOWN,
    Trial,
    fit_calibration,
    with_thresholds,
)
from lifeclef.learn.cross_validation import fit_and_validate, score_rows
from lifeclef.learn.method import Examples, Method, Scorer
from lifeclef.learn.novelty.detector import NoveltyDetector
from lifeclef.learn.novelty.fitting import fit_novelty
from lifeclef.learn.validation import HeldOut, typicality
from lifeclef.learn.workers import Workers

_MOST_IN_SAMPLE = 256


@dataclass(frozen=True)
class Fitted:
    scorer: Scorer
    held_out: HeldOut
    calibration: Calibration
    detector: NoveltyDetector | None
    probabilities: Floats  # of `held_out.sample`, as `predict` would give them
    strangers: Floats  # the probability of "none of these" that held-out strangers got

    @property
    def accepted(self) -> float:
        """The share of held-out answers that the default precision accepts."""
        named = self.probabilities[:, :-1]
        is_sure = self.calibration.accepts(named.max(1), DEFAULT_PRECISION, named.argmax(1))
        return float(is_sure.sum() / max(1, len(is_sure)))

    @property
    def auroc(self) -> float | None:
        """How well "none of these" tells the strangers from the held-out known records."""
        if not len(self.strangers):
            return None
        unknown = np.concatenate([self.strangers, self.probabilities[:, -1]])
        return unknown_auroc(unknown, np.arange(len(unknown)) < len(self.strangers))


def fit_method(
    method: Method,
    examples: Examples,
    seed: int,
    workers: Workers,
    noisy: Examples | None = None,
) -> Fitted:
    """Cross-validate, fit and calibrate. `noisy` examples are those that the method also learns."""
    scorer, held_out = fit_and_validate(method, examples, seed, workers, keep_folds=method.is_slow)
    return calibrate(scorer, held_out, examples, seed, noisy)


def calibrate(
    scorer: Scorer, held_out: HeldOut, examples: Examples, seed: int, noisy: Examples | None = None
) -> Fitted:
    rows = held_out.sample
    if not len(rows):  # every species has one observation: only the scores' scale can be learned
        calibration = fit_calibration(_in_sample(scorer, examples))
        nothing = calibration.probabilities(held_out.scores)
        return Fitted(scorer, held_out, calibration, None, nothing, np.empty(0))
    each_once = equal_shares(examples.groups[rows])
    weights = each_once * typicality(examples)[rows]
    weights *= each_once.sum() / weights.sum()
    trial = Trial.of(held_out.scores, examples.labels[rows], weights, held_out.unknown_scores)
    calibration = fit_calibration(trial)
    novelty = fit_novelty(scorer, held_out, examples, noisy, seed)
    strangeness = calibration.strangeness(trial.scores)
    known, struck = trial.kinds == KNOWN, trial.kinds == STRUCK_OUT
    strangeness[known] = np.fmax(strangeness[known], novelty.as_known[rows])
    if struck.any():  # striking a species out flatters the scores: a real hold-out says more
        rehearsed = novelty.as_stranger[rows]
        strangeness[struck] = np.where(np.isnan(rehearsed), strangeness[struck], rehearsed)
    probabilities = calibration.probabilities(trial.scores, strangeness)
    calibration = with_thresholds(calibration, trial, probabilities)
    is_real = trial.kinds == UNKNOWN
    if not is_real.any():
        is_real[struck] = ~np.isnan(novelty.as_stranger[rows][: struck.sum()])
    strangers = probabilities[is_real, -1]
    return Fitted(scorer, held_out, calibration, novelty.detector, probabilities[known], strangers)


def _in_sample(scorer: Scorer, examples: Examples) -> Trial:
    def some_scores(own: Examples) -> tuple[Examples, Floats]:
        some = own.thinned(_MOST_IN_SAMPLE)
        batches = score_rows(scorer, some, np.arange(len(some)))
        return some, np.concatenate([scores for _, scores in batches])

    known, scores = some_scores(examples)
    unknown_scores = some_scores(examples.unknowns)[1] if examples.unknowns else scores[:0]
    return Trial.of(scores, known.labels, equal_shares(known.groups), unknown_scores)

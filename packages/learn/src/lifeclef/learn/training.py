"""From labelled data to a model with an honest score."""

from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd

from lifeclef.common.arrays import Bools, Ints
from lifeclef.common.figures import Difference, Mean, estimate
from lifeclef.common.metrics import reciprocal_ranks
from lifeclef.common.runs import class_ids
from lifeclef.learn.fitted import Fitted, fit_method
from lifeclef.learn.method import Method
from lifeclef.learn.model import Findings, Model
from lifeclef.learn.model_folder import FORMAT_VERSION, Card
from lifeclef.learn.noisy import WithNoisy, judge
from lifeclef.learn.suspects import NONE_OF_THESE, list_suspects
from lifeclef.learn.task import Task
from lifeclef.learn.taxonomy import find_lineages
from lifeclef.learn.training_set import Sources, TrainingSet, read_training_set
from lifeclef.learn.validation import NoisyGain, summarise
from lifeclef.learn.views import learn_view_weights
from lifeclef.learn.whereabouts_fitting import fit_whereabouts
from lifeclef.learn.workers import Workers


def train_model(task: Task, method: Method, sources: Sources, seed: int, workers: Workers) -> Model:
    name = task.name_of(method)
    training = read_training_set(task, method, sources, workers)
    examples, records = training.trusted, training.records.iloc[training.trusted.rows]
    fit = fit_method(method, examples, seed, workers)
    findings = Findings(training.skipped, _suspects(fit, training))
    gain = None
    if len(training.noisy):
        is_kept, likeliest = judge(method, fit.scorer, examples, training.noisy, seed)
        findings = replace(findings, rejected=_rejected(training, is_kept, likeliest))
        kept = training.noisy.subset(is_kept)
        with_noisy = WithNoisy(method, examples, training.noisy, kept)
        both = fit_method(with_noisy, examples, seed, workers, kept)
        gain = _noisy_gain(fit, both, training, len(findings.rejected), seed)
        fit = both if gain.used else fit
    held_out = fit.held_out
    whereabouts, evidence = fit_whereabouts(
        records, examples, held_out.sample, fit.probabilities, seed
    )
    validation = summarise(held_out, examples, training.species, fit.accepted, seed)
    card = Card(
        format_version=FORMAT_VERSION,
        task=task.name,
        method=name,
        settings=msgspec.to_builtins(method),
        backbones=tuple(dict.fromkeys([*training.extractor.credits(), *fit.scorer.credits()])),
        seed=seed,
        species=training.species,
        class_ids=class_ids(records),
        view_weights=learn_view_weights(records["view"], fit.held_out.ranks, examples.groups),
        validation=replace(validation, noisy=gain, unknown_auroc=fit.auroc, evidence=evidence),
        parts={},
        lineages=find_lineages(records),
    )
    findings = replace(
        findings, training=training, held_out=held_out, probabilities=fit.probabilities
    )
    parts = training.extractor, fit.scorer, fit.calibration
    return Model(task, card, *parts, findings, novelty=fit.detector, whereabouts=whereabouts)


def _suspects(fit: Fitted, training: TrainingSet) -> pd.DataFrame:
    """List the trusted records whose label their out-of-fold scores all but rule out."""
    held = training.trusted.subset(fit.held_out.sample)
    queries = training.records["query"].iloc[held.rows].tolist()
    probabilities = fit.calibration.probabilities(fit.held_out.scores)
    return list_suspects(queries, held.labels, probabilities, training.species)


def _rejected(training: TrainingSet, is_kept: Bools, likeliest: Ints) -> pd.DataFrame:
    records = training.records.iloc[training.noisy.rows][["query", "species"]]
    names = np.array([*training.species, NONE_OF_THESE])
    return records.assign(likelier=names[likeliest])[~is_kept].reset_index(drop=True)


def _noisy_gain(
    alone: Fitted, both: Fitted, training: TrainingSet, rejected: int, seed: int
) -> NoisyGain:
    """The noisy records are used unless they clearly harm: a small trusted set proves little."""
    scored, offered = alone.held_out.ranks > 0, len(training.noisy)
    if not scored.any():
        return NoisyGain(offered, offered - rejected, None, used=True)
    means = (Mean(reciprocal_ranks(fit.held_out.ranks[scored])) for fit in (both, alone))
    gain = estimate({"mrr": Difference(*means)}, training.trusted.groups[scored], seed)["mrr"]
    return NoisyGain(offered, offered - rejected, gain, used=gain.high >= 0)

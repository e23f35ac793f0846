"""From a checked folder to a model of pictures or sounds, and that model's trial."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from lifeclef.learn.method import Extractor, Features
from lifeclef.learn.model import SHARED_PARTS, Model
from lifeclef.learn.model_folder import Card, NewerModelError
from lifeclef.learn.novelty.detector import NoveltyDetector
from lifeclef.learn.prior import Places
from lifeclef.learn.task import Task
from lifeclef.learn.weights import load_weights

_TRIED_LANDMARKS = 16


def load_model(task: Task, folder: Path, card: Card) -> Model:
    if card.method not in task.methods:
        raise NewerModelError(folder, f"the method '{card.method}'")
    method = msgspec.convert(card.settings, type(task.methods[card.method]))
    if unknown := _names(card.settings) - _names(msgspec.to_builtins(method)):
        raise NewerModelError(folder, f"the setting '{min(unknown)}'")
    parts = {
        name: load_weights(kind, folder / file)
        for name, (kind, file) in SHARED_PARTS.items()
        if file in card.parts or name == "calibration"
    }
    return Model(
        task, card, method.extractor(folder), method.load(folder), source=str(folder), **parts
    )


def _names(settings: Any) -> set[str]:
    """Give the names of settings at any depth."""
    if isinstance(settings, dict):
        return set(settings) | _names(list(settings.values()))
    return set().union(*map(_names, settings)) if isinstance(settings, list | tuple) else set()


def features_of_a_picture(extractor: Extractor) -> Features:
    """Give those of a speckled patch on a white sheet."""
    from PIL import Image

    patch = np.random.default_rng(0).integers(0, 160, (60, 40, 3), np.uint8)
    sheet = np.pad(patch, ((18, 18), (28, 28), (0, 0)), constant_values=255)
    with tempfile.TemporaryDirectory() as scratch:
        Image.fromarray(sheet).save(path := Path(scratch, "trial.png"))
        return extractor(path)


def _thinned(novelty: NoveltyDetector) -> NoveltyDetector:
    """A few landmarks show as well as all whether the parts fit, in a tenth of a second less."""
    parts = {name: getattr(novelty, name) for name in ("landmarks", "labels", "coefficients")}
    if len(set(map(len, parts.values()))) > 1:
        raise ValueError("its landmarks are not as many as their labels")
    few = np.argsort(novelty.labels)[-_TRIED_LANDMARKS:]
    return replace(novelty, **{name: part[few] for name, part in parts.items()})


def answer_once(model: Model, features: Features) -> None:
    """Take one record through every part of a model."""
    scored, species = model.scorer.score([features]), len(model.species)
    if scored.scores.shape != (1, species):
        raise ValueError(f"it names {species} species, and scores {scored.scores.shape[-1]}")
    novelty = model.novelty and _thinned(model.novelty)
    strangeness = novelty.strangeness(scored.embeddings) if novelty else None
    if novelty and novelty.can_adapt:
        novelty.in_stream(scored)
    probabilities = model.calibration.probabilities(scored.scores, strangeness)
    if not np.isfinite([probabilities, model.calibration.probabilities(scored.scores)]).all():
        raise ValueError("its probabilities are not numbers")
    model.calibration.accepts(probabilities[0, :-1], 1.0, np.arange(species))
    if model.whereabouts:
        somewhere = Places(np.zeros(1), np.zeros(1), np.zeros(1, "datetime64[D]"))
        model.whereabouts.ratios(somewhere, species)

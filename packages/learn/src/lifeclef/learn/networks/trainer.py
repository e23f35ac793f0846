"""Teaching a pretrained network to tell species apart, for any task."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lifeclef.common.arrays import Array, Floats, Ints, equal_shares
from lifeclef.common.draws import draw_test
from lifeclef.common.metrics import reciprocal_ranks, true_ranks
from lifeclef.learn.networks.batches import mixed_precision, placed, to_device
from lifeclef.learn.networks.steps import Course, run_steps
from lifeclef.learn.schedule import Schedule

_WATCHED_SHARE = 0.12  # of the observations, held out to stop on
_LEAST_TO_WATCH = 5  # observations: a rarer species cannot spare one
_MOST_WATCHED = 1000
_START_RECORDS = 6  # of each species, whose mean starts its classifier
_COSINE_SCALE = 16
_LABEL_SMOOTHING = 0.1
_CLASSIFIER_RATE = 1e-3


@dataclass(frozen=True)
class Lessons:
    """A task's training records, as (channels, height, width) float32 inputs."""

    labels: Ints
    groups: Ints
    plain: Callable[[int], Array]
    # Given the record, the rows that it may borrow from, and a generator.
    augmented: Callable[[int, Ints, np.random.Generator], Array]


class _Classifier(nn.Module):
    """Cosines to a direction for each species. Starting at their means, it is useful at once."""

    centre: Tensor

    def __init__(self, body: nn.Module, means: Tensor) -> None:
        super().__init__()
        self.body = body
        self.register_buffer("centre", means.mean(dim=0))
        self.directions = nn.Parameter(functional.normalize(means - self.centre))

    def forward(self, inputs: Tensor) -> Tensor:
        embeddings = functional.normalize(self.body(inputs).float() - self.centre)
        return _COSINE_SCALE * embeddings @ functional.normalize(self.directions).T


def train_network(
    body: nn.Module, lessons: Lessons, schedule: Schedule, seed: int, checkpoint: Path
) -> int:
    """Train those parameters of `body` that require gradients, and give the steps that it keeps.

    Species are drawn equally often, and so are a species' observations.
    """
    # Evaluation mode: batch statistics from a few species scored worse than the pretrained ones.
    placed(body.eval())
    taught, watched = _hold_out(lessons, seed)
    model = _Classifier(body, _species_means(body, lessons, taught, seed))
    shares = balanced_shares(lessons.labels[taught], lessons.groups[taught])

    def batch(rows: slice, random: np.random.Generator) -> tuple[Array, Ints]:
        drawn = random.choice(taught, schedule.batch, p=shares)[rows]
        chances = zip(drawn, random.spawn(schedule.batch)[rows], strict=True)
        inputs = [lessons.augmented(row, taught, chance) for row, chance in chances]
        return np.stack(inputs), lessons.labels[drawn]

    def loss(inputs: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(model(inputs), labels, label_smoothing=_LABEL_SMOOTHING)

    watch = partial(_held_out_mrr, model, lessons, watched) if len(watched) else None
    whole, optimiser = partial(batch, slice(None)), _optimiser(model, schedule)
    course = Course(model, optimiser, whole, loss, watch, lambda rows: partial(batch, rows))
    return run_steps(course, schedule, len(lessons.labels), seed, checkpoint)


def run_network(network: nn.Module, lessons: Lessons, rows: Iterable[int]) -> Tensor:
    """Give the network's outputs for the plain inputs of some records."""
    rows = list(rows)
    batches = (rows[start : start + 16] for start in range(0, len(rows), 16))
    inputs = (np.stack([lessons.plain(row) for row in batch]) for batch in batches)
    with torch.no_grad(), mixed_precision():
        return torch.cat([network(to_device(batch)).float() for batch in inputs])


def _hold_out(lessons: Lessons, seed: int) -> tuple[Ints, Ints]:
    labels, groups = lessons.labels, lessons.groups
    observations = np.bincount(np.unique([labels, groups], axis=1)[0])
    is_drawn = draw_test(labels, groups, _WATCHED_SHARE, seed)
    is_held = is_drawn & ~np.isin(groups, groups[observations[labels] < _LEAST_TO_WATCH])
    watched = np.random.default_rng(seed).permutation(np.flatnonzero(is_held))[:_MOST_WATCHED]
    return np.flatnonzero(~is_held), watched


def _species_means(body: nn.Module, lessons: Lessons, rows: Ints, seed: int) -> Tensor:
    rows = np.random.default_rng(seed).permutation(rows)
    species = range(lessons.labels.max() + 1)
    samples = (rows[lessons.labels[rows] == label][:_START_RECORDS] for label in species)
    return torch.stack([run_network(body, lessons, sample).mean(dim=0) for sample in samples])


def _optimiser(model: _Classifier, schedule: Schedule) -> torch.optim.Adam:
    # Each tensor's rate is in proportion to its size, so one setting suits layers of any scale.
    groups: list[dict[str, Any]] = [
        {"params": [tensor], "lr": schedule.rate * tensor.detach().square().mean().sqrt().item()}
        for tensor in model.body.parameters()
        if tensor.requires_grad
    ]
    groups.append({"params": [model.directions], "lr": _CLASSIFIER_RATE})
    return torch.optim.Adam(groups, fused=True)


def balanced_shares(labels: Ints, groups: Ints) -> Floats:
    """Give shares that sum to 1, equal for all species and for all observations of one."""
    _, first, observations = np.unique([labels, groups], True, True, axis=1)
    shares = equal_shares(observations) * equal_shares(labels[first])[observations]
    balanced: Floats = shares / shares.sum()
    return balanced


def _held_out_mrr(model: _Classifier, lessons: Lessons, rows: Ints) -> tuple[float, float]:
    """Give the MRR over observations and its standard error. The loss would stop too soon."""
    scores = run_network(model, lessons, rows).cpu().numpy()
    reciprocals = reciprocal_ranks(true_ranks(scores, lessons.labels[rows]))
    observations = np.unique(lessons.groups[rows], return_inverse=True)[1]
    means = np.bincount(observations, reciprocals * equal_shares(observations))
    return float(means.mean()), float(means.std() / np.sqrt(len(means)))

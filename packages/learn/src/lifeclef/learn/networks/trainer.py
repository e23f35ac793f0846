"""The one loop that trains a network to tell species apart, for any task."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lifeclef.common.arrays import Array, Floats, Ints, equal_shares
from lifeclef.common.metrics import reciprocal_ranks, true_ranks
from lifeclef.common.outputs import staged_file
from lifeclef.common.splits import draw_test
from lifeclef.learn.progress import track
from lifeclef.learn.schedule import Schedule

log = logging.getLogger(__name__)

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

    Species are drawn equally often, and so are a species' observations. Training goes on from
    `checkpoint` if there is one, and ends as it would have without the break.
    """
    # Evaluation mode: batch statistics from a few species scored worse than the pretrained ones.
    body.eval().to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    taught, watched = _hold_out(lessons, seed)
    model = _Classifier(body, _species_means(body, lessons, taught, seed))
    optimiser = _optimiser(model, schedule)
    scaler = torch.GradScaler(enabled=torch.cuda.is_available())
    parts: dict[str, Any] = {"model": model, "optimiser": optimiser, "scaler": scaler}
    state: dict[str, Any] = {"step": 0, "best_step": 0, "best_mrr": 0.0, "best": {}, "worse": 0}
    if checkpoint.exists():
        state = torch.load(checkpoint, best_device(), weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(state.pop(name))
        log.info("Resuming from step %d.", state["step"])
    total = schedule.steps(len(lessons.labels))
    interval, steps = max(1, total // schedule.checks), range(state["step"], total)
    batches = _batches(lessons, taught, schedule.batch, seed, steps)
    for (inputs, labels), step in zip(track(batches, len(steps), "Tuning"), steps, strict=True):
        for group in optimiser.param_groups:
            group["lr"] = group["full_rate"] * schedule.pace(step, total)
        with _mixed_precision():
            loss = functional.cross_entropy(model(inputs), labels, label_smoothing=_LABEL_SMOOTHING)
        optimiser.zero_grad()
        scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        scaler.step(optimiser)
        scaler.update()
        if (done := step + 1) % interval or done == total:
            continue
        if len(watched):
            mrr, error = _held_out_mrr(model, lessons, watched)
            if mrr >= state["best_mrr"]:
                state.update(best_step=done, best_mrr=mrr, best=deepcopy(body.state_dict()))
            # A few observations score erratically, so only a clear fall counts.
            state["worse"] = state["worse"] + 1 if mrr + error < state["best_mrr"] else 0
            if state["worse"] >= schedule.patience:
                log.info("The held-out score was best at step %d: stopping.", state["best_step"])
                body.load_state_dict(state["best"])
                return int(state["best_step"])
        with staged_file(checkpoint, overwrite=True) as scratch, scratch.open("wb") as file:
            torch.save(state | {n: p.state_dict() for n, p in parts.items()} | {"step": done}, file)
    return total


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _mixed_precision() -> torch.autocast:
    # Never on a CPU: one without bf16 runs it ten times slower.
    return torch.autocast(best_device().type, enabled=torch.cuda.is_available())


def run_network(network: nn.Module, lessons: Lessons, rows: Iterable[int]) -> Tensor:
    """Give the network's outputs for the plain inputs of some records."""
    rows = list(rows)
    batches = (rows[start : start + 16] for start in range(0, len(rows), 16))
    with torch.no_grad(), _mixed_precision():
        return torch.cat([network(_stack(map(lessons.plain, batch))).float() for batch in batches])


def _stack(inputs: Iterable[Array]) -> Tensor:
    return torch.from_numpy(np.stack(list(inputs))).to(
        best_device(), memory_format=torch.channels_last
    )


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
        {
            "params": [tensor],
            "full_rate": schedule.rate * tensor.detach().square().mean().sqrt().item(),
        }
        for tensor in model.body.parameters()
        if tensor.requires_grad
    ]
    groups.append({"params": [model.directions], "full_rate": _CLASSIFIER_RATE})
    return torch.optim.Adam(groups, fused=True)


def balanced_shares(labels: Ints, groups: Ints) -> Floats:
    """Give shares that sum to 1, equal for all species and for all observations of one."""
    _, first, observations = np.unique([labels, groups], True, True, axis=1)
    shares = equal_shares(observations) * equal_shares(labels[first])[observations]
    balanced: Floats = shares / shares.sum()
    return balanced


def _batches(
    lessons: Lessons, rows: Ints, size: int, seed: int, steps: range
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield each step's batch, which depends on nothing but the seed and the step."""
    shares = balanced_shares(lessons.labels[rows], lessons.groups[rows])
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:

        def start(step: int) -> tuple[Iterator[Array], Ints]:
            random = np.random.default_rng([seed, step])
            drawn = random.choice(rows, size, p=shares)
            return threads.map(lessons.augmented, drawn, [rows] * size, random.spawn(size)), drawn

        upcoming = start(steps.start)
        for step in steps:
            inputs, drawn = upcoming
            batch = _stack(inputs)
            upcoming = start(step + 1)  # made while the network works
            yield batch, torch.from_numpy(lessons.labels[drawn]).to(best_device())


def _held_out_mrr(model: _Classifier, lessons: Lessons, rows: Ints) -> tuple[float, float]:
    """Give the MRR over observations and its standard error. The loss would stop too soon."""
    scores = run_network(model, lessons, rows).cpu().numpy()
    reciprocals = reciprocal_ranks(true_ranks(scores, lessons.labels[rows]))
    observations = np.unique(lessons.groups[rows], return_inverse=True)[1]
    means = np.bincount(observations, reciprocals * equal_shares(observations))
    return float(means.mean()), float(means.std() / np.sqrt(len(means)))

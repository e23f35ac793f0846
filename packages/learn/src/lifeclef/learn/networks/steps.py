"""The one training loop: a schedule, seeded batches, checkpoints and the GPU, for any loss."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lifeclef.common.arrays import Array
from lifeclef.common.outputs import staged_file
from lifeclef.learn.progress import track
from lifeclef.learn.schedule import Schedule

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Course:
    """What a network is taught. The model is on `best_device`, and in the mode to train in."""

    model: nn.Module
    optimiser: torch.optim.Optimizer  # its rates are the schedule's peak
    batch: Callable[[np.random.Generator], Sequence[Array]]  # all chance must come from this
    loss: Callable[..., Tensor]  # of the batch's arrays, as tensors
    watch: Callable[[], tuple[float, float]] | None = None  # a held-out score, and its error


def run_steps(
    course: Course, schedule: Schedule, records: int, seed: int, checkpoint: Path | None = None
) -> int:
    """Train for as long as `records` call for, and give the number of steps that are kept.

    Training goes on from `checkpoint` if there is one, and ends as it would have without the break.
    """
    model, optimiser = course.model, course.optimiser
    rates = [group["lr"] for group in optimiser.param_groups]
    scaler = torch.GradScaler(enabled=torch.cuda.is_available())
    parts: dict[str, Any] = {"model": model, "optimiser": optimiser, "scaler": scaler}
    state: dict[str, Any] = {"step": 0, "best_step": 0, "best_score": -np.inf, "worse": 0}
    if checkpoint and checkpoint.exists():
        state = torch.load(checkpoint, best_device(), weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(state.pop(name))
        log.info("Resuming from step %d.", state["step"])
    total = schedule.steps(records)
    interval, steps = max(1, total // schedule.checks), range(state["step"], total)
    batches = track(_batches(course, seed, steps), len(steps), "Training")
    for batch, step in zip(batches, steps, strict=True):
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * schedule.pace(step, total)
        with mixed_precision():
            loss = course.loss(*batch)
        optimiser.zero_grad()
        scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        scaler.step(optimiser)
        scaler.update()
        if (done := step + 1) % interval or done == total:
            continue
        if course.watch:
            score, error = course.watch()
            if score >= state["best_score"]:
                state.update(best_step=done, best_score=score, best=deepcopy(model.state_dict()))
            # A few observations score erratically, so only a clear fall counts.
            state["worse"] = state["worse"] + 1 if score + error < state["best_score"] else 0
            if state["worse"] >= schedule.patience:
                log.info("The held-out score was best at step %d: stopping.", state["best_step"])
                model.load_state_dict(state["best"])
                return int(state["best_step"])
        if checkpoint:
            saved = state | {name: part.state_dict() for name, part in parts.items()}
            with staged_file(checkpoint, overwrite=True) as scratch, scratch.open("wb") as file:
                torch.save(saved | {"step": done}, file)
    return total


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision() -> torch.autocast:
    # Never on a CPU: one without bf16 runs it ten times slower.
    return torch.autocast(best_device().type, enabled=torch.cuda.is_available())


def to_device(array: Array) -> Tensor:
    """Batches of pictures get the layout in which convolutions are fastest."""
    layout = torch.channels_last if array.ndim == 4 else torch.preserve_format
    return torch.from_numpy(array).to(best_device(), memory_format=layout)


def _batches(course: Course, seed: int, steps: range) -> Iterator[list[Tensor]]:
    """Yield each step's batch, which depends on nothing but the seed and the step."""
    with ThreadPoolExecutor(1) as thread:

        def start(step: int) -> Future[Sequence[Array]]:
            return thread.submit(course.batch, np.random.default_rng([seed, step]))

        upcoming = start(steps.start)
        for step in steps:
            arrays = upcoming.result()
            upcoming = start(step + 1)  # made while the network works
            yield [to_device(array) for array in arrays]

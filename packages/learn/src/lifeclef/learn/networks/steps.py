"""The one training loop: a schedule, checkpoints, a GPU and a team of processes, for any loss."""

import logging
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lifeclef.common.errors import LifeclefError
from lifeclef.common.outputs import staged_file
from lifeclef.learn.networks import team
from lifeclef.learn.networks.batches import (
    MakeBatch,
    batches,
    mixed_precision,
    on_gpu,
    training_device,
)
from lifeclef.learn.progress import track
from lifeclef.learn.schedule import Schedule

log = logging.getLogger(__name__)

State = dict[str, Any]


@dataclass(frozen=True)
class Course:
    """What a network is taught. The model is on `training_device`, and in the mode to train in."""

    model: nn.Module
    optimiser: torch.optim.Optimizer  # its rates are the schedule's peak
    batch: MakeBatch
    loss: Callable[..., Tensor]  # of the batch's arrays, as tensors
    watch: Callable[[], tuple[float, float]] | None = None  # a held-out score, and its error
    # Makes only some rows of each batch, so that a team can share them out. The loss must then be
    # a mean over rows that know nothing of each other, as they would through batch statistics.
    batch_of_rows: Callable[[slice], MakeBatch] | None = None


def run_steps(
    course: Course, schedule: Schedule, records: int, seed: int, checkpoint: Path | None = None
) -> int:
    """Train for as long as `records` call for, and give the number of steps that are kept.

    Training goes on from `checkpoint` if there is one, and ends as it would have without the break.
    """
    state = _resumed(checkpoint) or {"step": 0, "best_step": 0, "best_score": -np.inf, "worse": 0}
    train = partial(_train, course, schedule, schedule.steps(records), seed, state)
    if course.batch_of_rows is None or team.size() == 1:
        return train(checkpoint)
    if team.size() > schedule.batch:
        raise LifeclefError(f"At most {schedule.batch} processes can share a batch. Start fewer.")
    log.info("Sharing each batch among %d processes.", team.size())
    team.send(partial(train, is_shared=True))
    try:
        return train(checkpoint, is_shared=True)
    except BaseException:
        team.break_up()
        raise


def _resumed(checkpoint: Path | None) -> State | None:
    if checkpoint is None or not checkpoint.exists():
        return None
    try:
        state: State = torch.load(checkpoint, training_device(), weights_only=True)
    except Exception:  # each kind of damage has its own
        log.warning("The checkpoint %s is damaged: starting again.", checkpoint)
        return None
    log.info("Resuming from step %d.", state["step"])
    return state


def _train(
    course: Course,
    schedule: Schedule,
    total: int,
    seed: int,
    state: State,
    checkpoint: Path | None = None,
    is_shared: bool = False,
) -> int:
    model, optimiser = course.model, course.optimiser
    rates = [group["lr"] for group in optimiser.param_groups]
    scaler = torch.GradScaler(enabled=on_gpu())
    parts: dict[str, Any] = {"model": model, "optimiser": optimiser, "scaler": scaler}
    for name, part in parts.items():
        if saved := state.pop(name, None):  # a CPU's checkpoint has no scaler for a GPU to take
            part.load_state_dict(saved)
    make, weight = course.batch, 1.0
    if is_shared and course.batch_of_rows:
        rows = team.share_of(schedule.batch)
        make, weight = course.batch_of_rows(rows), (rows.stop - rows.start) / schedule.batch
    interval, steps = max(1, total // schedule.checks), range(state["step"], total)
    made = batches(make, seed, steps)
    shown = track(made, len(steps), "Training") if team.is_first() else made
    for batch, step in zip(shown, steps, strict=True):
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * schedule.pace(step, total)
        with mixed_precision():
            loss = weight * course.loss(*batch)
        optimiser.zero_grad()
        scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        if is_shared:
            team.sum_gradients(model.parameters())
        scaler.step(optimiser)
        scaler.update()
        if (done := step + 1) % interval or done == total:
            continue
        is_over = team.is_first() and _has_peaked(course, schedule, state, done)
        if team.from_first(is_over) if is_shared else is_over:
            return int(state["best_step"])
        if checkpoint:
            saved = state | {name: part.state_dict() for name, part in parts.items()}
            with staged_file(checkpoint, overwrite=True) as scratch, scratch.open("wb") as file:
                torch.save(saved | {"step": done}, file)
    return total


def _has_peaked(course: Course, schedule: Schedule, state: State, step: int) -> bool:
    """Note the held-out score. If it has clearly fallen for long, go back to the best weights."""
    if course.watch is None:
        return False
    score, error = course.watch()
    if score >= state["best_score"]:
        state.update(best_step=step, best_score=score, best=deepcopy(course.model.state_dict()))
    # A few observations score erratically, so only a clear fall counts.
    state["worse"] = state["worse"] + 1 if score + error < state["best_score"] else 0
    if state["worse"] < schedule.patience:
        return False
    log.info("The held-out score was best at step %d: stopping.", state["best_step"])
    course.model.load_state_dict(state["best"])
    return True

"""Muon (Jordan and colleagues, 2024), which trains a small network from scratch in few steps.

torch's own takes no convolutions, and computes in bf16, which many processors do slowly.
"""

from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM, _SQUARES_MOMENTUM = 0.85, 0.99
_QUINTIC = (3.4445, -4.775, 2.0315)  # the published one, which drives singular values towards 1
_ROUNDS = 3


class Muon(torch.optim.Optimizer):
    """Batch norm must follow each convolution. What is no convolution moves as under Adam."""

    def __init__(self, network: nn.Module, rate: float, other_rate: float) -> None:
        filters = [tensor for tensor in network.parameters() if tensor.ndim == 4]
        others = [tensor for tensor in network.parameters() if tensor.ndim != 4]
        groups: list[dict[str, Any]] = [{"params": filters}, {"params": others, "lr": other_rate}]
        super().__init__(groups, {"lr": rate})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for tensor in group["params"]:
                state, gradient = self.state[tensor], tensor.grad
                if not state:
                    state.update(mean=gradient.clone(), square=gradient.square().mean())
                mean = state["mean"].lerp_(gradient, 1 - _MOMENTUM)
                if tensor.ndim == 4:
                    tensor.mul_(len(tensor) ** 0.5 / tensor.norm())  # so a rate is an angle
                    move = orthogonal(gradient.lerp(mean, _MOMENTUM).flatten(1), _ROUNDS)
                else:
                    state["square"] = torch.lerp(
                        state["square"], gradient**2, 1 - _SQUARES_MOMENTUM
                    )
                    move = mean / (state["square"].sqrt() + 1e-8)
                tensor.add_(move.reshape(tensor.shape), alpha=-group["lr"])


def orthogonal(matrix: Tensor, rounds: int) -> Tensor:
    """Give nearly the orthogonal matrix that is closest to this one."""
    if len(matrix) > matrix.shape[1]:
        return orthogonal(matrix.T, rounds).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(rounds):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix

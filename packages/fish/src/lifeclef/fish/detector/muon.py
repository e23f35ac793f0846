"""Muon (Jordan et al. 2024), with which the detector learns in far fewer steps than with Adam."""

from typing import Any

import torch
from torch import Tensor, nn

from lifeclef.learn.networks.muon import orthogonal

_ADAM_RATE = 0.01
_MOMENTUM = 0.9
_ROUNDS = 4


class Muon(torch.optim.Adam):
    """Moves each bank of filters equally far in every direction. Adam moves everything else."""

    def __init__(self, network: nn.Module, filters: list[Tensor], rate: float) -> None:
        rest = [p for p in network.parameters() if not any(p is bank for bank in filters)]
        groups: list[dict[str, Any]] = [{"params": filters, "lr": rate}, {"params": rest}]
        super().__init__(groups, _ADAM_RATE)

    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        with torch.no_grad():
            for bank in group["params"]:
                gradient, bank.grad = bank.grad, None  # and so Adam passes it over
                mean = self.state[bank].setdefault("mean", torch.zeros_like(bank))
                self.state[bank].setdefault("step", torch.zeros(()))  # Adam resumes by it
                mean.lerp_(gradient, 1 - _MOMENTUM)
                direction = orthogonal(gradient.lerp(mean, _MOMENTUM).flatten(1), _ROUNDS)
                # Batch normalisation follows, so only the rate depends on the filters' size.
                bank *= len(bank) ** 0.5 / bank.norm()
                bank -= group["lr"] * direction.view(bank.shape)
        super().step()

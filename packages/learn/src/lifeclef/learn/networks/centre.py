"""A vision transformer's view of the middle of a picture, where a cut-out animal is."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class CentralPatches(nn.Module):
    """Gives some blocks' patch tokens, averaged with a bell around the centre, side by side.

    The middle blocks tell look-alike species apart better than the last, which are never run.
    """

    weights: Tensor

    def __init__(self, vit: Any, blocks: Sequence[int], spread: float) -> None:
        super().__init__()
        self.vit, self.blocks = vit, blocks
        side = vit.patch_embed.grid_size[0]
        bell = (-(((torch.arange(side) + 0.5) / side - 0.5) ** 2) / (2 * spread**2)).softmax(0)
        others = torch.zeros(vit.num_prefix_tokens)
        self.register_buffer("weights", torch.cat([others, bell.outer(bell).flatten()])[:, None])

    def forward(self, picture: Tensor) -> Tensor:
        tokens, means = self.vit._pos_embed(self.vit.patch_embed(picture)), []
        for number, block in enumerate(self.vit.blocks[: max(self.blocks) + 1]):
            tokens = block(tokens)
            if number in self.blocks:
                mean = (self.vit.norm(tokens) * self.weights).sum(dim=1)
                means.append(functional.normalize(mean))
        return torch.cat(means, dim=1)

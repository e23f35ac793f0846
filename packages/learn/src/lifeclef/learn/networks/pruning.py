"""A vision transformer that forgets, on the way, the patches that its class token ignores."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

# Block (from 0) -> share of the patches that go on. On the leaf training set this costs no
# accuracy in cross-validation; dropping from block 3 costs two points of top-1.
KEPT_SHARES = {6: 0.75, 8: 0.5625, 10: 0.375}


class PrunedTransformer(nn.Module):
    """Gives the class token of a timm ViT, for one picture."""

    def __init__(self, vit: Any, kept_shares: Mapping[int, float]) -> None:
        super().__init__()
        self.vit = vit
        counts = {i: round(share * vit.patch_embed.num_patches) for i, share in kept_shares.items()}
        counts[len(vit.blocks) - 1] = 0  # no patch is needed after the last block
        self.blocks = nn.Sequential(*(_Block(b, counts.get(i)) for i, b in enumerate(vit.blocks)))

    def forward(self, picture: Tensor) -> Tensor:
        tokens = self.blocks(self.vit._pos_embed(self.vit.patch_embed(picture)))
        embedding: Tensor = self.vit.norm(tokens)[:, 0]
        return embedding


class _Block(nn.Module):
    """All tokens are attended to, but only the class token and `kept` patches go on."""

    def __init__(self, block: Any, kept: int | None) -> None:
        super().__init__()
        self.block, self.kept = block, kept
        joint, width = block.attn.qkv, block.attn.qkv.in_features
        # As modules, not slices, so that the quantiser sees their weights.
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
        for part, weight, bias, scale in zip(
            (self.query, self.key, self.value),
            joint.weight.chunk(3),
            joint.bias.chunk(3),
            (block.attn.scale, 1, 1),
            strict=True,
        ):
            part.load_state_dict({"weight": weight * scale, "bias": bias * scale})

    def forward(self, tokens: Tensor) -> Tensor:
        block, normal = self.block, self.block.norm1(tokens)
        keys, values = (
            self._heads(self.key(normal)).transpose(2, 3),
            self._heads(self.value(normal)),
        )
        if self.kept == 0:
            tokens, normal = tokens[:, :1], normal[:, :1]
        queries = self._heads(self.query(normal))
        if self.kept:
            favour = (queries[:, :, :1] @ keys)[..., 1:].softmax(-1).sum((0, 1, 2))
            chosen = torch.cat(
                [torch.zeros(1, dtype=torch.long), favour.topk(self.kept).indices + 1]
            )
            tokens, queries = tokens.index_select(1, chosen), queries.index_select(2, chosen)
        attended = ((queries @ keys).softmax(-1) @ values).transpose(1, 2).flatten(2)
        attended = block.ls1(block.attn.proj(attended))
        tokens = torch.add(tokens, attended)
        update: Tensor = block.ls2(block.mlp(block.norm2(tokens)))
        return tokens + update

    def _heads(self, tokens: Tensor) -> Tensor:
        attention = self.block.attn
        return tokens.reshape(1, -1, attention.num_heads, attention.head_dim).transpose(1, 2)

"""The convolutional trunk, from raw patches to a few features."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from lifeclef.common.arrays import Floats, Ints
from lifeclef.geo.coordinates import Positions
from lifeclef.geo.layers import MOST_CLASSES
from lifeclef.geo.rasters import Rasters
from lifeclef.learn.networks.writing import write_onnx

_SAMPLE = 200  # patches from which the layers' scales and classes are taken
_STRIDE = 4


class PatchTrunk(nn.Module):
    """Numbers are standardised and classes are one-hot, inside the network and so in its file."""

    width = 64
    means: Tensor
    scales: Tensor
    layer_of_class: Tensor
    codes: Tensor

    def __init__(self, rasters: Rasters, positions: Positions, size: int, seed: int) -> None:
        super().__init__()
        self.rasters, self.positions, self.size = rasters, positions, size
        random = np.random.default_rng(seed)
        sample = rasters.patches(positions[random.permutation(len(positions))[:_SAMPLE]], size)
        known = [cells[np.isfinite(cells)] for cells in sample.swapaxes(0, 1)]
        is_class = np.array([kind == "categorical" for kind in rasters.kinds.values()])
        # A layer of classes stays among the numbers, with no weight.
        scales = [
            0 if no or not len(k) else 1 / (k.std() + 1e-6)
            for k, no in zip(known, is_class, strict=True)
        ]
        classes = [
            (layer, code) for layer in np.flatnonzero(is_class) for code in _commonest(known[layer])
        ]
        self.register_buffer("means", _planes([k.mean() if len(k) else 0 for k in known]))
        self.register_buffer("scales", _planes(scales))
        self.register_buffer(
            "layer_of_class", torch.tensor([n for n, _ in classes], dtype=torch.long)
        )
        self.register_buffer("codes", _planes([code for _, code in classes]))
        self.has_classes = bool(classes)
        self.of_numbers = nn.Conv2d(len(known), 16, _STRIDE, _STRIDE)
        self.of_classes = nn.Conv2d(max(1, len(classes)), 16, _STRIDE, _STRIDE, bias=False)
        self.body = nn.Sequential(
            *(nn.SiLU(), nn.Conv2d(16, 32, 3, 2, 1), nn.SiLU()),
            *(nn.Conv2d(32, self.width // 2, 3, 2, 1), nn.SiLU()),
        )
        for weights in self.parameters():  # torch's own generator is shared between threads
            bound = weights[0].numel() ** -0.5 * (weights.ndim > 1)
            weights.data[:] = torch.from_numpy(random.uniform(-bound, bound, weights.shape))

    def patches(self, rows: Ints) -> Floats:
        """Give flat patches: the training loop would copy pictures into another layout."""
        return self.rasters.patches(self.positions[rows], self.size).reshape(
            len(rows), -1, self.size**2
        )

    def forward(self, patches: Tensor) -> Tensor:
        maps = self.of_numbers(((patches - self.means) * self.scales).nan_to_num(0).clamp(-5, 5))
        if self.has_classes:
            maps = maps + self.of_classes((patches[:, self.layer_of_class] == self.codes).float())
        maps = self.body(maps)
        middle = maps[:, :, maps.shape[2] // 2, maps.shape[3] // 2]
        return torch.cat([maps.mean(dim=(2, 3)), middle], dim=1)

    def export(self, path: Path) -> None:
        example = torch.zeros(1, len(self.rasters.names), self.size, self.size)
        write_onnx(self, example, path, {0: "patches"})


def _commonest(cells: Floats) -> Floats:
    codes, counts = np.unique(cells, return_counts=True)
    return codes[np.argsort(-counts, kind="stable")[:MOST_CLASSES]]


def _planes(values: list[float]) -> Tensor:
    return torch.tensor(values, dtype=torch.float32).view(-1, 1, 1)

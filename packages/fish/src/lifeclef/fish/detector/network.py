"""A small network that gives a score and a box for every cell of a frame, and its loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lifeclef.fish.finders import STRIDE
from lifeclef.learn.networks.layers import convolution

_CORE = 0.2  # of a box's size: cells this near its centre must find it
_FULL_WEIGHT_CELLS = 6  # a fish with more cells than this weighs no more
_BOX_WEIGHT = 2.0


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


class FishNetwork(nn.Module):
    """From (batch, height, width, 8) bytes to (batch, 5, height / 4, width / 4).

    It takes `network_input`, with sides that are multiples of 16. It gives a logit, and the
    distances in pixels from the cell's centre to the box's left, top, right and bottom.
    """

    neutral: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("neutral", torch.tensor([128.0] * 6 + [0, 0]).view(8, 1, 1))
        self.fine = nn.Sequential(
            convolution(8, 16, stride=2), convolution(16, 32, stride=2), convolution(32, 32)
        )
        self.middle = nn.Sequential(convolution(32, 48, stride=2), convolution(48, 48))
        self.coarse = nn.Sequential(
            convolution(48, 64, stride=2),
            convolution(64, 64),
            convolution(64, 64),
            convolution(64, 48, side=1),
        )
        self.merge_middle = convolution(48, 32)
        self.merge_fine = convolution(32, 32)
        self.head = nn.Conv2d(32, 5, 1)
        with torch.no_grad():
            self.head.weight *= 0.1
            self.head.get_parameter("bias").copy_(torch.tensor([-4.0, 0, 0, 0, 0]))

    def filters(self) -> list[Tensor]:
        """Give the weights of the convolutions that batch normalisation follows."""
        layers = (layer for layer in self.modules() if isinstance(layer, nn.Conv2d))
        return [layer.weight for layer in layers if layer is not self.head]

    def forward(self, pixels: Tensor) -> Tensor:
        fine = self.fine(pixels.permute(0, 3, 1, 2).float() - self.neutral)
        middle = self.middle(fine)
        middle = self.merge_middle(middle + _doubled(self.coarse(middle)))
        outputs = self.head(self.merge_fine(fine + _doubled(middle)))
        return torch.cat([outputs[:, :1], 2 * STRIDE * outputs[:, 1:].clamp(max=5).exp()], dim=1)


def detection_loss(outputs: Tensor, boxes: Tensor) -> Tensor:
    """Teach each cell near a fish's centre its box, and every cell how good its own box is.

    `boxes` is (batch, fish, 5): left, top, right, bottom, and 1 if it is sure. Unused places are
    all 0. Nothing is taught inside a box that is not sure.
    """
    outputs, (boxes, sure) = outputs.float(), torch.split(boxes, 4, dim=2)
    logits, distances = outputs[:, 0].flatten(1), outputs[:, 1:].flatten(2).transpose(1, 2)
    rows, columns = (torch.arange(side, device=outputs.device) for side in outputs.shape[2:])
    cells = (torch.cartesian_prod(rows, columns).flip(1) + 0.5) * STRIDE
    sizes, centres = boxes[..., 2:] - boxes[..., :2], (boxes[..., 2:] + boxes[..., :2]) / 2
    reach = (_CORE * sizes).clamp(min=0.8 * STRIDE)
    remoteness = ((cells - centres[:, :, None]).abs() / reach[:, :, None]).amax(dim=-1)
    remoteness = remoteness.masked_fill(sure == 0, torch.inf)
    least, fish = remoteness.min(dim=1)
    picture, cell = torch.nonzero(least < 1, as_tuple=True)
    fish = fish[picture, cell]
    shares = (_FULL_WEIGHT_CELLS / (remoteness < 1).sum(dim=2)[picture, fish]).clamp(max=1)
    own = distances[picture, cell]
    found = torch.cat([cells[cell] - own[:, :2], cells[cell] + own[:, 2:]], dim=1)
    overlap, waste = _overlap_and_waste(found, boxes[picture, fish])
    wanted = torch.zeros_like(logits).index_put((picture, cell), overlap.detach())
    is_inside = ((cells - centres[:, :, None]).abs() < sizes[:, :, None] / 2).all(dim=-1)
    is_doubtful = (is_inside & (sure == 0)).any(dim=1)
    weights = (~is_doubtful).float().index_put((picture, cell), shares)
    # The quality focal loss (Li et al. 2020), and the generalised IoU (Rezatofighi et al. 2019).
    errors = functional.binary_cross_entropy_with_logits(logits, wanted, weights, reduction="none")
    score_loss = (errors * (logits.sigmoid() - wanted).square()).sum()
    box_loss = (shares * (1 - overlap + waste)).sum()
    return (score_loss + _BOX_WEIGHT * box_loss) / shares.sum().clamp(min=1)


def _overlap_and_waste(found: Tensor, true: Tensor) -> tuple[Tensor, Tensor]:
    """Give pairs' IoU, and the share of the box around both that neither fills."""
    low, high = torch.minimum(found, true), torch.maximum(found, true)
    shared = (low[:, 2:] - high[:, :2]).clamp(min=0).prod(dim=1)
    found_area, true_area = ((box[:, 2:] - box[:, :2]).prod(dim=1) for box in (found, true))
    union = found_area + true_area - shared
    return shared / union, 1 - union / (high[:, 2:] - low[:, :2]).prod(dim=1)

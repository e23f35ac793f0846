"""What the networks that are trained from scratch are built of."""

from torch import nn


def convolution(
    inputs: int, outputs: int, side: int = 3, stride: int | tuple[int, int] = 1
) -> nn.Sequential:
    """Give a convolution with the batch normalisation that Muon needs after it, and a ReLU."""
    filters = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
    return nn.Sequential(filters, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))

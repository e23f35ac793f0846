"""Picture networks as ONNX files, sped up where that was measured to do no harm."""

import logging
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from lifeclef.common.errors import LifeclefError
from lifeclef.learn.method import Credit
from lifeclef.learn.networks.centre import CentralPatches
from lifeclef.learn.networks.pretrained import PictureNetwork, load_pretrained
from lifeclef.learn.networks.pruning import KEPT_SHARES, PrunedTransformer
from lifeclef.learn.networks.writing import write_onnx

log = logging.getLogger(__name__)

# Pruning and int8 were measured on this one. Others can lose much by them, so they stay exact.
_SPED_UP = "vit_small_patch14_dinov2"
_MOST_BYTES = 2_000_000_000  # in one ONNX file


class _OnePicture(nn.Module):
    def __init__(self, network: PictureNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        embedding: Tensor = self.network(pixels.permute(2, 0, 1)[None].float())
        return embedding


def export_backbone(name: str, size: int, path: Path, drop_patches: bool) -> Credit:
    """Write a pretrained network for `OnnxNetwork`."""
    kept_shares = KEPT_SHARES if drop_patches else {}
    return _export(name, size, path, lambda vit: PrunedTransformer(vit, kept_shares))


def export_centre(name: str, size: int, path: Path, blocks: Sequence[int], spread: float) -> Credit:
    """Write one that describes the picture's centre. Other backbones give their usual embedding."""
    return _export(name, size, path, lambda vit: CentralPatches(vit, blocks, spread))


def _export(name: str, size: int, path: Path, adapt: Callable[[nn.Module], nn.Module]) -> Credit:
    log.info("Preparing the backbone %s at %d pixels. This is done once.", name, size)
    network, credit = load_pretrained(name, size)
    if getattr(network.body, "pretrained_cfg", {}).get("architecture") != _SPED_UP:
        export_pictures(network, size, path)
        return credit
    network.body = adapt(network.body)
    with tempfile.TemporaryDirectory() as scratch:
        export_pictures(network, size, Path(scratch, "exact.onnx"))
        _quantise(Path(scratch, "exact.onnx"), path)
    return credit


def export_pictures(network: PictureNetwork, size: int, path: Path) -> None:
    """Write a network that takes one picture as (size, size, 3) bytes."""
    if 4 * sum(weights.numel() for weights in network.parameters()) > _MOST_BYTES:
        raise LifeclefError("The backbone is larger than 2 GB. Choose a smaller one.")
    example = torch.zeros(size, size, 3, dtype=torch.uint8)
    write_onnx(_OnePicture(network).float().requires_grad_(False), example, path)


def _quantise(exact: Path, path: Path) -> None:
    logging.disable(logging.WARNING)  # the quantiser gives advice through the root logger
    handlers = list(logging.root.handlers)
    try:
        # Weights of 7 bits: with 8, sums saturate on AVX2 processors.
        quantize_dynamic(
            exact,
            path,
            ["MatMul"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
    finally:
        logging.root.handlers = handlers
        logging.disable(logging.NOTSET)

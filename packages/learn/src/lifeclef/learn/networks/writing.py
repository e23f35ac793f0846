"""From torch to an ONNX file, which is the same whichever device the network was trained on."""

import threading
import warnings
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn

# Folds train side by side, and torch has one random generator and one exporter.
TORCH_GLOBALS = threading.Lock()


def write_onnx(
    network: nn.Module, example: Tensor, path: Path, free_axes: Mapping[int, str] | None = None
) -> None:
    """Write a network of one input. It is left on the CPU, in the mode to answer in."""
    # Tracing takes seconds where torch.export takes a minute.
    with TORCH_GLOBALS, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.cpu().eval(),
            (example,),
            path,
            input_names=["input"],
            dynamic_axes={"input": dict(free_axes)} if free_axes else None,
            opset_version=20,
            dynamo=False,
        )

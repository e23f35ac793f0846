"""Dataclasses of arrays as safetensors files, which hold no code."""

from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy

Part = TypeVar("Part")


def save_weights(part: Any, path: Path) -> None:
    """Write each field of a dataclass as a tensor, unless it is None."""
    values = {field.name: getattr(part, field.name) for field in fields(part)}
    tensors = {name: np.asarray(v, order="C") for name, v in values.items() if v is not None}
    path.write_bytes(safetensors.numpy.save(tensors))


def load_weights(kind: type[Part], path: Path) -> Part:
    """Read what `save_weights` wrote."""
    tensors = safetensors.numpy.load_file(path)
    return kind(**{name: array if array.ndim else array.item() for name, array in tensors.items()})

"""Reading a model's parts: dataclasses of arrays are safetensors files, which hold no code."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import numpy as np
import safetensors.numpy

from lifeclef.common.errors import LifeclefError

Part = TypeVar("Part")

_listed: ContextVar[frozenset[Path] | None] = ContextVar("listed", default=None)


@contextmanager
def only_listed(paths: Iterable[Path]) -> Iterator[None]:
    """While a model is opened, refuse any file but those of its card, which were checked."""
    token = _listed.set(frozenset(paths))
    try:
        yield
    finally:
        _listed.reset(token)


def listed(path: Path) -> Path:
    """Give the path back if it may be read. Whatever reads a model's part asks this first."""
    if (allowed := _listed.get()) is not None and path not in allowed:
        raise LifeclefError(f"its card does not list {path.name}")
    return path


def save_weights(part: Any, path: Path) -> None:
    """Write each field of a dataclass as a tensor, unless it is None."""
    values = {field.name: getattr(part, field.name) for field in fields(part)}
    tensors = {name: np.asarray(v, order="C") for name, v in values.items() if v is not None}
    path.write_bytes(safetensors.numpy.save(tensors))


def load_weights(kind: type[Part], path: Path) -> Part:
    """Read what `save_weights` wrote."""
    tensors = safetensors.numpy.load_file(listed(path))
    for name, annotation in get_type_hints(kind).items():
        is_number = annotation in (int, float, float | None)
        if name in tensors and is_number != (tensors[name].ndim == 0):
            raise LifeclefError(f"{name} in {path.name} has the shape {tensors[name].shape}")
    return kind(**{name: array if array.ndim else array.item() for name, array in tensors.items()})

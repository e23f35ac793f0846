"""Making sure that an ONNX file is arithmetic on its own numbers, and nothing else."""

import math
import runpy
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from lifeclef.common.errors import LifeclefError

_BUILT_IN = {"", "ai.onnx", "ai.onnx.ml", "com.microsoft"}  # other operators need a library
_COMPILED = "EPContext"  # the built-in operator that holds or names compiled code
_MOST_BYTES, _MOST_INPUT_VALUES = 2**31, 2**26


def check_network(path: Path) -> None:
    """Fail if a network names other files or foreign code, however deep within it."""
    if path.stat().st_size >= _MOST_BYTES:
        raise LifeclefError(f"{path.name} is larger than an ONNX file can be")
    model = _model_format().FromString(path.read_bytes())
    functions = {(function.domain, function.name) for function in model.functions}
    for part in _parts(model):
        kind = part.DESCRIPTOR.name
        if kind == "TensorProto" and (part.data_location or part.external_data):
            raise LifeclefError(f"{path.name} takes weights from another file")
        if kind == "NodeProto":
            is_known = part.domain in _BUILT_IN or (part.domain, part.op_type) in functions
            if not is_known or part.op_type == _COMPILED:
                raise LifeclefError(f"{path.name} needs foreign code, for {part.op_type}")
    for given in model.graph.input[:1]:
        sides = [side.dim_value or 1 for side in given.type.tensor_type.shape.dim]
        if math.prod(sides) > _MOST_INPUT_VALUES:
            raise LifeclefError(f"{path.name} takes an input of the shape {sides}")


@cache
def _model_format() -> Any:
    """Take only the format's definition from onnx: importing all of it takes most of a second."""
    definition = distribution("onnx").locate_file("onnx/onnx_ml_pb2.py")
    return runpy.run_path(str(definition))["ModelProto"]


def _parts(message: Any) -> Iterator[Any]:
    """Go by the format's own list of fields, so that no place for a tensor can be forgotten."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(inner)

"""A network as a TFLite file, with the calls of `OnnxNetwork`."""

import warnings
from functools import cached_property
from typing import Any

from lifeclef.common.arrays import Array
from lifeclef.common.errors import LifeclefError
from lifeclef.learn.onnx_network import NetworkFile

# BirdNET has no output for its embedding, which is the tensor before its last layer.
_BIRDNET_EMBEDDING = "model/GLOBAL_AVG_POOL/Mean"


class TfliteNetwork(NetworkFile):
    @cached_property
    def _interpreter(self) -> Any:
        from ai_edge_litert.interpreter import Interpreter

        self._require_unchanged()
        content = self.path.read_bytes()
        _check(content, self.path.name)
        with warnings.catch_warnings(action="ignore"):  # that keeping tensors takes memory
            return Interpreter(
                model_content=content,
                num_threads=1,
                experimental_preserve_all_tensors=True,
            )

    @cached_property
    def _outputs(self) -> list[dict[str, Any]]:
        tensors = self._interpreter.get_tensor_details()
        inner = [tensor for tensor in tensors if tensor["name"] == _BIRDNET_EMBEDDING]
        return [*self._interpreter.get_output_details(), *inner]

    @cached_property
    def _input(self) -> int:
        self._interpreter.allocate_tensors()
        return int(self._interpreter.get_input_details()[0]["index"])

    @property
    def input_shape(self) -> list[object]:
        return list(self._interpreter.get_input_details()[0]["shape"].tolist())

    @property
    def output_names(self) -> list[str]:
        return [output["name"] for output in self._outputs]

    @property
    def output_width(self) -> int:
        return int(self._outputs[0]["shape"][-1])

    def run(self, inputs: Array) -> list[Array]:
        self._interpreter.set_tensor(self._input, inputs)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(output["index"]) for output in self._outputs]


def _check(content: bytes, name: str) -> None:
    """Custom operators include TensorFlow's, if it is installed, and some of those read files."""
    from ai_edge_litert.schema_py_generated import Model

    if content[4:8] != b"TFL3":
        raise LifeclefError(f"{name} is not a TFLite network")
    model = Model.GetRootAs(content)
    for number in range(model.OperatorCodesLength()):
        if custom := model.OperatorCodes(number).CustomCode():
            raise LifeclefError(f"{name} needs foreign code, for {custom.decode(errors='replace')}")
    if model.ExternalBuffersLength():
        raise LifeclefError(f"{name} takes weights from another file")

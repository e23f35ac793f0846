"""A network as a file, which runs without torch."""

import shutil
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from lifeclef.common.arrays import Array, Floats
from lifeclef.common.errors import LifeclefError
from lifeclef.learn.cache import file_state


class NetworkFile(ABC):
    """A network with one input. It can be sent to workers, which each open it once."""

    def __init__(self, path: Path, state: str = "") -> None:
        self.path = path.absolute()
        self._state = state or file_state(path)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.path})"

    def __reduce__(self) -> tuple[type[Self], tuple[Path, str]]:
        return type(self), (self.path, self._state)

    @property
    @abstractmethod
    def input_shape(self) -> list[object]:
        """A free axis has a name or None in place of its size."""

    @property
    @abstractmethod
    def output_names(self) -> list[str]: ...

    @abstractmethod
    def run(self, inputs: Array) -> list[Array]:
        """Give all the outputs, as the network shapes them."""

    def save(self, path: Path) -> None:
        self._require_unchanged()
        shutil.copyfile(self.path, path)

    def _require_unchanged(self) -> None:
        if file_state(self.path) != self._state:
            raise LifeclefError(
                f"{self.path} has changed since it was opened; load the model again"
            )


class OnnxNetwork(NetworkFile):
    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        self._require_unchanged()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # records run side by side, which scales better
        options.log_severity_level = 3
        return onnxruntime.InferenceSession(self.path, options, ["CPUExecutionProvider"])

    @property
    def input_shape(self) -> list[object]:
        return list(self._session.get_inputs()[0].shape)

    @property
    def output_names(self) -> list[str]:
        return [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Array) -> list[Array]:
        return list(self._session.run(None, {self._session.get_inputs()[0].name: inputs}))

    def __call__(self, one_input: Array) -> Floats:
        """Give one record's vector. In a batch, int8 ranges would depend on its neighbours."""
        vector: Floats = self.run(one_input)[0][0]
        return vector

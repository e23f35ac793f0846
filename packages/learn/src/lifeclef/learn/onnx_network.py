"""A network as a file, which runs without torch."""

import shutil
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any

from lifeclef.common.arrays import Array, Floats
from lifeclef.common.errors import first_line
from lifeclef.learn import devices, gpus
from lifeclef.learn.attempts import CannotWorkError
from lifeclef.learn.cache import checksum, file_state
from lifeclef.learn.weights import listed

_CPU = "CPUExecutionProvider"


class NetworkFile(ABC):
    """A network with one input. It can be sent to workers, which each open it once."""

    def __init__(self, path: Path) -> None:
        self.path = listed(path).absolute()
        self._state, self._checksum = file_state(path), checksum(path)

    def __repr__(self) -> str:
        """It is part of the cache's keys, so models that share a network share its results."""
        return f"{type(self).__name__}({self._checksum})"

    def __getstate__(self) -> dict[str, object]:
        """What was opened stays behind."""
        kind = type(self)
        return {name: value for name, value in vars(self).items() if not hasattr(kind, name)}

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
        """Another machine may have a copy of the file."""
        if file_state(self.path) == self._state:
            return
        if not self.path.is_file() or checksum(self.path) != self._checksum:
            raise CannotWorkError(
                f"{self.path} is gone, or has changed since it was opened: load the model again"
            )


class OnnxNetwork(NetworkFile):
    """It runs on the device that was chosen when it was made, as each worker's machine has it."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.device = devices.chosen().for_onnx

    def __repr__(self) -> str:
        return super().__repr__() + " in floats" * bool(self._gpus)

    @property
    def _gpus(self) -> list[gpus.Gpu]:
        named = devices.gpus_of(self.device)
        return named if named and (self.device != devices.AUTO or gpus.onnx_has_cuda()) else []

    @cached_property
    def _session(self) -> Any:
        self._require_unchanged()
        if not (named := self._gpus):
            return _open(self.path, [_CPU])
        from lifeclef.learn.float_network import in_floats

        # A process that finds no seat computes the same in floats, so no answer depends on that.
        content = in_floats(self.path)
        with gpus.SEATING:
            gpu = gpus.take_seat(tuple(named))
        if gpu is None:
            return _open(content, [_CPU])
        try:
            session = gpus.onnx_has_cuda() and _open(content, [gpu.provider, _CPU])
        except Exception as error:  # its kinds have no common base
            raise _gpu_failed(error) from error
        if not session or gpus.CUDA not in session.get_providers():
            raise _gpu_failed("onnxruntime cannot use it")
        return session

    @property
    def input_shape(self) -> list[object]:
        return list(self._session.get_inputs()[0].shape)

    @property
    def output_names(self) -> list[str]:
        return [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Array) -> list[Array]:
        session = self._session
        try:
            return list(session.run(None, {session.get_inputs()[0].name: inputs}))
        except Exception as error:
            if gpus.CUDA in session.get_providers():
                raise _gpu_failed(error) from error
            raise

    def __call__(self, one_input: Array) -> Floats:
        """Give one record's vector. In a batch, int8 ranges would depend on its neighbours."""
        vector: Floats = self.run(one_input)[0][0]
        return vector


def _open(network: Path | bytes, providers: list[Any]) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # records run side by side, which scales better
    options.log_severity_level = 4  # errors are raised as well
    # The file may choose neither its format nor these options.
    options.add_session_config_entry("session.load_model_format", "ONNX")
    return onnxruntime.InferenceSession(
        network, options, providers, enable_fallback=False, read_config_from_model=False
    )


def _gpu_failed(cause: object) -> devices.DeviceError:
    told = first_line(cause)
    return devices.DeviceError(
        f"The GPU failed ({told}). If it is full, use fewer --workers; else --device cpu."
    )

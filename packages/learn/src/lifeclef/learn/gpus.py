"""This machine's NVIDIA GPUs, found without torch, and how its processes share them."""

import ctypes
import os
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lifeclef.common.errors import first_line

CUDA = "CUDAExecutionProvider"
# Estimates, not measurements: a process needs about 1 GB for CUDA and a small network, and a GPU
# serves its processes in turns, so that many more would only wait.
_BYTES_A_SEAT, _MOST_SEATS = 2_000_000_000, 8
_OPTIONS = {
    "use_tf32": 0,  # it rounds to three digits, and answers must be those of a CPU
    "cudnn_conv_algo_search": "HEURISTIC",  # else each new shape of input is timed anew
    "arena_extend_strategy": "kSameAsRequested",  # else each process doubles what it holds
}

SEATING = threading.Lock()  # without it, threads that ask at once would each take a seat
_held: list[object] = []  # the locks on seats, which the system frees when a process ends


@dataclass(frozen=True)
class Gpu:
    number: int  # among those that CUDA_VISIBLE_DEVICES shows
    name: str
    memory: int  # in bytes
    slot: str  # its place on the bus, which is the same for all processes

    @property
    def seats(self) -> int:
        """How many processes may use it at once."""
        return min(max(self.memory // _BYTES_A_SEAT, 1), _MOST_SEATS)

    @property
    def provider(self) -> tuple[str, dict[str, object]]:
        """What ONNX Runtime is told."""
        return CUDA, {"device_id": self.number, **_OPTIONS}


@cache
def find_gpus() -> list[Gpu]:
    """Ask the driver, which takes none of a GPU's memory."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return []
    count = ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.pointer(count)):
        return []
    return [_describe(driver, number) for number in range(count.value)]


def _describe(driver: Any, number: int) -> Gpu:
    handle, memory = ctypes.c_int(), ctypes.c_size_t()
    name, slot = ctypes.create_string_buffer(256), ctypes.create_string_buffer(32)
    driver.cuDeviceGet(ctypes.pointer(handle), number)
    driver.cuDeviceGetName(name, len(name), handle)
    driver.cuDeviceTotalMem_v2(ctypes.pointer(memory), handle)
    driver.cuDeviceGetPCIBusId(slot, len(slot), handle)
    return Gpu(number, name.value.decode(), memory.value, slot.value.decode().replace(":", "-"))


@cache
def take_seat(gpus: Sequence[Gpu]) -> Gpu | None:
    """Give this process a GPU for as long as it lives, or None if all have their fill."""
    import filelock

    user = "" if sys.platform == "win32" else os.getuid()  # there, each has a folder already
    folder = Path(tempfile.gettempdir(), f"lifeclef-gpus-{user}")
    folder.mkdir(0o700, exist_ok=True)
    for seat in range(_MOST_SEATS):
        for gpu in (gpu for gpu in gpus if seat < gpu.seats):
            lock = filelock.FileLock(folder / f"{gpu.slot}-{seat}", thread_local=False)
            with suppress(filelock.Timeout):
                lock.acquire(blocking=False)
                _held.append(lock)
                return gpu
    return None


def torch_fault(gpu: Gpu) -> str:
    """Say why torch cannot use a GPU, if so. It also calls one available that is old, or full."""
    import torch

    if not torch.cuda.is_available():
        return "this build of torch cannot use it"
    try:
        torch.ones(1, device=f"cuda:{gpu.number}").item()
    except RuntimeError as error:
        return f"torch cannot use it ({first_line(error)})"
    return ""


@cache
def onnx_has_cuda() -> bool:
    """Say whether ONNX Runtime was built for CUDA, and if so load CUDA's libraries for it."""
    import onnxruntime

    if CUDA not in onnxruntime.get_available_providers():
        return False
    with redirect_stdout(sys.stderr):
        onnxruntime.preload_dlls()
    return True


@cache
def onnx_fault(gpu: Gpu) -> str:
    """Say why ONNX Runtime cannot use a GPU, if so. Left alone, it would take the CPU instead."""
    import onnxruntime
    from onnx import TensorProto, helper

    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, [1])] for name in "xy"]
    graph = helper.make_graph([helper.make_node("Relu", "x", "y")], "probe", ends[0], ends[1])
    probe = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])
    try:
        session = onnxruntime.InferenceSession(
            probe.SerializeToString(), providers=[gpu.provider], enable_fallback=False
        )
        session.run(None, {"x": np.ones(1, np.float32)})  # a GPU that is too old fails only now
    except Exception as error:  # its kinds have no common base
        return first_line(error)
    is_used = CUDA in session.get_providers()
    return "" if is_used else "CUDA or cuDNN is missing, or is another version"

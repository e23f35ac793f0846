"""Where networks run. `train` and `load` make the choice, and the networks made within keep it."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property

from lifeclef.common.errors import LifeclefError, counted, first_line
from lifeclef.learn import gpus
from lifeclef.learn.attempts import CannotWorkError

log = logging.getLogger(__name__)

AUTO, CPU = "auto", "cpu"
_OF_CUDA = re.compile("CUDA|CUDNN|cuDNN")  # torch has no one kind for a GPU's errors


class DeviceError(CannotWorkError):
    """The GPU failed, which is no fault of the file that was being worked on."""


def check_device(name: str) -> str:
    """Give the name back if it is a device's, whether or not this machine has one."""
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", name):
        raise LifeclefError(f"There is no device '{name}': choose auto, cpu, cuda or cuda:N.")
    return name


def gpus_of(device: str) -> list[gpus.Gpu]:
    """List this machine's GPUs that a device stands for. Only `auto` and `cpu` do without any."""
    if check_device(device) == CPU:
        return []
    present, number = gpus.find_gpus(), device.partition(":")[2]
    named = [gpu for gpu in present if not number or gpu.number == int(number)]
    if not named and device != AUTO:
        found = f"has {counted(len(present), 'GPU')}, numbered from 0" if present else "has none"
        raise DeviceError(
            f"The device {device} is an NVIDIA GPU, and this machine {found}. Use --device auto."
        )
    return named


@dataclass
class Choice:
    """A device as the user named it. Each library says once what it makes of it."""

    name: str = AUTO
    is_training: bool = False

    @cached_property
    def for_torch(self) -> str:
        """The device to train on."""
        if not (named := gpus_of(self.name)):
            return CPU
        if why := gpus.torch_fault(named[0]):
            self._do_without(why, "trained", self.name != AUTO)
            return CPU
        log.info("Training on the GPU %s.", named[0].name)
        return f"cuda:{named[0].number}"

    @cached_property
    def for_onnx(self) -> str:
        """The name that networks take to the workers, which may be on other machines."""
        if not (named := gpus_of(self.name)):
            return self.name
        # A usual installation trains on a GPU and cannot predict on it.
        is_needed = self.name != AUTO and not self.is_training
        if not gpus.onnx_has_cuda():
            why = "the package onnxruntime cannot use it: install onnxruntime-gpu in its place"
            self._do_without(why, "run", is_needed)
            return AUTO if self.name == AUTO else CPU
        if why := gpus.onnx_fault(named[0]):
            self._do_without(f"onnxruntime cannot use it ({why})", "run", is_needed)
            return CPU
        log.info("Running networks on %s.", ", ".join(f"the GPU {gpu.name}" for gpu in named))
        return self.name

    @property
    def was_asked(self) -> bool:
        return bool({"for_torch", "for_onnx"} & vars(self).keys())

    def _do_without(self, why: str, done: str, is_needed: bool) -> None:
        if is_needed:
            raise DeviceError(f"There is a GPU, but {why}. Until then, use --device cpu.")
        log.warning("There is a GPU, but %s. Networks are %s on the CPU.", why, done)


_choice: ContextVar[Choice] = ContextVar("device")


def chosen() -> Choice:
    """Give the choice of the `train` or `load` that is under way."""
    return _choice.get(Choice())


@contextmanager
def using(device: str, *, is_training: bool = False) -> Iterator[None]:
    """Choose the device for a block, or fail at once if the machine lacks it."""
    gpus_of(device)
    token = _choice.set(choice := Choice(device, is_training))
    try:
        yield
    except RuntimeError as error:
        if vars(choice).get("for_torch", CPU) == CPU or not _OF_CUDA.search(str(error)):
            raise
        raise DeviceError(
            f"The GPU failed ({first_line(error)}). Free its memory, or use --device cpu."
        ) from error
    finally:
        _choice.reset(token)
    if device not in (AUTO, CPU) and not choice.was_asked:
        log.warning("This method has no network that can use a GPU: it runs on the CPU.")

"""The processes that `torchrun` starts.

The first does all that one process would. The others only wait for it to send them work, so that
they read no data, write nothing, and cannot fall out of step with it.
"""

import atexit
import io
import logging
import os
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import NoReturn, TypeVar

import cloudpickle
import torch
from torch import Tensor, distributed

from lifeclef.common.errors import counted
from lifeclef.learn import devices

Value = TypeVar("Value")

_PATIENCE = timedelta(days=30)  # the first may decode for days; if it dies, the others see that

_is_together = False


def join(device: str) -> None:
    """Join the team. Only the first process returns: the others end when it does."""
    if distributed.is_initialized():  # by an earlier training, or by the user's own script
        return
    _connect(device)
    if is_first():
        atexit.register(_dismiss)
        return
    logging.getLogger("lifeclef").setLevel(logging.ERROR)
    _follow(_own_device(device))


def size() -> int:
    return distributed.get_world_size() if _is_together else 1


def is_first() -> bool:
    return size() == 1 or distributed.get_rank() == 0


def share_of(rows: int) -> slice:
    """Give this process's rows of a batch."""
    rank = distributed.get_rank()
    return slice(rows * rank // size(), rows * (rank + 1) // size())


def send(work: Callable[[], object]) -> None:
    """Have all the others start on a copy of `work`, with its tensors on their own devices."""
    parcel = io.BytesIO()
    torch.save(work, parcel, pickle_module=cloudpickle)
    from_first(parcel.getvalue())


def from_first(value: Value) -> Value:
    """Give every process the first one's value."""
    values = [value]
    distributed.broadcast_object_list(values, device=torch.device("cpu"))
    return values[0]


def sum_gradients(tensors: Iterable[Tensor]) -> None:
    """Replace each gradient by its sum over the team, in one exchange."""
    gradients = [tensor.grad for tensor in tensors if tensor.grad is not None]
    flat = torch.cat([gradient.flatten() for gradient in gradients])
    distributed.all_reduce(flat)
    sums = torch.split(flat, [gradient.numel() for gradient in gradients])
    for gradient, total in zip(gradients, sums, strict=True):
        gradient.copy_(total.view(gradient.shape))


def break_up() -> None:
    """Go on alone after a failure in shared work. The others end when this process does."""
    global _is_together
    _is_together = False


def _connect(device: str) -> None:
    global _is_together
    if device.startswith("cuda:"):
        raise devices.DeviceError("Under torchrun each process takes a GPU: use --device cuda.")
    count, own = len(devices.gpus_of(device)), _own_device(device)
    if on_gpus := own != device:
        if int(os.environ["LOCAL_RANK"]) >= count:
            raise devices.DeviceError(
                f"Each process takes a GPU, and this machine has {counted(count, 'GPU')}: "
                f"use --nproc-per-node {count}, or --device cpu."
            )
        torch.cuda.set_device(own)
    has_nccl = on_gpus and distributed.is_nccl_available()
    distributed.init_process_group("cpu:gloo,cuda:nccl" if has_nccl else "gloo", timeout=_PATIENCE)
    _is_together = True


def _own_device(device: str) -> str:
    """Give each process of a machine a GPU of its own, if it is to have one."""
    is_any = device in (devices.AUTO, "cuda") and torch.cuda.is_available()
    return f"cuda:{os.environ['LOCAL_RANK']}" if is_any else device


def _dismiss() -> None:
    if _is_together:
        from_first(b"")
        distributed.destroy_process_group()


def _follow(device: str) -> NoReturn:
    with devices.using(device, is_training=True):
        place = devices.chosen().for_torch
        while parcel := from_first(b""):
            torch.load(io.BytesIO(parcel), place, weights_only=False)()
    distributed.destroy_process_group()
    raise SystemExit(0)

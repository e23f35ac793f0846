"""From arrays that threads make ahead of time to tensors on the device that trains."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import loky
import numpy as np
import torch
from torch import Tensor, nn

from lifeclef.common.arrays import Array
from lifeclef.learn import devices

Network = TypeVar("Network", bound=nn.Module)
MakeBatch = Callable[[np.random.Generator], Sequence[Array]]  # all chance must come from that

_MOST_THREADS = 8  # each holds a batch, and they take turns for whatever is done in Python


def training_device() -> torch.device:
    return torch.device(devices.chosen().for_torch)


def on_gpu() -> bool:
    return training_device().type == "cuda"


def mixed_precision() -> torch.autocast:
    # Never on a CPU: one without bf16 runs it ten times slower.
    return torch.autocast(training_device().type, enabled=on_gpu())


def placed(network: Network) -> Network:
    """Move a convolutional network to the device, in the layout in which it is fastest."""
    network.to(training_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


def to_device(array: Array) -> Tensor:
    """Batches of pictures get the layout of a `placed` network."""
    layout = torch.channels_last if array.ndim == 4 else torch.preserve_format
    return torch.from_numpy(array).to(training_device(), memory_format=layout)


def batches(make: MakeBatch, seed: int, steps: range) -> Iterator[list[Tensor]]:
    """Yield each step's batch, which depends on nothing but the seed and the step."""
    # A GPU leaves all the cores free to feed it.
    threads = min(_MOST_THREADS, loky.cpu_count() if on_gpu() else torch.get_num_threads())
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[Sequence[Array]]] = deque()
        for step in steps:
            for later in range(step + len(ahead), min(step + threads + 1, steps.stop)):
                ahead.append(pool.submit(make, np.random.default_rng([seed, later])))
            yield [to_device(array) for array in ahead.popleft().result()]

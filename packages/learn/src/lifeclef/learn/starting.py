"""What every task's `train` does before its work."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

from lifeclef.common.errors import LifeclefError
from lifeclef.common.outputs import require_free_folder
from lifeclef.common.tables import PathLike
from lifeclef.learn import devices

log = logging.getLogger(__name__)


@contextmanager
def training_run(out: PathLike | None, overwrite: bool, seed: int, device: str) -> Iterator[None]:
    """Fail now for what would fail at the end. Under torchrun only the first process gets in."""
    if "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ["WORLD_SIZE"]) > 1:
        from lifeclef.learn.networks import team  # imports torch

        team.join(device)
        log.info("The other processes help only to fine-tune a pretrained network.")
    if seed < 0:
        raise LifeclefError("seed must be at least 0.")
    require_free_folder(out, overwrite)
    with devices.using(device, is_training=True):
        yield

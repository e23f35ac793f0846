"""What happens inside a worker, on any machine. It imports little, so that workers start quickly.

A job that gives no sign of life for too long is taken to hang, and its worker ends itself.
"""

import faulthandler
import logging
import pickle
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lifeclef.common.errors import LifeclefError

# The workers already fill the cores.
_ONE_THREAD = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
# By default glibc hands arrays of a megabyte back, and then pays for every page again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**24), "MALLOC_TRIM_THRESHOLD_": str(2**26)}
ENVIRONMENT = dict.fromkeys(_ONE_THREAD, "1") | _KEEP_MEMORY
_STDERR = 2

_work: Callable[[Any], Any]
_patience = 0.0  # seconds; 0 while no job runs
_wound = 0.0  # when the watchdog last was


@dataclass(frozen=True)
class Failure:
    """Why a file gave no result."""

    reason: str
    ended_worker: bool = False  # by a crash or a hang


class CannotWorkError(LifeclefError):
    """A fault that is not the file's. It ends the run, where another would skip every file."""


def start(work: bytes) -> None:
    """Take the pickled function that this worker is to call."""
    global _work
    warnings.simplefilter("ignore")  # libraries would not name the file
    logging.disable()
    _work = pickle.loads(work)


def attempt(item: object, patience: float) -> Any:
    """Give the work's result for an item, or a Failure."""
    global _patience, _wound
    _patience, _wound = patience, -patience
    alive()
    try:
        return _work(item)
    except CannotWorkError:
        raise
    except LifeclefError as error:
        return Failure(str(error))
    except OSError as error:
        return Failure((error.strerror or str(error)).lower())
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")
    finally:
        _patience = 0.0
        faulthandler.cancel_dump_traceback_later()


def alive() -> None:
    """Say that the job is getting on. Whatever loops over a long file calls this."""
    global _wound
    if _patience and (now := time.monotonic()) - _wound > _patience / 10:
        _wound = now
        # Its thread needs no GIL, which a hung decoder may hold.
        faulthandler.dump_traceback_later(_patience * 1.1, file=_STDERR, exit=True)

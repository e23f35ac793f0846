"""Running a command: how its messages and errors reach the terminal."""

import atexit
import gc
import logging
import signal
import sys
from collections.abc import Sequence

from lifeclef.app.command_tree import command_tree
from lifeclef.app.endings import FAILED, INTERRUPTED, WRONG_USAGE
from lifeclef.common.errors import LifeclefError, OptionError

app = command_tree()


class _Messages(logging.Handler):
    """Looks standard error up each time, because a progress bar stands in for it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


def _spare_the_last_collection() -> None:
    """Save the 0.1 s that collecting garbage takes at exit.

    Not after a training: it imports Triton, which would list at length what was left.
    """
    if "triton" not in sys.modules:
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with its status."""
    atexit.register(_spare_the_last_collection)
    log = logging.getLogger("lifeclef")
    log.handlers = [_Messages()]
    log.setLevel(logging.INFO)
    for name in ("SIGTERM", "SIGHUP"):  # clean up as after Ctrl-C, unless nohup says not to
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    try:
        app(arguments, prog_name="lifeclef")
    except (LifeclefError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(WRONG_USAGE if isinstance(error, OptionError) else FAILED)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)

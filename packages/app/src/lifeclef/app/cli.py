"""The table of commands, and how errors and messages reach the terminal."""

import atexit
import gc
import logging
import signal
import sys
from collections.abc import Sequence

import typer

from lifeclef.app import (
    geo_commands,
    report_commands,
    review_commands,
    run_commands,
    split_commands,
)
from lifeclef.app.cache_command import cache
from lifeclef.app.demo import demo
from lifeclef.app.task_commands import TASKS, task_commands
from lifeclef.common.errors import LifeclefError

app = typer.Typer(
    help="Species identifiers from your own field data, scored by the LifeCLEF protocols.",
    epilog="Example: lifeclef demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for task in TASKS.values():
    app.add_typer(task_commands(task), name=task.name)
app.add_typer(geo_commands.commands, name="geo")
for command, example in (
    (demo, "demo --out my-demo"),
    (split_commands.split, "split recordings/ --out sets"),
    (split_commands.audit, "audit sets/train.csv sets/test.csv"),
    (run_commands.evaluate, "evaluate predictions.csv sets/test.csv --by species"),
    (run_commands.compare, "compare a.csv b.csv --truth sets/test.csv"),
    (run_commands.fuse, "fuse a.csv b.csv --out fused.csv"),
    (review_commands.review, "review detections.csv"),
    (report_commands.report, "report detections.csv --deployments sites.csv --out report.html"),
    (report_commands.export, "export detections.csv --format darwin-core --out gbif.zip"),
    (run_commands.validate, "validate run.txt --protocol birdclef2014"),
    (run_commands.protocols, "protocols"),
    (cache, "cache --clear"),
):
    app.command(epilog=f"Example: lifeclef {example}")(command)


class _Messages(logging.Handler):
    """Looks standard error up each time, because a progress bar stands in for it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with its status."""
    atexit.register(gc.freeze)  # else the exit spends 0.1 s on collecting the libraries' objects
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
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)

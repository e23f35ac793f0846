"""How every command that writes something ends."""

import logging
from collections.abc import Sized
from pathlib import Path

import typer

from lifeclef.common.errors import counted

log = logging.getLogger(__name__)

FAILED, WRONG_USAGE, SOME_SKIPPED, INTERRUPTED = 1, 2, 3, 130  # exit statuses


def finish(
    written: object, skipped: Sized = (), listed_in: Path | None = None, noun: str = "file"
) -> None:
    """Say what was written, and exit with a status of its own if some input was left out."""
    log.info("Wrote %s.", written)
    if skipped:
        log.warning("Skipped %s: see %s.", counted(len(skipped), noun), listed_in or "above")
        raise typer.Exit(SOME_SKIPPED)

"""The files that a command had to leave out."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lifeclef.common.csv_writing import write_csv
from lifeclef.common.errors import LifeclefError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Skipped:
    query: str
    reason: str


def skip(query: str, reason: str) -> Skipped:
    """Name a file as it is left out."""
    log.warning("Skipped %s: %s.", query, reason)
    return Skipped(query, reason)


def none_usable(skipped: Sequence[Skipped]) -> LifeclefError:
    return LifeclefError(
        f"No file can be used; the first, {skipped[0].query}: {skipped[0].reason}."
    )


def write_skipped(skipped: Sequence[Skipped], path: Path) -> None:
    """List the files, if there are any."""
    if skipped:
        write_csv(pd.DataFrame(map(vars, skipped)), path, overwrite=True)

"""The files that a command had to leave out."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lifeclef.common.csv_writing import write_csv
from lifeclef.common.errors import LifeclefError
from lifeclef.common.tables import PathLike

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


def joined(tables: Iterable[pd.DataFrame], skipped: Iterable[list[Skipped]]) -> pd.DataFrame:
    """Join a run's parts, with the reasons for what it lacks in `attrs["skipped"]`."""
    whole = pd.concat(tables, ignore_index=True)
    whole.attrs["skipped"] = {one.query: one.reason for some in skipped for one in some}
    return whole


def skipped_list(out: PathLike) -> Path:
    """Give the file that lists what the table in `out` lacks."""
    return Path(out).parent / f"{Path(out).stem}.skipped.csv"


def write_skipped(skipped: Sequence[Skipped], path: Path) -> None:
    """List the files, if there are any."""
    if skipped:
        write_csv(pd.DataFrame(map(vars, skipped)), path, overwrite=True)

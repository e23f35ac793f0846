"""Writing surveys: the detections table, and the tables that go beside it."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from lifeclef.common.annotations import files_table
from lifeclef.common.csv_writing import append_csv
from lifeclef.common.errors import LifeclefError
from lifeclef.common.media import PICTURES, VIDEOS
from lifeclef.common.outputs import refuse_existing, staged_text
from lifeclef.common.tables import PathLike
from lifeclef.fish.surveys import Survey
from lifeclef.learn.model import skipped_list
from lifeclef.learn.skipped import Skipped, write_skipped


def counts_table(out: PathLike) -> Path:
    """Name the counts that lie beside a table of detections.

    >>> counts_table("reef.csv").name
    'reef.counts.csv'
    """
    return Path(out).with_suffix(".counts.csv")


def tracks_table(out: PathLike) -> Path:
    return Path(out).with_suffix(".tracks.csv")


def write_surveys(
    surveys: Iterable[Survey], out: PathLike, *, overwrite: bool = False
) -> tuple[pd.DataFrame, list[Skipped]]:
    """Stream surveys into `out` and its three companions. Gives the counts, and what was lost."""
    if Path(out).suffix.lower() in {*VIDEOS, *PICTURES, ".xml", ".json"}:
        raise LifeclefError(f"{out} will be a CSV table: give it a name that ends in .csv.")
    paths = Path(out), tracks_table(out), counts_table(out), files_table(out)
    counts, skipped = [], []
    refuse_existing(skipped_list(out), overwrite)
    with ExitStack() as stack:
        files = [stack.enter_context(staged_text(path, overwrite)) for path in paths]
        for one in surveys:
            for table, file in zip(
                (one.boxes, one.tracks, one.counts, one.files), files, strict=True
            ):
                append_csv(table, file)
            counts.append(one.counts)
            skipped += one.skipped
    skipped_list(out).unlink(missing_ok=True)
    write_skipped(skipped, skipped_list(out))
    return pd.concat(counts, ignore_index=True), skipped

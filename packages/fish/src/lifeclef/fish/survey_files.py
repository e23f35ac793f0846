"""Writing surveys: the detections table, and the tables that go beside it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, cast

import pandas as pd

from lifeclef.common.annotations import files_table
from lifeclef.common.errors import LifeclefError
from lifeclef.common.media import PICTURES, VIDEOS
from lifeclef.common.tables import PathLike
from lifeclef.fish.frame_arrays import video_files
from lifeclef.fish.surveys import SurveyOptions, survey
from lifeclef.learn.in_memory import Media
from lifeclef.learn.unfinished import Written, writing

if TYPE_CHECKING:
    from lifeclef.fish.model import FishModel

MOTION = "motion"  # stands for a model where there is none
_FIRST_SEEN = 100  # rows


@dataclass(frozen=True, kw_only=True)
class Counted(Written):
    first_seen: pd.DataFrame  # the first hundred or so of the counts in which there is a fish


def counts_table(out: PathLike) -> Path:
    """Name the counts that lie beside a table of detections.

    >>> counts_table("reef.csv").name
    'reef.counts.csv'
    """
    return Path(out).with_suffix(".counts.csv")


def tracks_table(out: PathLike) -> Path:
    return Path(out).with_suffix(".tracks.csv")


def write_detections(
    videos: Media,
    out: PathLike,
    model: "FishModel | None" = None,
    *,
    overwrite: bool = False,
    **options: Unpack[SurveyOptions],
) -> Counted:
    """Write the boxes and their three companions. Without a `model`, whatever moves is tracked."""
    if Path(out).suffix.lower() in {*VIDEOS, *PICTURES, ".xml", ".json"}:
        raise LifeclefError(f"{out} will be a CSV table: give it a name that ends in .csv.")
    beside, seen = [tracks_table(out), counts_table(out), files_table(out)], None
    source, lists = model.source if model else MOTION, [options.get("taxonomy")]
    with (
        video_files(videos, options.get("workers")) as files,
        writing(out, source, files, overwrite=overwrite, companions=beside, also_read=lists) as run,
    ):
        for one in survey(files, model, run.journal, **options):
            run.append(one.boxes)
            for rows, table in zip((one.tracks, one.counts, one.files), beside, strict=True):
                run.append(rows, table)
            run.skipped += one.skipped
            if seen is None or len(seen) < _FIRST_SEEN:
                seen = pd.concat([seen, one.counts[one.counts["max_n"] > 0]], ignore_index=True)
    return Counted(run.skipped, first_seen=cast("pd.DataFrame", seen))

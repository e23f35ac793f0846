"""Finding the annotated videos in training DATA, and which of them show one recording."""

import logging
import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common.annotations import files_table
from lifeclef.common.arrays import Ints
from lifeclef.common.boxes.reading import VIDEO, has_boxes, read_annotated_video
from lifeclef.common.errors import LifeclefError
from lifeclef.common.media import PICTURES, VIDEOS, composed, list_files, split_suffix
from lifeclef.common.observations import find_links, join_links
from lifeclef.common.records import read_records
from lifeclef.common.tables import Data, Source, as_sources, describe
from lifeclef.fish.chapters import take_and_chapter
from lifeclef.fish.frames import Deployment, NoFramesError, Reading
from lifeclef.fish.videos import as_video, renumbered
from lifeclef.learn.skipped import Skipped, skip

log = logging.getLogger(__name__)

_FISH4KNOWLEDGE = re.compile(r"[0-9a-f]{32}#\d{12}")  # clips that share this are one recording
_SMALL_FISH = 10  # pixels across: a tenth of the fish may be smaller than this in the analysis
_LEAST_PIXELS, _MOST_PIXELS = 128 * 96, 960 * 540


@dataclass(frozen=True)
class Annotated:
    deployment: Deployment  # of one video
    area: int  # of a frame, in pixels
    boxes: pd.DataFrame
    listed: list[int]  # the frames that were looked at

    @property
    def path(self) -> Path:
        return self.deployment.chapters[0].path


def find_annotated(data: Data) -> tuple[list[Annotated], list[Source], list[Skipped]]:
    """Give the annotated videos, the rest of DATA, and the videos that cannot be used."""
    videos: dict[Path, Annotated] = {}
    others, skipped = [], []
    for source in map(_annotations_of, as_sources(data)):
        if not has_boxes(source):
            _refuse_bare_videos(source)
            others.append(source)
            continue
        found = read_annotated_video(source)
        if found.is_scored and (found.rows["score"] < 1).any():
            log.warning(
                "%s has a model's scores, and its boxes are taken as true.", describe(source)
            )
        on_disk = {
            n: as_video(n, path) for n, path in found.files[["video", "path"]].to_numpy() if path
        }
        found = renumbered(found, on_disk.values())
        rows = found.rows[(found.rows["width"] > 0) & (found.rows["height"] > 0)]
        boxes, listed = (
            rows.groupby("video").indices,
            found.listed.groupby("video")["frame"].unique(),
        )
        for name in found.names:
            if name not in on_disk:
                skipped.append(skip(name, "its video is not beside its annotations"))
                continue
            deployment = Deployment(name, (on_disk[name],))
            try:
                area = math.prod(next(iter(Reading(deployment))).size)
            except NoFramesError as error:
                skipped.append(skip(name, error.reason))
                continue
            own, frames = rows.iloc[boxes.get(name, [])], sorted(map(int, listed.get(name, [])))
            videos.setdefault(on_disk[name].path, Annotated(deployment, area, own, frames))
    return [video for video in videos.values() if video.listed], others, skipped


def _annotations_of(source: Source) -> Source:
    """A video stands for the annotations under its stem."""
    if isinstance(source, pd.DataFrame) or Path(source).suffix.lower() not in VIDEOS:
        return source
    if not (video := Path(source)).is_file():
        return source
    stem = composed(video.stem)
    beside = [path for path in sorted(video.parent.iterdir()) if composed(path.stem) == stem]
    theirs = (
        p for p in beside if p.suffix.lower() in VIDEO.suffixes and not files_table(p).exists()
    )
    if annotations := next(filter(has_boxes, theirs), None):
        return annotations
    raise _lacks_annotations(source)


def _refuse_bare_videos(source: Source) -> None:
    if isinstance(source, pd.DataFrame) or not Path(source).is_dir():
        return
    suffixes = {split_suffix(name)[1] for name in list_files(Path(source))}
    if suffixes & VIDEOS and not suffixes & PICTURES:
        raise _lacks_annotations(source)


def _lacks_annotations(source: object) -> LifeclefError:
    return LifeclefError(
        f"{source} has video but no annotations. Put FishCLEF XML, VIAME CSV or COCO JSON "
        "beside each video, under the same stem. What detect wrote does not count."
    )


def recordings(videos: list[Annotated]) -> Ints:
    """Number the recordings: copies, chapters and clips of one are never held out apart."""
    known = [_FISH4KNOWLEDGE.search(video.path.name) for video in videos]
    takes = [
        match[0] if match else take_and_chapter(video.path)[0]
        for match, video in zip(known, videos, strict=True)
    ]
    paths = [str(video.path) for video in videos]
    links = find_links(read_records(pd.DataFrame({"path": paths, "observation": takes})))
    return join_links(links.values())


def analysis_pixels(videos: list[Annotated]) -> int:
    """Give the fewest pixels in a frame that still show the small fish."""
    shares = np.concatenate([v.boxes["width"] * v.boxes["height"] / v.area for v in videos])
    return int(np.clip(_SMALL_FISH**2 / np.quantile(shares, 0.1), _LEAST_PIXELS, _MOST_PIXELS))

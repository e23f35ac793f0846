"""VIDEOS as deployments: files, folders of frames, and the chapters that a camera cuts."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pandas as pd

from lifeclef.common.annotations import Annotations
from lifeclef.common.boxes.viame import in_decoded_frames
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.media import PICTURES, VIDEOS, list_files, list_frames, split_suffix
from lifeclef.common.records import read_records
from lifeclef.common.tables import Data, Source, as_sources
from lifeclef.fish.decoding import read_header
from lifeclef.fish.frames import Deployment, Video
from lifeclef.learn.skipped import Skipped

log = logging.getLogger(__name__)

# GoPro: GX010042, GX020042... or, on older cameras, GOPR0042, GP010042...
_CHAPTER = re.compile(r"G(?:OPR|[HXP](?P<chapter>\d\d))(?P<take>\d{4})", re.IGNORECASE)
_TABLES = frozenset({".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".parquet"})


@dataclass(frozen=True)
class Footage:
    deployments: list[Deployment]
    records: pd.DataFrame  # of each deployment's first video: its place and date, if stated


def find_footage(videos: Data) -> Footage:
    """Read files, folders and tables. A table's `deployment` column joins videos, in its order."""
    records = pd.concat(map(_records, as_sources(videos)), ignore_index=True)
    records = records.drop_duplicates("path", ignore_index=True)
    if len(repeated := records.loc[records["query"].duplicated(), "query"]):
        raise LifeclefError(f"Two videos are both called {repeated.iloc[0]}: rename one.")
    stated = records.get("deployment", pd.Series("", records.index)).fillna("")
    members: defaultdict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for row, (path, deployment) in enumerate(zip(records["path"], stated, strict=True)):
        take, chapter = ("", 0) if deployment else take_and_chapter(Path(path))
        members[deployment, take].append((chapter, row))
    deployments, firsts = [], []
    for (name, _), rows in members.items():
        own = records.iloc[[row for _, row in sorted(rows)]]
        chapters = tuple(map(as_video, own["query"], own["path"]))
        deployments.append(Deployment(name or chapters[0].name, chapters))
        firsts.append(own.index[0])
    return Footage(deployments, records.loc[firsts].reset_index(drop=True))


def find_video(video: Source) -> Deployment:
    """Read what must be one file, or one folder of frames."""
    first, *others = [one for each in find_footage(video).deployments for one in each.chapters]
    if others:
        names = list_some([one.name for one in (first, *others)], 3)
        raise LifeclefError(f"{video} holds several videos ({names}): give one of them.")
    return Deployment(first.name, (first,))


def report_damage(deployment: Deployment, problems: Mapping[int, str]) -> list[Skipped]:
    """Name the chapters of which some or all was lost."""
    damaged = [Skipped(deployment.chapters[chapter].name, why) for chapter, why in problems.items()]
    for video in damaged:
        log.warning("%s: %s.", video.query, video.reason)
    return damaged


def renumbered(annotations: Annotations, videos: Iterable[Video]) -> Annotations:
    """Count the frames as they are decoded, where DIVE counted them at a rate of its own."""
    if "annotated_fps" not in annotations.files:
        return annotations
    rates = {video.name: read_header(video.path)[1] for video in videos if video.path.is_file()}
    files = annotations.files.assign(fps=annotations.files["video"].map(rates))
    rows, listed = (in_decoded_frames(t, files) for t in (annotations.rows, annotations.listed))
    return Annotations(rows, files, listed)


def _records(source: Source) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame) or Path(source).suffix.lower() in _TABLES:
        records = read_records(source)
        return records.rename(
            columns=lambda name: re.sub("(?i)^deployment.?(id)?$", "deployment", name)
        )
    path = Path(source).absolute()
    if not path.exists():
        raise LifeclefError(f"{source} does not exist.")
    found = _below(path) if path.is_dir() else {path.name: path}
    if not found:
        endings = ", ".join(sorted(VIDEOS))
        raise LifeclefError(f"{source} holds no frames, and no file ending in {endings}.")
    return read_records(pd.DataFrame({"path": map(str, found.values()), "query": list(found)}))


def _below(folder: Path) -> dict[str, Path]:
    """Pictures count as frames only where there is no video: else they are a camera's photos."""
    names = list(list_files(folder))
    videos = [name for name in names if split_suffix(name)[1] in VIDEOS]
    pictures = [name for name in names if split_suffix(name)[1] in PICTURES]
    if videos:
        if pictures:
            log.info(
                "%s: left out %s beside the videos.", folder, counted(len(pictures), "picture")
            )
        return {name: folder / name for name in videos}
    folders = dict.fromkeys(str(PurePosixPath(name).parent) for name in pictures)
    return {folder.resolve().name if name == "." else name: folder / name for name in folders}


def take_and_chapter(path: Path) -> tuple[str, int]:
    if match := _CHAPTER.fullmatch(path.stem):
        return str(path.with_name(match["take"])), int(match["chapter"] or 0)
    return str(path), 0


def as_video(name: str, written: str) -> Video:
    path = Path(written)
    return Video(name, path, tuple(list_frames(path)) if path.is_dir() else ())

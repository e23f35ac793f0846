"""VIDEOS as deployments: files, folders of frames, and the chapters that a camera cuts."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from posixpath import dirname

import pandas as pd

from lifeclef.common.annotations import Annotations
from lifeclef.common.boxes.viame import in_decoded_frames
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.media import PICTURES, VIDEOS, list_files, list_frames, split_suffix
from lifeclef.common.names import fold
from lifeclef.common.records import read_records
from lifeclef.common.tables import Data, Source, as_sources
from lifeclef.common.workbooks import WORKBOOK_SUFFIXES
from lifeclef.fish.chapters import of_no_length, take_and_chapter, unbroken
from lifeclef.fish.decoding import read_header
from lifeclef.fish.frames import Deployment, Video
from lifeclef.learn.skipped import Skipped

log = logging.getLogger(__name__)

_TABLES = frozenset({".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES})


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
    stated = records.get("deployment", pd.Series("", records.index)).fillna("").tolist()
    found = list(map(as_video, records["query"].tolist(), records["path"].tolist()))
    members: defaultdict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for row, (video, name) in enumerate(zip(found, stated, strict=True)):
        key = name and fold(name)
        take, chapter = ("", len(members[key, ""])) if name else take_and_chapter(video.path)
        members[key, take].append((chapter, row))
    followed = (sorted(numbered)[:-1] for numbered in members.values() if len(numbered) > 1)
    unknown = of_no_length([found[row] for numbered in followed for _, row in numbered])
    deployments, firsts = [], []
    for numbered in members.values():
        chapters, rows = zip(*sorted(numbered), strict=True)
        own = tuple(found[row] for row in rows)
        for part in unbroken(own, chapters, unknown):
            name, first = stated[rows[0]], own[part.start].name
            name = f"{name} from {first}" if name and part.start else name or first
            deployments.append(Deployment(name, own[part]))
            firsts.append(rows[part.start])
    return Footage(deployments, records.take(firsts).reset_index(drop=True))


def find_video(video: Data) -> Deployment:
    """Read what must be one file, or one folder of frames."""
    first, *others = [one for each in find_footage(video).deployments for one in each.chapters]
    if others:
        names = list_some([one.name for one in (first, *others)], 3)
        raise LifeclefError(f"There are several videos ({names}): give one of them.")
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
    found = _below(path) if path.is_dir() else {path.name: str(path)}
    if not found:
        endings = ", ".join(sorted(VIDEOS))
        raise LifeclefError(f"{source} holds no frames, and no file ending in {endings}.")
    return read_records(pd.DataFrame({"path": list(found.values()), "query": list(found)}))


def _below(folder: Path) -> dict[str, str]:
    """Pictures in a folder with a video are a camera's photos. Any others are frames."""
    videos, homes = [], Counter[str]()
    for name in list_files(folder):
        if (suffix := split_suffix(name)[1]) in VIDEOS:
            videos.append(name)
        elif suffix in PICTURES:
            homes[dirname(name)] += 1
    if homes and (photos := sum(homes.pop(dirname(name), 0) for name in videos)):
        log.info("%s: left out %s beside the videos.", folder, counted(photos, "picture"))
    top, own_name = str(folder), folder.resolve().name
    return {
        name or own_name: f"{top}/{name}" if name else top for name in sorted([*videos, *homes])
    }


def as_video(name: str, written: str) -> Video:
    path = Path(written)
    return Video(name, path, tuple(list_frames(path)) if path.is_dir() else ())

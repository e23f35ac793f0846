"""Which of a camera's files follow each other without a break."""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from lifeclef.fish.decoding import read_header
from lifeclef.fish.frames import Video
from lifeclef.learn.workers import Failure, map_files

log = logging.getLogger(__name__)

# GoPro: GX010042, GX020042... or, on older cameras, GOPR0042, GP010042...
_CHAPTER = re.compile(r"G(?:OPR|(?P<kind>[HXP])(?P<chapter>\d\d))(?P<take>\d{4})", re.IGNORECASE)


def take_and_chapter(path: Path) -> tuple[str, int]:
    """Give a key that a recording's chapters share, and this one's place among them from 0.

    >>> take_and_chapter(Path("GX020042.MP4")), take_and_chapter(Path("GP010042.MP4"))
    (('X0042', 1), ('P0042', 1))
    """
    if not (match := _CHAPTER.fullmatch(path.stem)):
        return str(path), 0
    kind, chapter = (match["kind"] or "P").upper(), int(match["chapter"] or 0)
    return str(path.with_name(kind + match["take"])), chapter - (kind != "P")


def of_no_length(videos: Sequence[Video]) -> set[Path]:
    """Find the files that state no length. Workers ask them, as one may hang its decoder."""
    paths = [video.path for video in videos if not video.pictures]
    headers = zip(map_files(read_header, map(str, paths)), paths, strict=True)
    return {path for header, path in headers if isinstance(header, Failure) or not header[0]}


def unbroken(
    videos: Sequence[Video], chapters: Sequence[int], unknown: Collection[Path]
) -> Iterator[slice]:
    """Cut after a chapter that is missing or has no length, since later times are unknown."""
    start = 0
    for row, video in enumerate(videos):
        before = videos[row - 1]
        follows = chapters[row] == (chapters[row - 1] + 1 if row else 0)
        if follows and (not row or before.path not in unknown):
            continue
        log.warning(
            "The chapter before %s is missing or cannot be read, so a new deployment begins there.",
            video.name,
        )
        if row:
            yield slice(start, row)
            start = row
    yield slice(start, len(videos))

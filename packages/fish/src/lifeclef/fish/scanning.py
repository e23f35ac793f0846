"""What a worker does with one deployment: find, track, and score each track's best crops."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from PIL import Image

from lifeclef.common.arrays import Array, Floats
from lifeclef.fish.album import Album
from lifeclef.fish.background import View, views
from lifeclef.fish.crops import CropExtractor, cut
from lifeclef.fish.finders import Finder
from lifeclef.fish.frames import Reading, Size, at_most
from lifeclef.fish.tracking import Track, Tracker
from lifeclef.learn.method import Scored, Scorer
from lifeclef.learn.progress import track as show_progress

_CROP_DETAIL = 36  # times the pixels of the analysis: more would show the namer nothing new


@dataclass(frozen=True)
class Namer:
    extractor: CropExtractor
    scorer: Scorer

    def score(self, crops: Iterable[Array]) -> Scored:
        return self.scorer.score([self.extractor.describe(Image.fromarray(c)) for c in crops])


@dataclass(frozen=True)
class FoundTrack:
    steps: Array  # which of the analysed frames
    boxes: Floats  # x, y, width and height as shares of the frame's sides, and a score
    scored: Scored | None  # of its best crops


@dataclass
class Scan:
    """What was found in one deployment. The three arrays describe each analysed frame."""

    chapters: "array[int]" = field(default_factory=lambda: array("l"))
    numbers: "array[int]" = field(default_factory=lambda: array("l"))
    times: "array[float]" = field(default_factory=lambda: array("d"))
    sizes: dict[int, Size] = field(default_factory=dict)  # of each chapter's frames
    tracks: list[FoundTrack] = field(default_factory=list)
    problems: dict[int, str] = field(default_factory=dict)

    @property
    def interval(self) -> float:
        """The mean seconds between the analysed frames so far."""
        return (self.times[-1] - self.times[0]) / max(1, len(self.times) - 1) or 1.0


@dataclass(frozen=True)
class Scanner:
    finder: Finder
    namer: Namer | None
    threshold: float
    zoom: float = 1.0

    def __call__(self, reading: Reading) -> Scan:
        scan, tracker = Scan(problems=reading.problems), Tracker()
        albums: defaultdict[Track, Album] = defaultdict(Album)

        def finish(tracks: list[Track]) -> None:
            for track in tracks:
                album = albums.pop(track, None)
                if album and (found := self._finished(track, album, view, scan.interval)):
                    scan.tracks.append(found)

        found = self.finder.find(views(reading, lambda size: self.finder.size_for(size, self.zoom)))
        if reading.shows_progress:
            found = show_progress(found, reading.expected_frames(), "Watching")
        for step, (view, boxes) in enumerate(found):
            frame, detail = view.frame, None
            scan.chapters.append(frame.chapter)
            scan.numbers.append(frame.number)
            scan.times.append(frame.time)
            scan.sizes.setdefault(frame.chapter, frame.size)
            finish(tracker.retire(step, frame.time))
            for track, box in zip(tracker.link(step, frame.time, boxes), boxes, strict=True):
                if box[4] >= self.threshold and albums[track].wants(box[4], step):
                    detail = self._detail(view) if detail is None else detail
                    albums[track].add(box[4], step, cut(detail, _as_shares(box, view)))
        finish(tracker.tracks)
        scan.tracks.sort(key=lambda track: (track.steps[0], *track.boxes[0]))
        return scan

    def _detail(self, view: View) -> Array:
        if self.namer is None:
            return view.pixels
        return view.frame.pixels(crop_size(view.frame.size, math.prod(view.pixels.shape[:2])))

    def _finished(
        self, track: Track, album: Album, view: View, interval: float
    ) -> FoundTrack | None:
        steps, boxes = track.mended(interval)
        is_kept = boxes[:, 4] >= self.threshold
        if not is_kept.any():
            return None
        scored = self.namer.score(album.best(is_kept.sum())) if self.namer else None
        return FoundTrack(steps[is_kept], _as_shares(boxes[is_kept], view), scored)


def crop_size(frame: Size, analysed_pixels: int) -> Size:
    """Give the size of the picture that crops are cut from."""
    return at_most(frame, _CROP_DETAIL * analysed_pixels)


def _as_shares(boxes: Floats, view: View) -> Floats:
    height, width = view.pixels.shape[:2]
    shares: Floats = boxes / (width, height, width, height, 1)
    return shares

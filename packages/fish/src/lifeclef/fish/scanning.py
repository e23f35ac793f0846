"""What a worker does with one deployment: find, track, and score each track's best crops.

A scan is arrays by name, so that it can be cached and saved as a run goes:

- `chapters`, `numbers` and `times` describe each analysed frame;
- `sizes` has the width and height of each chapter, and `problems` their damage, as JSON;
- each track has a length in `lengths`, and so many `steps` (analysed frames) and `boxes` (x, y,
  width and height as shares of the frame's sides, and a score);
- each has a count in `crops`, and so many rows of `crop/FEATURE`, or of `scores` and `embeddings`.
"""

import json
import math
from array import array
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from PIL import Image

from lifeclef.common.arrays import Array, Floats
from lifeclef.fish.album import Album
from lifeclef.fish.background import View, views
from lifeclef.fish.crops import CropExtractor, cut
from lifeclef.fish.finders import Finder
from lifeclef.fish.frames import Reading, Size, at_most
from lifeclef.fish.tracking import Track, Tracker
from lifeclef.learn.attempts import alive
from lifeclef.learn.embeddings import remembered
from lifeclef.learn.method import Features, Scorer
from lifeclef.learn.progress import track as show_progress

Scan = Features

_CROP_DETAIL = 36  # times the pixels of the analysis: more would show the namer nothing new
_CROP = "crop/"


@dataclass(frozen=True)
class _FoundTrack:
    steps: Array
    boxes: Floats
    crops: list[Features]


@dataclass(frozen=True)
class Scanner:
    """Does all that no head has a say in."""

    finder: Finder
    extractor: CropExtractor | None
    threshold: float
    zoom: float = 1.0

    def __call__(self, reading: Reading) -> Scan:
        chapters, numbers, times = array("l"), array("l"), array("d")
        sizes = np.zeros((len(reading.deployment.chapters), 2), int)
        tracker = Tracker()
        finished: list[_FoundTrack] = []
        albums: defaultdict[Track, Album] = defaultdict(Album)

        def finish(tracks: list[Track]) -> None:
            interval = (times[-1] - times[0]) / max(1, len(times) - 1) or 1.0
            for track in tracks:
                album = albums.pop(track, None)
                if album and (found := self._finished(track, album, view, interval)):
                    finished.append(found)

        found = self.finder.find(views(reading, lambda size: self.finder.size_for(size, self.zoom)))
        if reading.shows_progress:
            found = show_progress(found, reading.expected_frames(), "Watching")
        for step, (view, boxes) in enumerate(found):
            frame, detail = view.frame, None
            chapters.append(frame.chapter)
            numbers.append(frame.number)
            times.append(frame.time)
            if not sizes[frame.chapter, 0]:
                sizes[frame.chapter] = frame.size
            finish(tracker.retire(step, frame.time))
            for track, box in zip(tracker.link(step, frame.time, boxes), boxes, strict=True):
                if box[4] >= self.threshold and albums[track].wants(box[4], step):
                    detail = self._detail(view) if detail is None else detail
                    albums[track].add(box[4], step, cut(detail, _as_shares(box, view)))
        finish(tracker.tracks)
        return _as_arrays(finished) | {
            "chapters": np.array(chapters),
            "numbers": np.array(numbers),
            "times": np.array(times),
            "sizes": sizes,
            "problems": np.frombuffer(json.dumps(reading.problems).encode(), np.uint8),
        }

    def _detail(self, view: View) -> Array:
        if self.extractor is None:
            return view.pixels
        return view.frame.pixels(crop_size(view.frame.size, math.prod(view.pixels.shape[:2])))

    def _finished(
        self, track: Track, album: Album, view: View, interval: float
    ) -> _FoundTrack | None:
        alive()
        steps, boxes = track.mended(interval)
        is_kept = boxes[:, 4] >= self.threshold
        if not is_kept.any():
            return None
        best = map(Image.fromarray, album.best(is_kept.sum()))
        crops = list(map(self.extractor.describe, best)) if self.extractor else []
        return _FoundTrack(steps[is_kept], _as_shares(boxes[is_kept], view), crops)


@dataclass(frozen=True)
class Namer:
    """Scores the crops of a scan, which comes from the cache if only the head is new."""

    scanner: Scanner
    scorer: Scorer | None

    def __call__(self, reading: Reading) -> Scan:
        (scan,) = remembered(
            (self.scanner, reading.excerpt),
            reading.deployment.files(),
            lambda: [self.scanner(reading)],
            is_sound=lambda: not reading.problems,  # the fault may lie with the disk, and pass
        )
        crops = {n.removeprefix(_CROP): a for n, a in scan.items() if n.startswith(_CROP)}
        named = {name: values for name, values in scan.items() if not name.startswith(_CROP)}
        if self.scorer and crops:
            rows = zip(*crops.values(), strict=True)
            named |= vars(self.scorer.score([dict(zip(crops, row, strict=True)) for row in rows]))
        return named


def problems_of(scan: Scan) -> dict[int, str]:
    """Give the damage of each chapter that has any."""
    return {int(number): why for number, why in json.loads(scan["problems"].tobytes()).items()}


def _as_arrays(tracks: list[_FoundTrack]) -> dict[str, Array]:
    tracks = sorted(tracks, key=lambda track: (track.steps[0], *track.boxes[0]))
    crops = [crop for track in tracks for crop in track.crops]
    return {
        "lengths": np.array([len(track.steps) for track in tracks], int),
        "steps": np.concatenate([np.zeros(0, int), *(track.steps for track in tracks)]),
        "boxes": np.concatenate([np.zeros((0, 5)), *(track.boxes for track in tracks)]),
        "crops": np.array([len(track.crops) for track in tracks], int),
        **{_CROP + name: np.array([crop[name] for crop in crops]) for name in (crops or [{}])[0]},
    }


def crop_size(frame: Size, analysed_pixels: int) -> Size:
    """Give the size of the picture that crops are cut from."""
    return at_most(frame, _CROP_DETAIL * analysed_pixels)


def _as_shares(boxes: Floats, view: View) -> Floats:
    height, width = view.pixels.shape[:2]
    shares: Floats = boxes / (width, height, width, height, 1)
    return shares

"""Exhibits as vectors: the model's own embeddings, or plain features if there is no model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import cast

import numpy as np
import soxr
from PIL import Image

from lifeclef.app.review.exhibits import Exhibit, spread
from lifeclef.bird.audio import sample_rate
from lifeclef.bird.baseline import MfccStatistics
from lifeclef.bird.excerpts import cut as cut_sound
from lifeclef.bird.listening import Listener
from lifeclef.common.arrays import Floats
from lifeclef.common.decisions import Box
from lifeclef.fish.colour import Colour
from lifeclef.fish.crops import CropExtractor
from lifeclef.fish.crops import cut as cut_crop
from lifeclef.fish.frames import Deployment, Reading
from lifeclef.fish.videos import as_video
from lifeclef.learn.cache import digest
from lifeclef.learn.method import Extractor, Features, Scorer
from lifeclef.learn.model_folder import CARD

DIMENSIONS = 256  # a random projection to this many keeps 100,000 vectors in 100 MB
_LEAST_SECONDS, _MOST_SECONDS = 2, 30
_CROPS = 3  # of a track


@dataclass(frozen=True)
class Describer:
    key: str  # changes when the vectors would
    extractor: Extractor
    scorer: Scorer | None = None

    def describe(self, exhibits: Sequence[Exhibit]) -> Iterator[tuple[int, Floats]]:
        """Yield the position and the vector of each exhibit of one file."""
        path = Path(exhibits[0].path)
        if exhibits[0].boxes:
            described = self._tracks(path, exhibits)
        elif exhibits[0].span:
            described = self._spans(path, exhibits)
        else:
            described = ((place, [self.extractor(path)]) for place in range(len(exhibits)))
        for place, features in described:
            if self.scorer:
                vector = self.scorer.score(features).embeddings.mean(axis=0)
            else:
                vector = np.mean([one["vector"] for one in features], axis=0)
            if len(vector) > DIMENSIONS:
                vector = vector @ _projection(len(vector))
            yield place, vector.astype(np.float32)

    def _spans(self, path: Path, own: Sequence[Exhibit]) -> Iterator[tuple[int, list[Features]]]:
        listener, rate = cast(Listener, self.extractor), sample_rate(path)
        starts, ends = np.array([exhibit.span for exhibit in own]).T
        margins = (_LEAST_SECONDS - (ends - starts)).clip(0) / 2
        spans = (starts - margins).clip(0), np.minimum(ends + margins, starts + _MOST_SECONDS)
        for place, samples in cut_sound(path, list(zip(*spans, strict=True))):
            yield place, [listener.describe([soxr.resample(samples, rate, listener.rate)])]

    def _tracks(self, path: Path, own: Sequence[Exhibit]) -> Iterator[tuple[int, list[Features]]]:
        """Read the video once, and keep no frame."""
        wanted: defaultdict[int, list[tuple[int, Box]]] = defaultdict(list)
        counts, described = [], defaultdict(list)
        for place, track in enumerate(own):
            boxes = spread([box for box in track.boxes if box.video == track.path], _CROPS)
            counts.append(len(boxes))
            for box in boxes:
                wanted[box.frame].append((place, box))
        extractor, video = cast(CropExtractor, self.extractor), as_video(str(path), str(path))
        for frame in Reading(Deployment(video.name, (video,))):
            if here := wanted.pop(frame.number, None):
                pixels = frame.pixels(frame.size)
                for place, box in here:
                    crop = cut_crop(pixels, np.array(box[2:]) / np.tile(frame.size, 2))
                    described[place].append(extractor.describe(Image.fromarray(crop)))
                    if len(described[place]) == counts[place]:
                        yield place, described.pop(place)
            if not wanted:
                break


def load_describer(task: str, model: str) -> Describer:
    """Open a model folder or `birdnet`. With "", use features that need no training."""
    if not model:
        extractor = MfccStatistics() if task == "bird" else Colour().extractor()
        return Describer(repr(extractor), extractor)
    loaded = import_module(f"lifeclef.{task}").load(model)
    card = Path(model) / CARD
    key = digest(card.read_text("utf-8")) if card.exists() else repr(loaded.extractor)
    return Describer(key, loaded.extractor, loaded.scorer)


@cache
def _projection(length: int) -> Floats:
    return np.random.default_rng(0).standard_normal((length, DIMENSIONS), np.float32)

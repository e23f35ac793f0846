"""What a worker takes from an annotated video: frames with their backgrounds, and crops."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lifeclef.common.arrays import Array, Floats
from lifeclef.fish.background import views
from lifeclef.fish.crops import cut
from lifeclef.fish.finders import SIDE_STEP
from lifeclef.fish.frames import Reading, fitted
from lifeclef.fish.scanning import crop_size


@dataclass(frozen=True)
class Wishes:
    """Boxes are x, y, width and height in the video's pixels."""

    frames: Mapping[int, Floats]  # their boxes, each followed by whether it is sure
    crops: list[tuple[int, Floats]]  # a frame and a box


@dataclass(frozen=True)
class Picture:
    """A frame to learn from, at the size of the analysis."""

    pixels: Array
    median: Array  # of its background
    spread: Array
    boxes: Floats  # left, top, right, bottom, and whether it is sure


@dataclass
class Harvest:
    pictures: list[Picture] = field(default_factory=list)
    crops: dict[int, Array] = field(default_factory=dict)  # by their places in the wishes
    problems: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Harvester:
    wishes: Mapping[Path, Wishes]
    pixels: int  # in a frame of the analysis

    def __call__(self, reading: Reading) -> Harvest:
        wishes, harvest = self.wishes[reading.deployment.chapters[0].path], Harvest()
        harvest.problems = reading.problems
        crops = defaultdict(list)
        for place, (number, box) in enumerate(wishes.crops):
            crops[number].append((place, box))
        last = max([*wishes.frames, *crops], default=0)
        for view in views(reading, lambda size: fitted(size, self.pixels, SIDE_STEP)):
            frame = view.frame
            if frame.number > last:
                break
            if (boxes := wishes.frames.get(frame.number)) is not None:
                size = np.tile(view.pixels.shape[1::-1], 2)
                corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]])
                corners = (corners * size / np.tile(frame.size, 2)).clip(0, size)
                inside = (corners[:, 2:] > corners[:, :2]).all(axis=1)
                own = np.column_stack([corners, boxes[:, 4]])[inside]
                median, spread = view.background.median, view.background.spread
                harvest.pictures.append(Picture(view.pixels, median, spread, own))
            if frame.number in crops:
                detail = frame.pixels(crop_size(frame.size, self.pixels))
                for place, box in crops[frame.number]:
                    shares = box / np.tile(frame.size, 2)
                    if (shares[:2] < 1).all() and (shares[:2] + shares[2:] > 0).all():
                        harvest.crops[place] = cut(detail, shares)
        return harvest

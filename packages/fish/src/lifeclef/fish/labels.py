"""One video's annotations, as the detector and the namer need them."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Floats
from lifeclef.common.boxes.box_tables import BOX
from lifeclef.fish.harvest import Wishes
from lifeclef.fish.tracking import Track, Tracker

_MOST_CROPS = 12  # of one track, whose frames soon repeat each other


@dataclass(frozen=True)
class Labels:
    wishes: Wishes
    species: list[str]  # of each crop that is wished for


def prepare_labels(boxes: pd.DataFrame, listed: list[int], most_frames: int) -> Labels:
    """Choose the frames to learn from, and a few crops of each fish.

    Only listed frames are used: any other may be full of fish. Where a fish is optional, or has
    a box just before and after a frame but none in it, the detector is neither right nor wrong.
    """
    sure = boxes[~boxes["optional"]]
    frames: defaultdict[int, list[Floats]] = defaultdict(list)
    for frame, *box, is_optional in boxes[["frame", *BOX, "optional"]].to_numpy(float):
        frames[int(frame)].append(np.array([*box, not is_optional]))
    crops, names = [], []
    for species, track in _tracks(sure):
        steps, mended = track.mended(interval=1)
        is_gap = ~np.isin(steps, track.steps)
        for step, box in zip(steps[is_gap].tolist(), mended[is_gap], strict=True):
            frames[step].append(np.array([*box[:4], False]))
        count = min(_MOST_CROPS, math.ceil(math.sqrt(len(track.steps)))) if species else 0
        for place in _spread(len(track.steps), count):
            crops.append((track.steps[place], track.boxes[place][:4]))
            names.append(species)
    chosen = [listed[place] for place in _spread(len(listed), min(len(listed), most_frames))]
    return Labels(Wishes({n: np.reshape(frames[n], (-1, 5)) for n in chosen}, crops), names)


def _tracks(boxes: pd.DataFrame) -> Iterator[tuple[str, Track]]:
    """Link each species' boxes. A stated track is never mixed with another."""
    for (species, _), own in boxes.groupby(["species", "track"]):
        tracker, rows = Tracker(), own[BOX].assign(score=1.0).to_numpy(float)
        for frame, places in sorted(own.groupby("frame").indices.items()):
            number = int(frame)  # type: ignore[call-overload]
            yield from ((str(species), track) for track in tracker.retire(number, number))
            tracker.link(number, number, rows[places])
        yield from ((str(species), track) for track in tracker.tracks)


def _spread(length: int, count: int) -> list[int]:
    """Give `count` places, evenly through `length`."""
    return [int((place + 0.5) * length / count) for place in range(count)]

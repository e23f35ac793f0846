"""Linking the boxes of successive frames into tracks, and mending each track as a whole."""

from dataclasses import dataclass, field

import numpy as np

from lifeclef.common.arrays import Floats, Ints

# Chosen on held-out recordings of the FishCLEF 2015 training set.
_MOST_COST = 1.5  # in a fish's own lengths
_RESIZING_COST = 1.0  # of a box's growing e-fold
_WAITING_COST = 0.1  # of each frame without the fish, up to a few
_MOMENTUM = 0.5  # the share of its last speed that a fish keeps
_LEAST_PATIENCE, _PATIENCE_SECONDS = 3, 0.2  # in frames, and in time: a track then ends
_MOST_NEIGHBOURS = 20  # on each side
_HALF_LIFE = 0.04  # seconds: a box this far off has half the say in another's score


@dataclass(eq=False)
class Track:
    """One fish. A box is x, y, width, height and score; a step counts the analysed frames."""

    steps: list[int] = field(default_factory=list)
    boxes: list[Floats] = field(default_factory=list)
    seen: float = 0.0  # the time of the last box
    speed: Floats = field(default_factory=lambda: np.zeros(2))  # of its centre, in a step

    def extend(self, step: int, time: float, box: Floats) -> None:
        if self.boxes:
            moved = (_centres(box) - _centres(self.boxes[-1])) / (step - self.steps[-1])
            self.speed = moved if len(self.boxes) == 1 else (self.speed + 2 * moved) / 3
        self.steps.append(step)
        self.boxes.append(box)
        self.seen = time

    def mended(self, interval: float) -> tuple[Ints, Floats]:
        """Give a box for every step, with gaps filled and each score shared with its neighbours.

        So a fish that is missed for a frame is still counted, and a flicker scores little. Steps
        are `interval` seconds apart. Distant ones share nothing, so that sampling loses no fish.
        """
        steps, seen = np.arange(self.steps[0], self.steps[-1] + 1), np.array(self.boxes)
        boxes = np.column_stack([np.interp(steps, self.steps, column) for column in seen.T])
        boxes[~np.isin(steps, self.steps), 4] /= 2
        reach = min(round(2 * _HALF_LIFE / interval), _MOST_NEIGHBOURS)
        weights = 0.5 ** (np.abs(np.arange(-reach, reach + 1)) * interval / _HALF_LIFE)
        scores = np.pad(boxes[:, 4], reach, constant_values=boxes[[0, -1], 4] / 2)
        boxes[:, 4] = np.convolve(scores, weights / weights.sum(), "valid")
        return steps, boxes


class Tracker:
    """Gives each box to the track whose fish it most likely is."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []

    def retire(self, step: int, time: float) -> list[Track]:
        """Take out the tracks that have waited too long."""
        ended = [
            track
            for track in self.tracks
            if step - track.steps[-1] > _LEAST_PATIENCE and time - track.seen > _PATIENCE_SECONDS
        ]
        self.tracks = [track for track in self.tracks if track not in ended]
        return ended

    def link(self, step: int, time: float, boxes: Floats) -> list[Track]:
        """Give the track of each of a frame's boxes, which is a new one if none fits."""
        owners: dict[int, Track] = {}
        if self.tracks and len(boxes):
            costs, taken = self._costs(step, boxes), set()
            rows, columns = np.nonzero(costs < _MOST_COST)
            # Sure boxes choose first: a faint one beside a fish must not take its track.
            order = np.argsort(costs[rows, columns] - boxes[columns, 4], kind="stable")
            for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
                if row not in taken and column not in owners:
                    owners[column] = self.tracks[row]
                    taken.add(row)
        for column, box in enumerate(boxes):
            if column not in owners:
                owners[column] = Track()
                self.tracks.append(owners[column])
            owners[column].extend(step, time, box)
        return [owners[column] for column in range(len(boxes))]

    def _costs(self, step: int, boxes: Floats) -> Floats:
        last = np.array([track.boxes[-1] for track in self.tracks])
        waits = np.array([step - track.steps[-1] for track in self.tracks])[:, None]
        speeds = np.array([track.speed for track in self.tracks])
        expected = _centres(last) + _MOMENTUM * waits * speeds
        before, now = (np.sqrt(side[:, 2] * side[:, 3]) for side in (last, boxes))
        distances = np.linalg.norm(expected[:, None] - _centres(boxes), axis=2)
        costs: Floats = (
            2 * distances / (before[:, None] + now)
            + _RESIZING_COST * np.abs(np.log(before[:, None] / now))
            + _WAITING_COST * np.minimum(waits - 1, _LEAST_PATIENCE)
        )
        return costs


def _centres(boxes: Floats) -> Floats:
    centres: Floats = boxes[..., :2] + boxes[..., 2:4] / 2
    return centres

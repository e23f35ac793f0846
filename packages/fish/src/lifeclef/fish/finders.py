"""Two ways to find the fish in a frame: a trained network, or whatever moves."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from lifeclef.common.arrays import Array, Floats
from lifeclef.common.boxes.overlap import box_ious
from lifeclef.fish.background import View
from lifeclef.fish.frames import Size, fitted
from lifeclef.fish.subtraction import MOVING, against_median, motion_size
from lifeclef.learn.onnx_network import OnnxNetwork

STRIDE = 4  # pixels to a cell of the network's output
SIDE_STEP = 16  # its input's sides are multiples of this
_NO_BOXES = np.zeros((0, 5))
_FAINTEST = 0.3  # a box that scores less cannot even carry a track on
_SAME_FISH, _SAME_BOX = 0.4, 0.6  # overlaps: above one a box is dropped, above the other averaged
_LEAST_BLOB = 60  # pixels
_MOST_PIXELS = 7680 * 4320


class Finder(Protocol):
    @property
    def threshold(self) -> float:
        """The score that a box needs by default."""

    def size_for(self, frame: Size, zoom: float) -> Size:
        """Give the size at which frames are analysed."""

    def find(self, views: Iterable[View]) -> Iterator[tuple[View, Floats]]:
        """Yield each view's boxes: x, y, width and height in its pixels, and a score."""


@dataclass(frozen=True)
class NetworkFinder:
    network: OnnxNetwork
    pixels: int  # in a frame, at the scale that it was trained on
    threshold: float = 0.5  # the best F1 on held-out FishCLEF 2015 training recordings

    def size_for(self, frame: Size, zoom: float) -> Size:
        return fitted(frame, self.pixels * zoom**2, SIDE_STEP)

    def find(self, views: Iterable[View]) -> Iterator[tuple[View, Floats]]:
        for view in views:
            layers = network_input(view.pixels, view.background.median, view.background.spread)
            yield view, boxes_of_cells(self.network(layers[None]))

    def try_out(self) -> None:
        """Fail unless it is what training makes."""
        cells, side = self.network(np.zeros((1, 32, 32, 8), np.uint8)), 32 // STRIDE
        if cells.shape != (5, side, side) or not 0 < self.pixels <= _MOST_PIXELS:
            raise ValueError(f"its detector gives {cells.shape}, on {self.pixels:,} pixels")


def network_input(pixels: Array, median: Array, spread: Array) -> Array:
    """Give 8 layers of bytes: RGB, its change from the background, their size, and its spread."""
    # Colours vary more than their changes, and halving them puts all layers on one scale.
    colours = cv2.convertScaleAbs(pixels, alpha=0.5, beta=64)
    change = cv2.addWeighted(pixels, 1, median, -1, 128)
    amount = cv2.cvtColor(cv2.absdiff(pixels, median), cv2.COLOR_RGB2GRAY)
    return cv2.merge([*cv2.split(colours), *cv2.split(change), amount, spread])


def boxes_of_cells(cells: Floats) -> Floats:
    """Turn the network's (5, rows, columns) output into one box for each fish."""
    rows, columns = np.nonzero(cells[0] > np.log(_FAINTEST / (1 - _FAINTEST)))
    if not len(rows):
        return _NO_BOXES
    found = cells[:, rows, columns].T.astype(float)
    scores = 1 / (1 + np.exp(-found[:, 0]))
    centres = (np.column_stack([columns, rows]) + 0.5) * STRIDE
    starts = np.maximum(centres - found[:, 1:3], 0)
    ends = np.minimum(centres + found[:, 3:], np.array(cells.shape[:0:-1]) * STRIDE)
    boxes = np.hstack([starts, ends - starts])
    best = np.asarray(cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0, _SAME_FISH))
    votes = (box_ious(boxes[best], boxes) > _SAME_BOX) * scores**2
    return np.column_stack([votes @ boxes / votes.sum(axis=1, keepdims=True), scores[best]])


@dataclass(frozen=True)
class MotionFinder:
    threshold: float = 0.45  # the best F1 on four FishCLEF 2015 training clips

    def size_for(self, frame: Size, zoom: float) -> Size:
        return motion_size(frame, zoom)

    def find(self, views: Iterable[View]) -> Iterator[tuple[View, Floats]]:
        for view, scores in against_median(views):
            yield view, _boxes_of_blobs(scores)


def _boxes_of_blobs(scores: Array) -> Floats:
    """A blob scores by how clearly its pixels move."""
    mask = (scores >= MOVING).view(np.uint8)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = []
    for x, y, width, height in map(cv2.boundingRect, outlines):
        patch = scores[y : y + height, x : x + width]
        evidence = patch[patch >= MOVING] - MOVING
        if len(evidence) >= _LEAST_BLOB:
            boxes.append((x, y, width, height, evidence.mean() / (MOVING - 1)))
    return np.array(boxes) if boxes else _NO_BOXES

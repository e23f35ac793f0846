"""The views that a network is tuned on, each of (size, size, 3) levels from 0 to 255."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from lifeclef.common.arrays import Array

# The shares of leaves on sheets that are moved onto a photograph: once, or as foliage.
# In a hold-out of the leaf training set, this lifted top-1 on field photographs from 0.56 to 0.67.
_PASTED, _FOLIAGE = 0.15, 0.25


@dataclass(frozen=True)
class Subject:
    pixels: Array
    sheet: Array  # its colour; empty for a natural photograph

    def view(
        self,
        size: int,
        angle: float = 0,
        flip: int = 1,
        zoom: float = 1,
        squash: float = 0.5,
        shift: Array | float = 0,
    ) -> Array:
        """Show all of a leaf on a sheet, or the middle of a photograph, partly squashed square."""
        extent = np.array(self.pixels.shape[1::-1], dtype=float)
        side, power = (extent.max(), 0.6 * squash) if self.sheet.size else (extent.min(), squash)
        window = zoom * side * (extent / side) ** power
        centre = extent / 2 + shift * np.maximum(extent - window, 0.1 * window)
        cos, sin = np.cos(angle), np.sin(angle)
        # Drawn at twice the size and then shrunk, because warping alone would alias.
        linear = np.diag(window / (2 * size)) @ [[flip * cos, -sin], [flip * sin, cos]]
        large = cv2.warpAffine(
            self.pixels,
            np.column_stack([linear, centre - linear @ [size, size]]),
            (2 * size, 2 * size),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_CONSTANT if self.sheet.size else cv2.BORDER_REFLECT,
            borderValue=self.sheet.tolist() or 0,
        )
        return cv2.resize(large, (size, size), interpolation=cv2.INTER_AREA).astype(np.float32)

    def random_view(self, size: int, random: np.random.Generator) -> Array:
        zoom = random.uniform(0.6, 1.1) + 0.15 * bool(self.sheet.size)
        angle, flip = random.uniform(0, 2 * np.pi), random.choice([-1, 1])
        return self.view(size, angle, flip, zoom, random.random(), random.uniform(-0.5, 0.5, 2))

    def opacity(self, view: Array) -> Array:
        """Give 0 on the sheet and 1 on the leaf."""
        difference = np.abs(view - self.sheet).max(axis=2, keepdims=True)
        opacity: Array = ((difference - 35) / 25).clip(0, 1)
        return opacity


def augment(
    subject: Subject,
    size: int,
    photograph: Callable[[], Subject | None],
    random: np.random.Generator,
) -> Array:
    """Give a random view. `photograph` draws a natural one, if there are any, as a background."""
    draw = random.random()
    backdrop = photograph() if subject.sheet.size and draw < _PASTED + _FOLIAGE else None
    if backdrop is None:
        return _recolour(subject.random_view(size, random), random)
    scene: Array = cv2.GaussianBlur(
        backdrop.random_view(size, random), (0, 0), random.uniform(2, 5)
    )
    scene *= random.uniform(0.3, 1)
    if draw < _PASTED:
        leaf = subject.random_view(size, random)
        scene += subject.opacity(leaf) * (leaf * random.uniform(1, 1.6) - scene)
    else:
        _scatter(subject, scene, random)
    return _recolour(scene.clip(0, 255), random)


def _scatter(subject: Subject, scene: Array, random: np.random.Generator) -> None:
    """Cover a scene with copies of a leaf, at all angles and in all lights."""
    size, scale = len(scene), random.uniform(0.2, 0.7)
    leaf = subject.view(size)
    layer = np.dstack([leaf, subject.opacity(leaf)])
    small = cv2.resize(layer, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    half = len(small) / 2
    for _ in range(int(1.5 / scale**2)):
        move: Array = cv2.getRotationMatrix2D(
            (half, half), random.uniform(0, 360), random.uniform(0.7, 1.2)
        )
        move[:, 2] += random.uniform(0.1, 0.9, 2) * size - half
        copy: Array = cv2.warpAffine(small, move, (size, size))
        scene += copy[..., 3:] * (copy[..., :3] * random.uniform(0.7, 2) - scene)


def _recolour(view: Array, random: np.random.Generator) -> Array:
    """Vary saturation, gamma, contrast, brightness and colour cast, as seasons and cameras do."""

    def gain(spread: float) -> float:
        return random.uniform(1 - spread, 1 + spread)

    grey = view @ np.full((3, 1), 1 / 3, np.float32)
    view = grey + (view - grey) * (gain(0.9) if random.random() > 0.18 else 0)
    view = 255 * (view.clip(1, 255) / 255) ** gain(0.45)
    view = (grey.mean() + (view - grey.mean()) * gain(0.3)) * gain(0.3)
    recoloured: Array = view * np.array([gain(0.18) for _ in range(3)], np.float32)
    return recoloured.clip(0, 255)

"""`colour`: the colours and edges of a crop's middle. It downloads nothing."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from lifeclef.common.arrays import Floats
from lifeclef.fish.crops import CropExtractor, Glance
from lifeclef.learn.encoders import EmbeddingMethod
from lifeclef.learn.method import Features
from lifeclef.learn.vectors import unit

_DIRECTIONS = 6  # of edges, from level to upright: left and right are alike to a fish


@dataclass(frozen=True)
class Histograms(CropExtractor):
    glance: Glance
    levels: int

    def describe(self, crop: Image.Image) -> Features:
        pixels = self.glance.at(crop).astype(np.float32) + 1
        across = np.linspace(-1, 1, len(pixels))
        radii = np.hypot(*np.meshgrid(across, across))
        brightness = pixels.mean(axis=2)
        # Water tints everything, so colours are also measured against the crop's own border.
        tints = np.log(pixels / np.median(pixels[radii > 1], axis=0))
        shade = tints.mean(axis=2, keepdims=True)
        colours = np.dstack([(tints - shade)[..., ::2] * 2, shade]).clip(-1, 1)
        down, right = np.gradient(brightness)
        slants, strengths = np.arctan2(np.abs(down), np.abs(right)), np.hypot(down, right)
        parts: list[Floats] = []
        for inner, outer in ((0, 0.35), (0.35, 0.7)):
            ring = (inner <= radii) & (radii < outer)
            parts += [
                np.histogramdd(pixels[ring], self.levels, [(1, 256)] * 3)[0].ravel(),
                np.histogramdd(colours[ring], self.levels, [(-1, 1)] * 3)[0].ravel(),
                np.histogram(slants[ring], _DIRECTIONS, (0, 1.6), weights=strengths[ring])[0],
            ]
        vector = np.concatenate([unit(np.sqrt(part)) for part in parts])
        return {"vector": unit(vector).astype(np.float32)}


@dataclass(frozen=True)
class Colour(EmbeddingMethod):
    glance: Glance = Glance(48, 0.7)
    levels: int = 6  # along each side of a histogram

    def extractor(self, model: Path | None = None) -> Histograms:
        return Histograms(self.glance, self.levels)

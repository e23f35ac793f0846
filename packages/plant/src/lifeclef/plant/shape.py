"""`shape`: the form and surface of a leaf on a plain sheet, as the 2013 winners on scans did it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lifeclef.learn.encoders import VectorMethod
from lifeclef.learn.method import Extractor, Features
from lifeclef.learn.pixels import read_picture
from lifeclef.plant import contour, surface
from lifeclef.plant.segmentation import outline_of, resized, segment, without_stalk


@dataclass(frozen=True)
class LeafMeasurer(Extractor):
    long_side: int = 512

    def __call__(self, path: Path) -> Features:
        rgb = np.asarray(read_picture(path, self.long_side))
        rgb = resized(rgb, self.long_side / max(rgb.shape[:2]))
        leaf = segment(rgb)
        blade = without_stalk(leaf)
        outline = outline_of(blade)
        form = contour.proportions(leaf, blade), contour.lobes(outline), contour.teeth(outline)
        parts = (*form, surface.texture(rgb, blade), surface.colour(rgb, blade))
        return {"vector": np.concatenate(parts, dtype=np.float32)}


@dataclass(frozen=True)
class Shape(VectorMethod):
    preprocessing: LeafMeasurer = LeafMeasurer()

    def extractor(self, model: Path | None = None) -> LeafMeasurer:
        return self.preprocessing

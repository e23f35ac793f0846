"""`mfcc`: gated MFCC, joined by the shapes that a song draws around its spectrogram's peaks.

A patch is cut around each peak and described on axes learned from the training set. The vector
holds the patches' second moments in each zone of pitch, which beat a k-means codebook's counts.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lifeclef.bird.front_end import STEADIED, FrontEnd
from lifeclef.bird.noise import described_distractors, described_noises
from lifeclef.common.arrays import Array, Floats, Ints
from lifeclef.common.errors import LifeclefError
from lifeclef.learn.encoders import Encoder, EncoderMethod
from lifeclef.learn.method import Examples, Features
from lifeclef.learn.vectors import principal_axes, signed_root, unit
from lifeclef.learn.weights import load_weights, save_weights

_AXES = "axes.safetensors"
_TRAINING_PATCHES = 24_000
_SHRINKAGE = 0.3
_CONSTANT = 0.3  # appended to each patch, so that its second moments hold its mean too
_ZONE_WIDTH = 0.6  # the deviation of a zone's Gaussian edge, in zones
_LOUDNESS_POWER = 1.5  # the main bird is usually the loudest


@cache
def _upper_triangles(count: int, side: int) -> Ints:
    return np.flatnonzero(np.triu(np.ones((count, side, side), bool)))


@dataclass(frozen=True)
class Axes:
    mean: Floats
    projection: Floats


@dataclass(frozen=True)
class PeakPatches(EncoderMethod):
    """The settings were chosen like the front end's."""

    preprocessing: FrontEnd = FrontEnd()
    patch_frames: int = 25
    patch_bands: int = 17
    dimensions: int = 32
    zones: int = 16
    mfcc_weight: float = 0.2
    frequencies: tuple[float, float] | None = None  # in Hz, in place of the front end's
    rejects_distractors: bool = False

    def extractor(self, model: Path | None = None) -> FrontEnd:
        return self.preprocessing.within(self.frequencies)

    def blanks(self) -> list[Features]:
        distractors = described_distractors(self.extractor()) if self.rejects_distractors else []
        return described_noises(self.extractor()) + distractors

    def fit_encoder(self, examples: Examples, seed: int) -> "PatchEncoder":
        random = np.random.default_rng(seed)
        each = max(1, _TRAINING_PATCHES // len(examples))
        sample = []
        for features in examples:
            if len(odds := features["loudness"].astype(float) ** 2):
                drawn = random.choice(features["peaks"], min(each, 200), p=odds / odds.sum())
                sample.append(self.cut_patches(features["levels"], drawn))
        if not sample:
            raise LifeclefError("The training recordings are silent.")
        patches = unit(np.concatenate(sample))
        mean, axes, variances = principal_axes(patches, self.dimensions)
        # Whitening only part of the way keeps faint axes, which are noise, from being blown up.
        spreads = np.sqrt(variances + _SHRINKAGE * patches.var(axis=0).mean() + 1e-12)
        return PatchEncoder(self, Axes(mean, (axes / spreads).astype(np.float32)))

    def load_encoder(self, folder: Path) -> "PatchEncoder":
        return PatchEncoder(self, load_weights(Axes, folder / _AXES))

    def cut_patches(self, levels: Floats, peaks: Ints) -> Floats:
        """Give the flattened patch around each peak."""
        shape = (self.patch_frames, self.patch_bands)
        above, left = (side // 2 for side in shape)
        sound = levels.astype(np.float32, copy=False)
        padded = cv2.copyMakeBorder(sound, above, above, left, left, cv2.BORDER_CONSTANT)
        patches: Array = sliding_window_view(padded, shape)[peaks[:, 0], peaks[:, 1]]
        return patches.reshape(len(peaks), shape[0] * shape[1])


MFCC = PeakPatches(STEADIED, rejects_distractors=True)


@dataclass(frozen=True)
class PatchEncoder(Encoder):
    method: PeakPatches
    axes: Axes

    def encode(self, features: Features) -> Floats:
        levels, peaks, zones = features["levels"], features["peaks"], self.method.zones
        patches = self.method.cut_patches(levels, peaks)
        # Scaling each patch to unit length is far quicker after the projection.
        lengths = np.sqrt(np.einsum("ij,ij->i", patches, patches))[:, None].clip(1e-20)
        projection = self.axes.projection
        shapes = np.full((len(peaks), projection.shape[1] + 1), _CONSTANT, np.float32)
        shapes[:, :-1] = unit(patches @ projection / lengths - self.axes.mean @ projection)
        offsets = peaks[:, 1] * zones / levels.shape[1] - (np.arange(zones)[:, None] + 0.5)
        weights = np.exp(-0.5 * (offsets / _ZONE_WIDTH) ** 2)
        weights *= features["loudness"] ** _LOUDNESS_POWER
        weights[weights < 1e-12] = 0  # denormal numbers are slow
        weighted = np.ascontiguousarray(shapes.T) * weights[:, None].astype(np.float32)
        moments = weighted.reshape(zones * shapes.shape[1], len(peaks)) @ shapes
        views = (
            unit(signed_root(moments.take(_upper_triangles(zones, shapes.shape[1])))),
            unit(signed_root(features["mfcc"])),
        )
        return np.concatenate([views[0], self.method.mfcc_weight * views[1]])

    def save(self, folder: Path) -> None:
        save_weights(self.axes, folder / _AXES)

"""What stands out of a recording's noise: a denoised spectrogram, its peaks, and its MFCC.

The settings were chosen by cross-validation on the training half of the Xeno-canto and NIPS4B set.
"""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from lifeclef.bird.audio import read_pieces, sample_rate
from lifeclef.bird.listening import Listener
from lifeclef.bird.mel import Mel, noise_floor
from lifeclef.bird.mfcc import COEFFICIENTS, cepstra_with_deltas
from lifeclef.common.arrays import Array, Floats, Ints
from lifeclef.common.errors import LifeclefError
from lifeclef.learn.method import Features

_LEAST_FLOOR = 3e-3  # of the mean power: an empty band must not turn its rounding into song
_ALWAYS_RECORDED = 2000  # Hz
_SMOOTHING = 0.7  # in frames and bands
_PEAK_WIDTH = 5  # in bands
_CELL_FRAMES, _CELL_BANDS, _SWELL_CELLS = 8, 3, 9  # a swell fills 0.6 s and 27 bands


@dataclass(frozen=True)
class FrontEnd(Listener):
    mel: Mel = Mel(rate=32_000, window=512, hop=256, bands=72, low=250, high=11_000)
    piece_seconds: float = 30  # each piece has its own noise floor
    most_pieces: int = 10  # the liveliest are kept, so any length takes the same memory
    peaks_per_second: int = 60
    most_peaks: int = 1500
    follows_swells: bool = False

    @property
    def rate(self) -> int:
        return self.mel.rate

    @property
    def frequencies(self) -> tuple[float, float]:
        return self.mel.low, self.mel.high

    def within(self, frequencies: tuple[float, float] | None) -> "FrontEnd":
        """Listen to another range, in Hz."""
        return replace(self, mel=self.mel.within(*frequencies)) if frequencies else self

    def read(self, path: Path, seconds: float | None = None) -> Iterator[Floats]:
        if self.mel.low > _ALWAYS_RECORDED and (highest := sample_rate(path) / 2) <= self.mel.low:
            raise LifeclefError(f"it holds nothing above {highest:g} Hz, under the model's range")
        return read_pieces(path, self.rate, seconds or self.piece_seconds)

    def __call__(self, path: Path) -> Features:
        features = super().__call__(path)
        return {**features, "levels": features["levels"].astype(np.float16)}  # halves the cache

    def describe(self, sound: Iterable[Floats]) -> Features:
        pieces = map(self._denoise, sound)
        kept = heapq.nlargest(
            self.most_pieces, pieces, key=lambda piece: np.vdot(piece[0], piece[0])
        )
        levels = np.concatenate([levels for levels, _ in kept])
        peaks, loudness = self._find_peaks(levels)
        return {
            "levels": levels,
            "peaks": peaks,
            "loudness": loudness,
            "mfcc": _active_mfcc(levels),
            "background": np.log(kept[0][1] + 1e-12),
        }

    def _denoise(self, samples: Floats) -> tuple[Floats, Floats]:
        """Give each band's excess over its noise floor, whatever the gain, and that floor."""
        samples = samples - samples.mean()
        samples /= max(samples.max(), -samples.min()) or 1
        power = self.mel.power(samples)
        power /= power.mean() or 1
        floor = noise_floor(power)
        # A fourth root beat the logarithm, which magnifies noise.
        power /= floor + _LEAST_FLOOR
        levels = np.sqrt(np.sqrt(power, out=power), out=power)
        if self.follows_swells:
            levels /= _swells(levels)
        levels -= 1
        return levels.clip(0, np.inf, out=levels), floor

    def _find_peaks(self, levels: Floats) -> tuple[Ints, Floats]:
        """Give the (frame, band) and the loudness of the loudest points on the sound's ridges."""
        smooth: Array = cv2.GaussianBlur(levels, (0, 0), _SMOOTHING, borderType=cv2.BORDER_REFLECT)
        ridges = np.flatnonzero(smooth == cv2.dilate(smooth, np.ones((1, _PEAK_WIDTH), np.uint8)))
        heights = smooth.take(ridges)
        seconds = len(levels) * self.mel.hop / self.mel.rate
        count = min(self.most_peaks, 1 + int(self.peaks_per_second * seconds), len(ridges))
        high = np.flatnonzero((heights >= np.partition(heights, -count)[-count]) & (heights > 0))
        loudest = high[np.argsort(-heights[high], kind="stable")[:count]]
        places = np.column_stack(np.divmod(ridges[loudest], levels.shape[1]))
        return places.astype(np.int32), heights[loudest]


# In a soundscape, the noise changes within a window. Training gains a little from it too.
STEADIED = FrontEnd(follows_swells=True)


def _swells(levels: Floats) -> Floats:
    """Give the level, at least 1, of whatever is both long and broad: a gust, a car, a shower."""
    frames, bands = levels.shape
    cells = (bands // _CELL_BANDS, max(1, frames // _CELL_FRAMES))
    coarse = cv2.resize(levels, cells, interpolation=cv2.INTER_AREA)
    shape = np.ones((_SWELL_CELLS, _SWELL_CELLS), np.uint8)
    opened = cv2.morphologyEx(coarse, cv2.MORPH_OPEN, shape, borderType=cv2.BORDER_REPLICATE)
    swells: Array = cv2.resize(np.maximum(opened, 1), (bands, frames))
    return swells


def _active_mfcc(levels: Floats) -> Floats:
    """Give the mean and deviation of MFCC and their deltas, with frames weighted by activity."""
    frames = cepstra_with_deltas(levels, COEFFICIENTS)
    activity = np.einsum("ij,ij->i", levels, levels)
    weights = activity / (activity.sum() or 1)
    mean = weights @ frames
    return np.concatenate([mean, np.sqrt(weights @ (frames - mean) ** 2)])

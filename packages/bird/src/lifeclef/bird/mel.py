"""Mel spectrograms, equal to librosa's at its defaults, and faster."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lifeclef.common.arrays import Array, Floats
from lifeclef.common.errors import LifeclefError

_SAMPLES_AT_ONCE = 131_072  # frames x window: every step's result then stays in the cache
_BANDS_AT_ONCE = 8
_FRAMES_FOR_FLOOR = 1000
_NARROWEST_HZ, _HIGHEST_HZ = 100, 250_000
# Slaney's scale is linear up to 1 kHz, which is 15 mel, and logarithmic above.
_KNEE_HZ, _KNEE_MEL, _LOG_STEP = 1000, 15, np.log(6.4) / 27


@dataclass(frozen=True)
class Mel:
    """`window` and `hop` are in samples; `rate`, `low` and `high` in Hz."""

    rate: int
    window: int
    hop: int
    bands: int
    low: float
    high: float

    def within(self, low: float, high: float) -> "Mel":
        """Spread the bands over another range, with a rate and a window that can resolve them.

        >>> Mel(32_000, 512, 256, 72, 250, 11_000).within(50, 1000)
        Mel(rate=3000, window=256, hop=64, bands=72, low=50, high=1000)
        """
        if not (low >= 0 and high - low >= _NARROWEST_HZ and high <= _HIGHEST_HZ):
            raise LifeclefError(
                f"{low:g} to {high:g} Hz is no range to listen to: give the lower frequency, then "
                f"one that is at least {_NARROWEST_HZ} Hz above it, and at most {_HIGHEST_HZ:,}."
            )
        rate = 1000 * math.ceil(high * self.rate / self.high / 1000)
        step = (_to_mel(high) - _to_mel(low)) / (self.bands + 1)
        narrowest = float(np.diff(_to_hertz(_to_mel(low) + np.array([0, step])))[0])
        # A band is two steps wide, and must hold at least one frequency of the transform.
        window = 2 ** max(8, math.ceil(math.log2(rate / (1.5 * narrowest))))
        hop = max(window // 4, min(self.hop, round(self.hop * rate / self.rate)))
        return Mel(rate, window, hop, self.bands, low, high)

    def power(self, samples: Floats) -> Floats:
        """Give the float32 power of (frames, bands); frame i is centred on sample i * hop."""
        taper, filter_groups = _tables(self)
        padded = np.pad(samples.astype(np.float32, copy=False), self.window // 2)
        frames = sliding_window_view(padded, self.window)[:: self.hop]
        power = np.empty((len(frames), self.bands), np.float32)
        step = max(1, _SAMPLES_AT_ONCE // self.window)
        for start in range(0, len(frames), step):
            rows = slice(start, start + step)
            parts: Array = frames[rows] * taper
            cv2.dft(parts, parts, cv2.DFT_ROWS)  # twice as fast as SciPy's
            parts *= parts
            for entries, bands, filters in filter_groups:
                power[rows, bands] = parts[:, entries] @ filters
        return power


def noise_floor(power: Floats) -> Floats:
    """Give the power that each band stays under 30% of the time."""
    bands = power[:: 1 + len(power) // _FRAMES_FOR_FLOOR].T.copy()
    bands.partition(place := int(0.3 * bands.shape[1]))
    return bands[:, place]


@cache
def _tables(mel: Mel) -> tuple[Floats, list[tuple[slice, slice, Floats]]]:
    """Give the Hann window, and triangular filters of equal area for the squared transform.

    The filters come in groups, each with the few entries of the transform that it covers.
    """
    edges = _to_hertz(np.linspace(_to_mel(mel.low), _to_mel(mel.high), mel.bands + 2))
    left, centre, right = edges[:-2], edges[1:-1], edges[2:]
    # OpenCV packs the real and imaginary parts as 0, 1, 1, 2, 2...
    hertz = (np.arange(1, mel.window + 1) // 2 * mel.rate / mel.window)[:, None]
    slopes = np.minimum((hertz - left) / (centre - left), (right - hertz) / (right - centre))
    filters, groups = (slopes.clip(0) * 2 / (right - left)).astype(np.float32), []
    for first in range(0, mel.bands, _BANDS_AT_ONCE):
        bands = slice(first, first + _BANDS_AT_ONCE)
        covered = np.flatnonzero(filters[:, bands].any(axis=1))
        entries = slice(covered[0], covered[-1] + 1)
        groups.append((entries, bands, filters[entries, bands].copy()))
    return np.hanning(mel.window + 1)[:-1].astype(np.float32), groups


def _to_mel(hertz: float) -> float:
    if hertz < _KNEE_HZ:
        return hertz * _KNEE_MEL / _KNEE_HZ
    return float(_KNEE_MEL + np.log(hertz / _KNEE_HZ) / _LOG_STEP)


def _to_hertz(mels: Floats) -> Floats:
    above = _KNEE_HZ * np.exp(_LOG_STEP * (mels - _KNEE_MEL))
    return np.where(mels < _KNEE_MEL, mels * _KNEE_HZ / _KNEE_MEL, above)

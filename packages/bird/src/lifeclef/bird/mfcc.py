"""LifeCLEF's features: 16 mel-frequency cepstral coefficients and their two derivatives."""

import math
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lifeclef.bird.mel import Mel
from lifeclef.common.arrays import Floats
from lifeclef.learn.vectors import unit

# The paper gives the rate and the 16; the rest is the usual choice for bird song.
LIFECLEF_MEL = Mel(rate=44_100, window=512, hop=256, bands=40, low=0, high=22_050)
COEFFICIENTS = 16
_DYNAMIC_RANGE_DB = 80
_DELTA_FRAMES = 9
# The slope and the curvature of the parabola that best fits a frame's neighbours.
_PARABOLA = np.linalg.pinv(np.vander(np.arange(_DELTA_FRAMES) - _DELTA_FRAMES // 2, 3))
_DERIVATIVES = np.array([_PARABOLA[1], 2 * _PARABOLA[0]], dtype=np.float32)


def mfcc_with_deltas(
    samples: Floats, mel: Mel = LIFECLEF_MEL, coefficients: int = COEFFICIENTS
) -> Floats:
    """Give (frames, 3 * coefficients): the MFCC, their slopes and their curvatures.

    These are the values of librosa's `mfcc` and `delta`. `samples` are mono, at `mel.rate`.
    """
    return cepstra_with_deltas(to_decibels(mel.power(samples)), coefficients)


def to_decibels(power: Floats) -> Floats:
    decibels: Floats = np.log(np.maximum(power, 1e-10))  # log10 is four times slower
    decibels *= 10 / math.log(10)
    np.maximum(decibels, decibels.max() - _DYNAMIC_RANGE_DB, out=decibels)
    return decibels


def cepstra_with_deltas(levels: Floats, coefficients: int) -> Floats:
    """Give MFCC and their deltas from (frames, bands) levels on any compressed scale."""
    cepstra = levels @ _cosines(levels.shape[1], coefficients)
    lacking = _DELTA_FRAMES - len(cepstra)
    padded = np.pad(cepstra, ((0, lacking), (0, 0)), mode="edge") if lacking > 0 else cepstra
    shifted = sliding_window_view(padded, len(padded) - _DELTA_FRAMES + 1, axis=0)
    fitted = np.tensordot(_DERIVATIVES, shifted.transpose(0, 2, 1), axes=1)
    # The ends take the nearest whole fit.
    nearest = (np.arange(len(cepstra)) - _DELTA_FRAMES // 2).clip(0, fitted.shape[1] - 1)
    return np.concatenate([cepstra, *fitted.take(nearest, axis=1)], axis=1)


@cache
def _cosines(bands: int, coefficients: int) -> Floats:
    """Give the orthonormal type-II cosine transform, as a (bands, coefficients) matrix."""
    cosines = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(coefficients)))
    return unit(cosines.T).T.astype(np.float32)

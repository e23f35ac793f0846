"""LifeCLEF's features: 16 mel-frequency cepstral coefficients and their two derivatives."""

import math
from functools import cache

import cv2
import numpy as np

from lifeclef.bird.mel import Mel
from lifeclef.common.arrays import Array, Floats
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
    decibels: Array = cv2.log(power.clip(1e-10, np.inf))  # four times as fast as numpy's
    decibels *= 10 / math.log(10)
    return decibels.clip(decibels.max() - _DYNAMIC_RANGE_DB, np.inf, out=decibels)


def cepstra_with_deltas(levels: Floats, coefficients: int) -> Floats:
    """Give MFCC and their deltas from (frames, bands) levels on any compressed scale."""
    count, reach = len(levels), _DELTA_FRAMES // 2
    if count < _DELTA_FRAMES:
        levels = np.pad(levels, ((0, _DELTA_FRAMES - count), (0, 0)), mode="edge")
    # Time runs along the rows here, where filters and sums are several times quicker.
    cepstra, *deltas = values = np.empty((3, coefficients, len(levels)), np.float32)
    np.matmul(_cosines(levels.shape[1], coefficients).T, levels.T, out=cepstra)
    for weights, delta in zip(_DERIVATIVES, deltas, strict=True):
        cv2.filter2D(cepstra, -1, weights[None], delta)
        # The ends take the nearest whole fit.
        delta[:, :reach], delta[:, -reach:] = delta[:, [reach]], delta[:, [-reach - 1]]
    return values.reshape(3 * coefficients, -1).T[:count]


@cache
def _cosines(bands: int, coefficients: int) -> Floats:
    """Give the orthonormal type-II cosine transform, as a (bands, coefficients) matrix."""
    cosines = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(coefficients)))
    return unit(cosines.T).T.astype(np.float32)

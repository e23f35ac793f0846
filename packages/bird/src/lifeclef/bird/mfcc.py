"""LifeCLEF's features: 16 mel-frequency cepstral coefficients and their two derivatives."""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from lifeclef.bird.mel import Mel
from lifeclef.common.arrays import Floats

# The paper gives the rate and the 16; the rest is the usual choice for bird song.
LIFECLEF_MEL = Mel(rate=44_100, window=512, hop=256, bands=40, low=0, high=22_050)
COEFFICIENTS = 16
_DYNAMIC_RANGE_DB = 80
_DELTA_FRAMES = 9


def mfcc_with_deltas(
    samples: Floats, mel: Mel = LIFECLEF_MEL, coefficients: int = COEFFICIENTS
) -> Floats:
    """Give (frames, 3 * coefficients): the MFCC, their slopes and their curvatures.

    These are the values of librosa's `mfcc` and `delta`. `samples` are mono, at `mel.rate`.
    """
    return cepstra_with_deltas(to_decibels(mel.power(samples)), coefficients)


def to_decibels(power: Floats) -> Floats:
    decibels: Floats = 10 * np.log10(np.maximum(power, 1e-10))
    np.maximum(decibels, decibels.max() - _DYNAMIC_RANGE_DB, out=decibels)
    return decibels


def cepstra_with_deltas(levels: Floats, coefficients: int) -> Floats:
    """Do the same for (frames, bands) levels on any compressed scale."""
    cosines = scipy.fft.dct(np.eye(levels.shape[1], dtype=np.float32), norm="ortho")
    cepstra = levels @ cosines[:, :coefficients]
    return np.concatenate([cepstra, _derivatives(cepstra)], axis=1)


def _derivatives(cepstra: Floats) -> Floats:
    """Fit a line and a parabola to each frame's neighbours; the ends take the nearest fit."""
    offsets = np.arange(_DELTA_FRAMES) - _DELTA_FRAMES // 2
    fit = np.linalg.pinv(np.vander(offsets, 3, increasing=True))
    kernels = np.array([fit[1], 2 * fit[2]], dtype=np.float32)
    lacking = max(0, _DELTA_FRAMES - len(cepstra))
    padded = np.pad(cepstra, ((0, lacking), (0, 0)), mode="edge")
    neighbours = sliding_window_view(padded, _DELTA_FRAMES, axis=0).transpose(0, 2, 1)
    fitted = (kernels @ neighbours).reshape(len(neighbours), -1)
    margin = _DELTA_FRAMES // 2
    return np.pad(fitted, ((margin, margin), (0, 0)), mode="edge")[: len(cepstra)]

"""Sounds that are given as samples and their rate."""

from pathlib import Path

import numpy as np
import soundfile

from lifeclef.common import limits
from lifeclef.common.arrays import Array
from lifeclef.common.errors import LifeclefError
from lifeclef.learn.in_memory import as_array, with_rate

_MOST_CHANNELS = 32  # a longer axis is taken for time
_LOUDEST = 64  # floats may overshoot 1, but this far out they are integers that were not scaled


def write_samples(sound: object, stem: str) -> Path:
    """Write `(samples, rate)` as the 32-bit floats that every recording is decoded to."""
    samples, rate = with_rate(sound, "samples")
    if not limits.LOWEST_SAMPLE_RATE <= rate <= limits.SAMPLE_RATE.most or rate % 1:
        raise LifeclefError(f"its rate is {rate:g}, and should be in whole Hz, such as 48000")
    path = Path(f"{stem}.w64")  # unlike WAV, it holds more than 4 GB
    soundfile.write(path, _scaled(_channels_last(as_array(samples))), int(rate), "FLOAT")
    return path


def _channels_last(samples: Array) -> Array:
    """soundfile puts the channels last, and librosa and torchaudio first."""
    if samples.ndim == 1 or (samples.ndim == 2 and samples.shape[1] <= _MOST_CHANNELS):
        return samples
    if samples.ndim == 2 and len(samples) <= 2:  # more rows may as well be a batch
        return samples.T
    raise LifeclefError(
        f"its shape is {samples.shape}, and a sound's is (samples,) or (samples, channels); give "
        "several sounds as a list of pairs"
    )


def _scaled(samples: Array) -> Array:
    """Bring integers to the range from -1 to 1, as a WAV file's are.

    >>> _scaled(np.array([-32768, 16384], np.int16)), _scaled(np.array([0, 192], np.uint8))
    (array([-1. ,  0.5], dtype=float32), array([-1. ,  0.5], dtype=float32))
    """
    if samples.dtype == np.uint8:
        return samples.astype(np.float32) / 128 - 1
    if samples.dtype.kind == "i" and samples.itemsize <= 4:
        return samples.astype(np.float32) / np.float32(2.0 ** (8 * samples.itemsize - 1))
    if samples.dtype.kind != "f" or not -_LOUDEST <= samples.min() <= samples.max() <= _LOUDEST:
        raise LifeclefError(
            f"it holds {samples.dtype} from {samples.min():g} to {samples.max():g}, and samples "
            "are int16, int32, or floats from -1 to 1"
        )
    return samples.astype(np.float32, copy=False)

"""Synthetic wind, rain and hiss: what a recorder hears when no bird sings."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from lifeclef.common.arrays import Floats


def steady_noises(rate: int) -> Iterator[Floats]:
    """Yield noises from blue to darker than brown, short and long, always the same."""
    random = np.random.default_rng(0)
    for slope, seconds in product((0.5, 0, -0.5, -1, -2), (2, 5, 20)):
        spectrum = np.fft.rfft(random.normal(size=seconds * rate))
        hertz = np.fft.rfftfreq(seconds * rate, 1 / rate)
        yield np.fft.irfft(spectrum * np.maximum(hertz, 100) ** slope).astype(np.float32)

"""Synthetic wind, rain and hiss: what a recorder hears when no bird sings."""

from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np

from lifeclef.bird.distractors import distractors
from lifeclef.bird.front_end import FrontEnd
from lifeclef.common.arrays import Floats
from lifeclef.learn.method import Features

_DISTRACTORS = 140


@cache
def described_noises(front_end: FrontEnd) -> list[Features]:
    return [front_end.describe([noise]) for noise in steady_noises(front_end.rate)]


@cache
def described_distractors(front_end: FrontEnd) -> list[Features]:
    """They are played at the front end's rate, and so move with the range that it hears."""
    return [front_end.describe([sound]) for sound in distractors(_DISTRACTORS)]


def steady_noises(rate: int) -> Iterator[Floats]:
    """Yield noises from blue to darker than brown, short and long, always the same."""
    random = np.random.default_rng(0)
    for slope, seconds in product((0.5, 0, -0.5, -1, -2), (2, 5, 20)):
        spectrum = np.fft.rfft(random.normal(size=seconds * rate))
        hertz = np.fft.rfftfreq(seconds * rate, 1 / rate)
        yield np.fft.irfft(spectrum * np.maximum(hertz, 100) ** slope).astype(np.float32)

"""Synthetic sounds that are no bird: weather, machines, knocks, and mammals' voices.

They teach a model to stay silent where the user has given it no examples of such sounds.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from lifeclef.common.arrays import Floats

RATE = 32_000
_SAMPLES = 4 * RATE
_TIME = np.arange(_SAMPLES) / RATE


def distractors(count: int, seed: int = 0) -> Iterator[Floats]:
    """Yield 4 s sounds at `RATE`, of each kind in turn, over hiss that is faint or loud."""
    random = np.random.default_rng(seed)
    kinds = (_gusts, _drops, _engine, _knocks, _bursts, _barks, _cries)
    for number in range(count):
        sound = kinds[number % len(kinds)](random)
        hiss = _noise(random) * _between(random, 1e-3, 0.5)
        yield (sound / sound.std() + hiss).astype(np.float32)


def _between(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _wander(random: Generator, per_second: float) -> Floats:
    """Give a random curve of about unit size."""
    knots = np.linspace(0, _TIME[-1], 2 + int(per_second * _TIME[-1]))
    return np.interp(_TIME, knots, random.normal(size=len(knots)))


def _coloured(random: Generator, sound: Floats, resonances: int, darkest: float = -1.2) -> Floats:
    """Tilt the spectrum, and raise some broad peaks in it."""
    hertz = np.fft.rfftfreq(_SAMPLES, 1 / RATE)
    gain = np.ones(len(hertz))
    for _ in range(resonances):
        centre = _between(random, 400, 7000)
        width = centre * _between(random, 0.03, 0.3)
        gain += _between(random, 2, 12) / (1 + ((hertz - centre) / width) ** 2)
    gain *= np.maximum(hertz, _between(random, 100, 1500)) ** random.uniform(darkest, darkest + 1.4)
    filtered: Floats = np.fft.irfft(np.fft.rfft(sound) * gain)
    return filtered / float(filtered.std())


def _noise(random: Generator, resonances: int = 0) -> Floats:
    return _coloured(random, random.normal(size=_SAMPLES), resonances)


def _voice(random: Generator, hertz: Floats, breath: float) -> Floats:
    """Give a pulse for each period, with air, through a throat or a pipe."""
    periods = np.cumsum(hertz) / RATE
    pulses = np.diff(periods % 1, prepend=0)
    air = breath * pulses.std() * random.normal(size=_SAMPLES)
    return _coloured(random, pulses + air, resonances=3, darkest=-2)


def _echoing(random: Generator, sound: Floats, seconds: float) -> Floats:
    tail = random.normal(size=_SAMPLES) * np.exp(-np.minimum(_TIME / seconds, 30))
    tail[0] = _between(random, 0.3, 10) * np.linalg.norm(tail)
    return np.fft.irfft(np.fft.rfft(sound) * np.fft.rfft(tail))


def _notes(random: Generator, seconds: float, pause: float) -> Floats:
    """Give the progress, from 0 to 1, through each of a row of notes; 0 in the pauses."""
    progress, start = np.zeros(_SAMPLES), random.uniform(0, 1.5)
    while start < _TIME[-1]:
        length = seconds * random.uniform(0.6, 1.4)
        within = (start <= _TIME) & (start + length > _TIME)
        progress[within] = (_TIME[within] - start) / length
        start += length + pause * random.uniform(0.3, 2)
    return progress


def _gusts(random: Generator) -> Floats:
    swell = random.uniform(0, 1.2) * _wander(random, _between(random, 0.3, 5))
    gusts: Floats = _noise(random, int(random.integers(3))) * np.exp(swell)
    return gusts


def _drops(random: Generator) -> Floats:
    falls = random.random(_SAMPLES) < _between(random, 3, 400) / RATE
    drops = falls * random.lognormal(0, 1.3, _SAMPLES)
    return _coloured(random, _echoing(random, drops, _between(random, 5e-4, 0.01)), 2, -0.7)


def _engine(random: Generator) -> Floats:
    revving = _between(random, 0.005, 0.25) * _wander(random, _between(random, 0.5, 4))
    engine = _voice(random, _between(random, 10, 300) * np.exp(revving), _between(random, 0.1, 2))
    loudness: Floats = np.exp(random.uniform(0, 0.8) * _wander(random, 1))
    return engine * loudness


def _knocks(random: Generator) -> Floats:
    knocks = np.zeros(_SAMPLES)
    beats = np.arange(random.integers(RATE), _SAMPLES, int(RATE * _between(random, 0.12, 1.5)))
    for delay in random.integers(RATE // 20, size=random.integers(1, 4)):
        knocks[(beats + delay) % _SAMPLES] += random.lognormal(0, 0.4, len(beats))
    return _coloured(random, _echoing(random, knocks, _between(random, 0.002, 0.06)), 4, -0.7)


def _bursts(random: Generator) -> Floats:
    progress = _notes(random, _between(random, 0.1, 0.7), _between(random, 0.3, 3))
    sound = _noise(random, 3) + random.random() * _voice(random, 500 - 250 * progress, 0.5)
    burst = sound * np.sqrt(progress) * (1 - progress) ** 2
    return _echoing(random, burst, _between(random, 0.01, 0.15))


def _calls(random: Generator, seconds: float, pause: float, pitch: float, breath: float) -> Floats:
    progress = _notes(random, seconds, pause)
    arch = np.sin(np.pi * progress ** random.uniform(0.4, 1))
    tremble = _between(random, 0.01, 0.1) * _wander(random, _between(random, 3, 30))
    hertz = pitch * np.exp(random.uniform(0.1, 0.6) * (arch - 1) + tremble)
    return _echoing(random, _voice(random, hertz, breath) * arch, _between(random, 0.01, 0.15))


def _barks(random: Generator) -> Floats:
    seconds, pause = _between(random, 0.1, 0.3), _between(random, 0.15, 2)
    return _calls(random, seconds, pause, _between(random, 200, 900), _between(random, 0.1, 2))


def _cries(random: Generator) -> Floats:
    """People's and cattle's: long, and at a pitch under that of nearly all birds."""
    seconds, pause = _between(random, 0.2, 1.8), _between(random, 0.08, 0.6)
    return _calls(random, seconds, pause, _between(random, 110, 650), _between(random, 0.02, 0.7))

"""Training crops for the network: shifted, stretched, mixed and heard from further away.

A crop is (frames, bands) of the front end's levels. Mixing is done on what they stand for, the
power above the noise floor. The ranges were chosen by cross-validation on the training set.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from lifeclef.common.arrays import Floats, Ints

_SHIFT_BANDS, _STRETCH = 2.0, 0.15
_DISTRACTOR_SHARE, _DUET_SHARE, _FAINT_SHARE = 0.12, 0.15, 0.5
_DUET_DB, _FAINT_DB, _DISTANCE_DB, _TILT_DB = (-7, 3), (-30, -10), (-12, 3), (-5, 5)
_LEAST_PEAK = 60  # times the noise floor: distance never takes a song below this
# Targets other than 1: a background species may miss the crop, and a faint one may be inaudible.
_BACKGROUND, _FAINT = 0.3, 0.01


@dataclass(frozen=True)
class Sound:
    levels: Floats
    activity: Floats  # cumulative, from 0 to 1

    @classmethod
    def of(cls, levels: Floats) -> "Sound":
        activity = np.cumsum((levels.astype(np.float32) ** 3).sum(axis=1, dtype=float) + 1e-9)
        return cls(levels, activity / activity[-1])

    def crop(self, frames: int, random: Generator) -> Floats:
        """Give the power around a moment that is drawn by its activity."""
        offsets = (np.arange(frames) - random.uniform(0.15, 0.85) * frames) * np.exp(
            random.uniform(-_STRETCH, _STRETCH)
        )
        rows = np.rint(self.activity.searchsorted(random.random()) + offsets).astype(int)
        inside, bands = (rows >= 0) & (rows < len(self.levels)), self.levels.shape[1]
        margin = int(_SHIFT_BANDS) + 1
        padded = np.zeros((frames, bands + 2 * margin), np.float32)
        padded[inside, margin:-margin] = self.levels[rows[inside]]
        whole, part = divmod(margin + random.uniform(-_SHIFT_BANDS, _SHIFT_BANDS), 1)
        lower, upper = (padded[:, int(whole) + step :][:, :bands] for step in (0, 1))
        power: Floats = np.square(np.square(1 + lower * (1 - part) + upper * part)) - 1
        return power


@dataclass(frozen=True)
class Chorus:
    """Everything that crops are made of."""

    song: Callable[[int], Sound]
    shares: Floats  # how often each song is drawn
    labels: Ints
    backgrounds: Sequence[Sequence[int]]
    distractor: Callable[[Generator], Sound]
    frames: int

    def batch(self, size: int, random: Generator) -> tuple[Floats, Floats]:
        """Give crops, and for each a target from 0 to 1 for every species."""
        targets = np.zeros((size, self.labels.max() + 1), np.float32)
        drawn = random.choice(len(self.labels), (size, 3), p=self.shares)
        mixes = (self._mix(rows, own, random) for rows, own in zip(drawn, targets, strict=True))
        return np.stack([_from_afar(power, random) for power in mixes]), targets

    def _mix(self, rows: Ints, targets: Floats, random: Generator) -> Floats:
        def song(row: int, target: float) -> Sound:
            heard = [self.labels[row], *self.backgrounds[row]]
            wanted = [target] + [target * _BACKGROUND] * len(self.backgrounds[row])
            targets[heard] = np.maximum(targets[heard], wanted)
            return self.song(row)

        def beside(sound: Sound, decibels: tuple[int, int]) -> Floats:
            other = sound.crop(self.frames, random)
            return other * (peak / (float(other.max()) + 1e-3) * _gain(decibels, random))

        if random.random() < _DISTRACTOR_SHARE:
            return self.distractor(random).crop(self.frames, random)
        power = song(rows[0], 1).crop(self.frames, random)
        peak = float(power.max())
        if random.random() < _DUET_SHARE:
            power += beside(song(rows[1], 1), _DUET_DB)
        if random.random() < _FAINT_SHARE:
            faint = song(rows[2], _FAINT) if random.random() < 0.5 else self.distractor(random)
            power += beside(faint, _FAINT_DB)
        return power


def _gain(decibels: tuple[int, int], random: Generator) -> float:
    return float(10 ** (random.uniform(*decibels) / 10))


@cache
def _hiss(frames: int, bands: int) -> Floats:
    """Give the power of noise about its floor."""
    return np.random.default_rng(0).gamma(2, 0.9, (20 * frames, bands)).astype(np.float32) - 1


def _from_afar(power: Floats, random: Generator) -> Floats:
    """Change the loudness and the colour, and give levels again."""
    frames, bands = power.shape
    gain = max(_gain(_DISTANCE_DB, random), min(1, _LEAST_PEAK / (float(power.max()) + 1e-3)))
    power = power * gain * _gain(_TILT_DB, random) ** np.linspace(-1, 1, bands, dtype=np.float32)
    power += max(0, 1 - gain) * _hiss(frames, bands)[random.integers(19 * frames) :][:frames]
    levels: Floats = np.sqrt(np.sqrt(power.clip(0) + 1)) - 1
    return levels

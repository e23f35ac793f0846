"""What the networks share: their settings, what they are taught, and their layers in numpy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from lifeclef.common.arrays import Floats, Ints
from lifeclef.learn.schedule import Schedule
from lifeclef.learn.weights import load_weights, save_weights

_FILE = "perceptrons.safetensors"


@dataclass(frozen=True)
class Training:
    """Chosen by spatial cross-validation on the French forest plots."""

    schedule: Schedule = Schedule(epochs=35, least_steps=200, batch=128, rate=4e-3)
    members: int = 2  # networks whose answers are averaged
    width: int = 256
    noise: float = 0.3  # added to the inputs
    dropout: float = 0.3
    decay: float = 0.3
    other_weight: float = 1.0  # of the loss on other taxa
    balance: float = 0.0  # a species' records weigh 1 / their number, to this power


@dataclass(frozen=True)
class Lessons:
    inputs: Floats  # of the sites, then of the other taxa's sites; the first two are the season
    presence: csr_array
    other_presence: csr_array | None
    frequencies: Floats
    sizes: Ints | None = None  # if a row stands for several sites


@dataclass(frozen=True)
class Perceptrons:
    """Each layer is (members, inputs + 1, outputs), with its biases in the last row."""

    first: Floats
    second: Floats
    last: Floats

    def __call__(self, inputs: Floats) -> Floats:
        values: Floats = inputs.astype(np.float32)[None]
        for layer in (self.first, self.second):
            values = values @ layer[:, :-1] + layer[:, -1:]
            values *= expit(values)
        logits = values @ self.last[:, :-1] + self.last[:, -1:]
        rates: Floats = (1 / (1 + np.exp(-logits.clip(-30, 30)))).mean(axis=0)
        return rates

    def save(self, folder: Path) -> None:
        save_weights(self, folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return load_weights(cls, folder / _FILE)

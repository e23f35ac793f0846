"""`mfcc-baseline`: the mean and deviation of LifeCLEF's features, for researchers to cite."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lifeclef.bird.audio import read_pieces
from lifeclef.bird.listening import Listener
from lifeclef.bird.mel import Mel, noise_floor
from lifeclef.bird.mfcc import COEFFICIENTS, LIFECLEF_MEL, cepstra_with_deltas, to_decibels
from lifeclef.common.arrays import Floats
from lifeclef.learn.encoders import VectorMethod
from lifeclef.learn.method import Features


@dataclass(frozen=True)
class MfccStatistics(Listener):
    """Reads the paper's audio: 44.1 kHz, and the right channel."""

    mel: Mel = LIFECLEF_MEL
    coefficients: int = COEFFICIENTS
    piece_seconds: float = 60

    @property
    def rate(self) -> int:
        return self.mel.rate

    def read(self, path: Path, seconds: float | None = None) -> Iterator[Floats]:
        return read_pieces(path, self.rate, seconds or self.piece_seconds, "right")

    def describe(self, sound: Iterable[Floats]) -> Features:
        count, sums, squares = 0, np.zeros(3 * self.coefficients), np.zeros(3 * self.coefficients)
        for piece in sound:
            power = self.mel.power(piece)
            if not count:
                background = np.log(noise_floor(power) + 1e-12)
            frames = cepstra_with_deltas(to_decibels(power), self.coefficients)
            centre = frames.mean(axis=0)
            frames -= centre  # so that float32 is enough for the squares
            count += len(frames)
            sums += len(frames) * centre.astype(float)
            squares += len(frames) * centre.astype(float) ** 2
            squares += np.einsum("ij,ij->j", frames, frames)
        mean = sums / count
        deviation = np.sqrt((squares / count - mean**2).clip(0))
        vector = np.concatenate([mean, deviation], dtype=np.float32)
        return {"vector": vector, "background": background}


@dataclass(frozen=True)
class MfccBaseline(VectorMethod):
    preprocessing: MfccStatistics = MfccStatistics()

    def extractor(self, model: Path | None = None) -> MfccStatistics:
        return self.preprocessing

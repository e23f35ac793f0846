"""`mfcc-baseline`: the mean and deviation of LifeCLEF's features, for researchers to cite."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lifeclef.bird.audio import read_pieces
from lifeclef.bird.mel import Mel, noise_floor
from lifeclef.bird.mfcc import COEFFICIENTS, LIFECLEF_MEL, cepstra_with_deltas, to_decibels
from lifeclef.learn.encoders import VectorMethod
from lifeclef.learn.method import Extractor, Features


@dataclass(frozen=True)
class MfccStatistics(Extractor):
    """Reads the paper's audio: 44.1 kHz, and the right channel."""

    mel: Mel = LIFECLEF_MEL
    coefficients: int = COEFFICIENTS
    piece_seconds: float = 60

    def __call__(self, path: Path) -> Features:
        count, sums, squares = 0, np.zeros(3 * self.coefficients), np.zeros(3 * self.coefficients)
        for piece in read_pieces(path, self.mel.rate, self.piece_seconds, "right"):
            power = self.mel.power(piece)
            if not count:
                background = np.log(noise_floor(power) + 1e-12)
            frames = cepstra_with_deltas(to_decibels(power), self.coefficients).astype(float)
            count += len(frames)
            sums += np.ones(len(frames)) @ frames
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

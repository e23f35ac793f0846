"""`fisher`: Fisher vectors of dense SIFT, as the 2013 winner on natural photos did it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lifeclef.common.arrays import Array, Floats
from lifeclef.common.errors import LifeclefError
from lifeclef.learn.codebook import Codebook, fit_codebook
from lifeclef.learn.encoders import Encoder, EncoderMethod
from lifeclef.learn.method import Examples, Features
from lifeclef.learn.weights import load_weights, save_weights
from lifeclef.plant.sift import FULL_SCALE, DenseSift

_CODEBOOK = "codebook.safetensors"
_TRAINING_DESCRIPTORS = 50_000


def _decoded(descriptors: Array) -> Floats:
    return descriptors.astype(np.float32) / FULL_SCALE


@dataclass(frozen=True)
class FisherEncoder(Encoder):
    codebook: Codebook

    def encode(self, features: Features) -> Floats:
        return self.codebook.fisher_vector(_decoded(features["descriptors"]))

    def save(self, folder: Path) -> None:
        save_weights(self.codebook, folder / _CODEBOOK)


@dataclass(frozen=True)
class Fisher(EncoderMethod):
    preprocessing: DenseSift = DenseSift()
    dimensions: int = 64
    words: int = 64  # twice as many gained nothing on the leaf training set

    def extractor(self, model: Path | None = None) -> DenseSift:
        return self.preprocessing

    def fit_encoder(self, examples: Examples, seed: int) -> FisherEncoder:
        random = np.random.default_rng(seed)
        each = np.clip(_TRAINING_DESCRIPTORS // len(examples), 1, 200)
        found = (features["descriptors"] for features in examples)
        sample = [random.choice(descriptors, each) for descriptors in found if len(descriptors)]
        if not sample:
            raise LifeclefError("The training pictures are blank.")
        descriptors = _decoded(np.concatenate(sample))
        return FisherEncoder(fit_codebook(descriptors, self.dimensions, self.words, seed))

    def load_encoder(self, folder: Path) -> FisherEncoder:
        return FisherEncoder(load_weights(Codebook, folder / _CODEBOOK))

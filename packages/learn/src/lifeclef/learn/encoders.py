"""Methods that are an encoder under the shared head, as most are."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from lifeclef.common.arrays import Floats
from lifeclef.learn.head import Head
from lifeclef.learn.method import Examples, Extractor, Features, Scored
from lifeclef.learn.weights import load_weights, save_weights

_HEAD = "head.safetensors"
_SCALING = "scaling.safetensors"


class Encoder(Protocol):
    """Turns a record's features into one vector, always of the same length."""

    @property
    def extractor(self) -> Extractor: ...

    def encode(self, features: Features) -> Floats: ...

    def save(self, folder: Path) -> None: ...


@dataclass(frozen=True)
class HeadScorer:
    encoder: Encoder
    head: Head

    @property
    def extractor(self) -> Extractor:
        return self.encoder.extractor

    def score(self, records: Sequence[Features]) -> Scored:
        vectors = _encode(self.encoder, records)
        embeddings = self.head.embed(vectors)
        return Scored(self.head.score(vectors, embeddings), embeddings)

    def save(self, folder: Path) -> None:
        self.encoder.save(folder)
        save_weights(self.head, folder / _HEAD)


class EncoderMethod(ABC):
    """Supply the encoder, and this is a `Method`."""

    @abstractmethod
    def extractor(self) -> Extractor: ...

    @abstractmethod
    def fit_encoder(self, examples: Examples, seed: int) -> Encoder: ...

    @abstractmethod
    def load_encoder(self, folder: Path) -> Encoder: ...

    def fit(self, examples: Examples, seed: int) -> HeadScorer:
        from lifeclef.learn.head_fitting import fit_head  # workers start faster without it

        encoder = self.fit_encoder(examples, seed)
        vectors = _encode(encoder, examples)
        return HeadScorer(encoder, fit_head(vectors, examples.labels, examples.groups, seed))

    def load(self, folder: Path) -> HeadScorer:
        return HeadScorer(self.load_encoder(folder), load_weights(Head, folder / _HEAD))


@dataclass(frozen=True)
class Scaling:
    mean: Floats
    deviation: Floats


@dataclass(frozen=True)
class Standardiser:
    """Puts measurements of different units on one scale."""

    extractor: Extractor
    scaling: Scaling

    def encode(self, features: Features) -> Floats:
        standard: Floats = (features["vector"] - self.scaling.mean) / self.scaling.deviation
        return standard

    def save(self, folder: Path) -> None:
        save_weights(self.scaling, folder / _SCALING)


class VectorMethod(EncoderMethod):
    """Supply an extractor that gives a `vector` of measurements, and this is a `Method`."""

    def fit_encoder(self, examples: Examples, seed: int) -> Standardiser:
        vectors = np.array([features["vector"] for features in examples])
        deviation = vectors.std(axis=0)
        scaling = Scaling(vectors.mean(axis=0), np.where(deviation > 1e-6, deviation, 1))
        return Standardiser(self.extractor(), scaling)

    def load_encoder(self, folder: Path) -> Standardiser:
        return Standardiser(self.extractor(), load_weights(Scaling, folder / _SCALING))


def _encode(encoder: Encoder, records: Iterable[Features]) -> Floats:
    return np.array([encoder.encode(features) for features in records], dtype=np.float32)

"""Methods that are an encoder under the shared head, as most are."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from lifeclef.common.arrays import Floats
from lifeclef.learn.head import Head
from lifeclef.learn.method import Credit, Examples, Features, Method, Part, Scored, Scorer
from lifeclef.learn.progress import track
from lifeclef.learn.vectors import unit
from lifeclef.learn.weights import load_weights, save_weights
from lifeclef.learn.workers import map_threads

_HEAD = "head.safetensors"
_SCALING = "scaling.safetensors"


class Encoder(Part, ABC):
    """Turns a record's features into one vector, always of the same length."""

    @abstractmethod
    def encode(self, features: Features) -> Floats: ...


@dataclass(frozen=True)
class HeadScorer(Scorer):
    encoder: Encoder
    head: Head

    def credits(self) -> list[Credit]:
        return self.encoder.credits()

    def score(self, records: Sequence[Features]) -> Scored:
        vectors = _encode(self.encoder, records)
        return Scored(self.head.score(vectors, self.head.embed(vectors)), unit(vectors))

    def save(self, folder: Path) -> None:
        self.encoder.save(folder)
        save_weights(self.head, folder / _HEAD)


class EncoderMethod(Method):
    """Supply the extractor and the encoder."""

    @abstractmethod
    def fit_encoder(self, examples: Examples, seed: int) -> Encoder: ...

    @abstractmethod
    def load_encoder(self, folder: Path) -> Encoder: ...

    @property
    def tunes_head(self) -> bool:
        """If not, the head keeps its usual settings, as suits records from few observations."""
        return True

    def blanks(self) -> Sequence[Features]:
        """Give the features of made-up records that hold no species, for the head to reject."""
        return ()

    def fit(self, examples: Examples, seed: int) -> HeadScorer:
        from lifeclef.learn.head_fitting import fit_head  # workers start faster without it

        encoder = self.fit_encoder(examples, seed)
        if self.uses_all_cores:
            jobs = [partial(_encode_row, encoder, examples, row) for row in range(len(examples))]
            vectors = np.array(list(track(map_threads(jobs), len(jobs), "Encoding")), np.float32)
        else:
            vectors = _encode(encoder, examples)
        blanks = _encode(encoder, chain(self.blanks(), examples.unknowns or ()))
        labels, groups = examples.labels, examples.groups
        head = fit_head(vectors, labels, groups, seed, blanks, tune=self.tunes_head)
        return HeadScorer(encoder, head)

    def load(self, folder: Path) -> HeadScorer:
        return HeadScorer(self.load_encoder(folder), load_weights(Head, folder / _HEAD))


@dataclass(frozen=True)
class Scaling:
    mean: Floats
    deviation: Floats


@dataclass(frozen=True)
class Standardiser(Encoder):
    """Puts measurements of different units on one scale."""

    scaling: Scaling

    def encode(self, features: Features) -> Floats:
        standard: Floats = (features["vector"] - self.scaling.mean) / self.scaling.deviation
        return standard

    def save(self, folder: Path) -> None:
        save_weights(self.scaling, folder / _SCALING)


class VectorMethod(EncoderMethod):
    """Supply an extractor that gives a `vector` of measurements."""

    def fit_encoder(self, examples: Examples, seed: int) -> Standardiser:
        vectors = np.array([features["vector"] for features in examples])
        deviation = vectors.std(axis=0)
        scaling = Scaling(vectors.mean(axis=0), np.where(deviation > 1e-6, deviation, 1))
        return Standardiser(scaling)

    def load_encoder(self, folder: Path) -> Standardiser:
        return Standardiser(load_weights(Scaling, folder / _SCALING))


class AsItIs(Encoder):
    def encode(self, features: Features) -> Floats:
        return features["vector"]


class EmbeddingMethod(EncoderMethod):
    """Supply an extractor that gives a `vector` whose entries already share one scale."""

    def fit_encoder(self, examples: Examples, seed: int) -> AsItIs:
        return AsItIs()

    def load_encoder(self, folder: Path) -> AsItIs:
        return AsItIs()


def _encode_row(encoder: Encoder, examples: Examples, row: int) -> Floats:
    return encoder.encode(examples[row])


def _encode(encoder: Encoder, records: Iterable[Features]) -> Floats:
    return np.array([encoder.encode(features) for features in records], dtype=np.float32)

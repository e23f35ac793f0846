"""`birdnet`: BirdNET's embeddings under the shared head, helped by its own opinion.

The pooling and the two constants were chosen by cross-validation on the training set.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lifeclef.bird.birdnet_files import CREDIT, NAME, find_birdnet
from lifeclef.bird.encoder import SAVED, NetworkListener
from lifeclef.bird.tflite_network import TfliteNetwork
from lifeclef.common.arrays import Floats, Ints
from lifeclef.learn.encoders import EmbeddingMethod, HeadScorer
from lifeclef.learn.method import Examples, Features, Method, Scored, Scorer
from lifeclef.learn.weights import load_weights, save_weights

_RATE, _SAMPLES = 48_000, 144_000
_COLUMNS = "birdnet-columns.safetensors"
_LEAST_LOGIT = -4.0  # below this, BirdNET's opinion of a species is noise
_FAINT_LOGIT, _SILENT_LOGIT = -9.0, -20.0  # the first is a probability of 0.0001
_OWN_SHARE = 0.35  # of the score, at a logit of 0


@dataclass(frozen=True)
class BirdnetListener(NetworkListener):
    sample_rate: int = _RATE
    samples: int = _SAMPLES

    @property
    def frequencies(self) -> tuple[float, float]:
        return 0.0, 15_000.0

    def describe_window(self, sound: Floats) -> Features:
        """Faint logits are made alike, so that a window takes a sixth of the room in the cache."""
        features = self.describe([sound])
        logits = features["logits"]
        return {**features, "logits": np.where(logits < _FAINT_LOGIT, _SILENT_LOGIT, logits)}

    def hear(self, window: Floats) -> tuple[Floats, float, dict[str, Floats]]:
        """A window counts for as much as BirdNET hears anything in it."""
        (logits,), (embedding,) = self.network.run(window[None])
        return embedding, 1 / (1 + np.exp(-float(logits.max()))), {"logits": logits}


@dataclass(frozen=True)
class Columns:
    of_species: Ints  # among BirdNET's logits; -1 for a species or a call type that it lacks


@dataclass(frozen=True)
class BirdnetScorer(Scorer):
    head: HeadScorer
    columns: Columns

    def score(self, records: Sequence[Features]) -> Scored:
        scored, columns = self.head.score(records), self.columns.of_species
        logits = np.array([features["logits"][columns] for features in records])
        opinion = np.where(columns >= 0, (1 - logits / _LEAST_LOGIT).clip(0), scored.scores)
        return Scored(scored.scores + _OWN_SHARE * opinion, scored.embeddings)

    def save(self, folder: Path) -> None:
        self.head.save(folder)
        save_weights(self.columns, folder / _COLUMNS)


@dataclass(frozen=True)
class _Embeddings(EmbeddingMethod):
    backbone: str

    def extractor(self, model: Path | None = None) -> BirdnetListener:
        path = model / f"{SAVED}.tflite" if model else find_birdnet(self.backbone).network
        return BirdnetListener(TfliteNetwork(path), credit=CREDIT)


@dataclass(frozen=True)
class Birdnet(Method):
    backbone: str = NAME  # or its folder

    def extractor(self, model: Path | None = None) -> BirdnetListener:
        return _Embeddings(self.backbone).extractor(model)

    def fit(self, examples: Examples, seed: int) -> BirdnetScorer:
        from lifeclef.common.taxa import Taxa  # workers start faster without it

        firsts = np.unique(examples.labels, return_index=True)[1]
        species = [examples.names[row][0] for row in examples.rows[firsts]]
        classes = find_birdnet(self.backbone).classes()
        names = [name for pair in classes for name in pair]  # scientific or common
        taxa = Taxa([*names, *species])
        column = {number: place // 2 for place, number in enumerate(taxa.numbers(names).tolist())}
        columns = np.array([column.get(number, -1) for number in taxa.numbers(species).tolist()])
        return BirdnetScorer(_Embeddings(self.backbone).fit(examples, seed), Columns(columns))

    def load(self, folder: Path) -> BirdnetScorer:
        head = _Embeddings(self.backbone).load(folder)
        return BirdnetScorer(head, load_weights(Columns, folder / _COLUMNS))


@dataclass(frozen=True)
class OwnLogits(Scorer):
    """BirdNET as it comes: the greatest logit of each species in any window."""

    columns: Ints

    def score(self, records: Sequence[Features]) -> Scored:
        logits = np.array([features["logits"][self.columns] for features in records])
        return Scored(logits, np.array([features["vector"] for features in records]))

"""`cnn`: a small network on the mel spectrogram, trained from scratch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from lifeclef.bird.augmentation import Chorus, Sound
from lifeclef.bird.front_end import STEADIED, FrontEnd
from lifeclef.bird.noise import described_distractors
from lifeclef.common.arrays import Floats
from lifeclef.learn.backbones import kept_in_cache
from lifeclef.learn.method import FOLDS, Examples, Features, Method, Scored, Scorer
from lifeclef.learn.onnx_network import OnnxNetwork
from lifeclef.learn.schedule import Schedule
from lifeclef.learn.vectors import unit

_NETWORK = "songs.onnx"
_USUAL_RECORDS = 300  # beyond these, the steps grow with the square root of the data
# Of the distractors that are drawn: a few real ones must not crowd the synthetic kinds out.
_MOST_REAL_SHARE, _UNKNOWNS_FOR_ALL = 0.7, 30
_SOUNDS_IN_MEMORY = 512
_FRAMES_FOR_A_CROP = 170  # only the liveliest crops are heard: 4 of the 9 in five seconds
_MOST_CROPS = 48
_CROPS_AT_ONCE = 8  # more fall out of the processor's cache


@dataclass(frozen=True)
class SongScorer(Scorer):
    network: OnnxNetwork
    frames: int

    def score(self, records: Sequence[Features]) -> Scored:
        scores, embeddings = zip(*(self._hear(one["levels"]) for one in records), strict=True)
        return Scored(np.array(scores), unit(np.array(embeddings)))

    def _hear(self, levels: Floats) -> tuple[Floats, Floats]:
        """Pool the crops by their energy and by their maximum, which did better together."""
        crops, energies = liveliest_crops(levels, self.frames)
        starts = range(0, len(crops), _CROPS_AT_ONCE)
        outputs = [self.network.run(crops[start:][:_CROPS_AT_ONCE]) for start in starts]
        logits, embeddings = map(np.concatenate, zip(*outputs, strict=True))
        weights = energies / energies.sum()
        return (weights @ logits + logits.max(axis=0)) / 2, weights @ embeddings

    def save(self, folder: Path) -> None:
        self.network.save(folder / _NETWORK)


def liveliest_crops(levels: Floats, frames: int) -> tuple[Floats, Floats]:
    """Give the crops of most energy that overlap by at most half, and their energies."""
    padded = np.zeros((max(frames, len(levels)), levels.shape[1]), np.float32)
    padded[: len(levels)] = levels
    count = 1 + math.ceil((len(padded) - frames) / (frames // 2))
    starts = np.linspace(0, len(padded) - frames, count).astype(int)
    running = np.cumsum(np.r_[0, np.einsum("ij,ij->i", padded, padded)], dtype=float)
    energies = running[starts + frames] - running[starts] + 1e-9
    heard = min(_MOST_CROPS, max(2, math.ceil(len(padded) / _FRAMES_FOR_A_CROP)))
    best = np.argsort(-energies, kind="stable")[:heard]
    crops = np.stack([padded[start : start + frames] for start in starts[best]])
    return crops, energies[best].astype(np.float32)


class TrainsSongs(Method):
    """The network is small enough for five folds, side by side on a core each."""

    @property
    def is_slow(self) -> bool:
        return True

    @property
    def folds(self) -> int:
        return FOLDS

    @property
    def uses_all_cores(self) -> bool:
        return False


@dataclass(frozen=True)
class Cnn(TrainsSongs):
    """The settings were chosen by cross-validation on the training set, to fit two cores."""

    preprocessing: FrontEnd = STEADIED
    frequencies: tuple[float, float] | None = None  # in Hz, in place of the front end's
    schedule: Schedule = Schedule(epochs=90, least_steps=150, batch=32, rate=0.07)
    frames: int = 128  # of a crop: a second

    def extractor(self, model: Path | None = None) -> FrontEnd:
        return self.preprocessing.within(self.frequencies)

    def fit(self, examples: Examples, seed: int) -> SongScorer:
        def train(path: Path) -> None:
            from lifeclef.bird.network import train_songs  # imports torch

            records = min(len(examples), round(math.sqrt(_USUAL_RECORDS * len(examples))))
            train_songs(self._chorus(examples), self.schedule, records, seed, path)

        trained = kept_in_cache("songs", (self, seed, examples.fingerprint()), train)
        return SongScorer(trained.network, self.frames)

    def load(self, folder: Path) -> SongScorer:
        return SongScorer(OnnxNetwork(folder / _NETWORK), self.frames)

    def _chorus(self, examples: Examples) -> Chorus:
        from lifeclef.learn.networks.trainer import balanced_shares

        synthetic = [Sound.of(one["levels"]) for one in described_distractors(self.extractor())]
        unknowns = examples.unknowns or examples.subset(np.zeros(len(examples), bool))

        real_share = min(_MOST_REAL_SHARE, len(unknowns) / _UNKNOWNS_FOR_ALL)

        @lru_cache(_SOUNDS_IN_MEMORY)
        def sound(row: int) -> Sound:
            return Sound.of(examples.store[row]["levels"])

        def distractor(random: np.random.Generator) -> Sound:
            if real_share and random.random() < real_share:
                return sound(random.choice(unknowns.rows))
            return synthetic[random.integers(len(synthetic))]

        # Halfway to equal shares: a rare species' few recordings are soon known by heart.
        shares = np.sqrt(balanced_shares(examples.labels, examples.groups))
        return Chorus(
            lambda position: sound(examples.rows[position]),
            shares / shares.sum(),
            examples.labels,
            examples.background_labels(),
            distractor,
            self.frames,
        )

"""`fused`: the network and the patches, which hear one spectrogram and err on different songs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lifeclef.bird.cnn import Cnn, SongScorer, TrainsSongs
from lifeclef.bird.front_end import FrontEnd
from lifeclef.bird.patches import MFCC, PeakPatches
from lifeclef.learn.method import Examples, Features, Scored, Scorer
from lifeclef.learn.vectors import unit


@dataclass(frozen=True)
class FusedScorer(Scorer):
    cnn: SongScorer
    mfcc: Scorer
    mfcc_weight: float

    def score(self, records: Sequence[Features]) -> Scored:
        cnn, mfcc = self.cnn.score(records), self.mfcc.score(records)
        embeddings = unit(np.hstack([cnn.embeddings, mfcc.embeddings]))
        return Scored(cnn.scores + self.mfcc_weight * mfcc.scores, embeddings)

    def save(self, folder: Path) -> None:
        self.cnn.save(folder)
        self.mfcc.save(folder)


@dataclass(frozen=True)
class FusedSongs(TrainsSongs):
    """A fixed weight, chosen by cross-validation, spares the nested folds of an `Ensemble`."""

    cnn: Cnn = Cnn()
    mfcc: PeakPatches = MFCC
    mfcc_weight: float = 12.0

    def extractor(self, model: Path | None = None) -> FrontEnd:
        return self.cnn.extractor()

    def fit(self, examples: Examples, seed: int) -> FusedScorer:
        mfcc = replace(self.mfcc, preprocessing=self.extractor(), frequencies=None)
        return FusedScorer(self.cnn.fit(examples, seed), mfcc.fit(examples, seed), self.mfcc_weight)

    def load(self, folder: Path) -> FusedScorer:
        return FusedScorer(self.cnn.load(folder), self.mfcc.load(folder), self.mfcc_weight)

"""What a worker does with each file of a prediction. It imports little, to start quickly."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lifeclef.common.arrays import Floats
from lifeclef.learn.embeddings import remembered
from lifeclef.learn.method import Extractor, Features, Scorer


@dataclass(frozen=True)
class FileScorer:
    """Files are scored one at a time, so no answer can depend on its neighbours."""

    extractor: Extractor
    scorer: Scorer

    def __call__(self, path: Path) -> dict[str, Floats]:
        """Give the fields of the file's `Scored`."""
        features = map(self.extractor, [path])
        if self.extractor.is_frozen_network:
            return self._score(remembered(self.extractor, [path], lambda: features))
        return self._score(features)

    def _score(self, features: Iterable[Features]) -> dict[str, Floats]:
        return vars(self.scorer.score(list(features)))

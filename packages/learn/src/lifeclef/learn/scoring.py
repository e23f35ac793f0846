"""What a worker does with each file of a prediction. It imports little, to start quickly."""

from dataclasses import dataclass
from pathlib import Path

from lifeclef.common.arrays import Floats
from lifeclef.learn.method import Extractor, Scorer


@dataclass(frozen=True)
class FileScorer:
    """Files are scored one at a time, so no answer can depend on its neighbours."""

    extractor: Extractor
    scorer: Scorer

    def __call__(self, path: Path) -> dict[str, Floats]:
        """Give the fields of the file's `Scored`."""
        return vars(self.scorer.score([self.extractor(path)]))

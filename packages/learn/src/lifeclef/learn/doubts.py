"""Doubting labels: a noisy set's are dropped, and a trusted set's are listed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Floats, Ints
from lifeclef.learn.calibration import Calibration
from lifeclef.learn.method import Examples, Extractor, Method, Scorer
from lifeclef.learn.validation import score_rows

# A label is doubted when its probability, over that of the likeliest answer, is below these.
NOISY_ODDS = 0.25
TRUSTED_ODDS = 0.02
NONE_OF_THESE = "(none of these)"


def label_odds(probabilities: Floats, labels: Ints) -> Floats:
    """Give each label's probability over the highest, "none of these" included."""
    odds: Floats = probabilities[np.arange(len(labels)), labels] / probabilities.max(axis=1)
    return odds


def list_doubts(
    queries: Sequence[str], labels: Ints, probabilities: Floats, species: Sequence[str], odds: float
) -> pd.DataFrame:
    """List the records whose label has less than these odds, the least likely first."""
    names, found = np.array([*species, NONE_OF_THESE]), label_odds(probabilities, labels)
    table = pd.DataFrame(
        {
            "query": queries,
            "species": names[labels],
            "probability": probabilities[np.arange(len(labels)), labels],
            "likelier": names[probabilities.argmax(axis=1)],
            "likelier_probability": probabilities.max(axis=1),
        }
    )
    return table[found < odds].sort_values("probability", ignore_index=True)


@dataclass(frozen=True)
class WithNoisy(Method):
    """Fits on trusted examples, lets that model filter the noisy ones, and fits again on both.

    All of that happens within each fold, so the held-out score of this method is honest.
    """

    method: Method
    trusted: Examples  # all of them
    noisy: Examples  # in the same store, with the same numbers for species
    calibration: Calibration

    @property
    def is_slow(self) -> bool:
        return self.method.is_slow

    @property
    def uses_all_cores(self) -> bool:
        return self.method.uses_all_cores

    def extractor(self, model: Path | None = None) -> Extractor:
        return self.method.extractor(model)

    def load(self, folder: Path) -> Scorer:
        return self.method.load(folder)

    def fit(self, examples: Examples, seed: int) -> Scorer:
        species = np.unique(self.trusted.labels[np.isin(self.trusted.rows, examples.rows)])
        held_out = np.setdiff1d(self.trusted.groups, examples.groups)
        usable = np.isin(self.noisy.labels, species) & ~np.isin(self.noisy.groups, held_out)
        rows = np.flatnonzero(usable)
        judge = self.method.fit(examples, seed)
        if not len(rows):
            return judge
        labels = species.searchsorted(self.noisy.labels[rows])
        odds = [
            label_odds(self.calibration.probabilities(scores), labels[part])
            for part, scores in score_rows(judge, self.noisy, rows)
        ]
        is_kept = np.concatenate(odds) >= NOISY_ODDS
        both = replace(
            examples,
            rows=np.concatenate([examples.rows, self.noisy.rows[rows[is_kept]]]),
            labels=np.concatenate([examples.labels, labels[is_kept]]),
            groups=np.concatenate([examples.groups, self.noisy.groups[rows[is_kept]]]),
        )
        return self.method.fit(both, seed)

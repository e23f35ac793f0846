"""From queries' probabilities to the rows of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Bools
from lifeclef.common.errors import LifeclefError
from lifeclef.common.runs import run_from_scores
from lifeclef.learn.calibration import Calibration
from lifeclef.learn.stream import Judged
from lifeclef.learn.taxonomy import HigherTaxa


@dataclass(frozen=True)
class Answering:
    species: Sequence[str]
    class_ids: Mapping[str, str]
    higher_taxa: Sequence[HigherTaxa]
    calibration: Calibration
    top: int
    precision: float

    def __post_init__(self) -> None:
        if self.top < 1 or not 0 < self.precision <= 1:
            raise LifeclefError("top must be at least 1, and precision between 0 and 1.")

    def rows(self, queries: Sequence[str], judged: Judged) -> pd.DataFrame:
        named, listed = judged.probabilities[:, :-1], min(self.top, len(self.species))
        run = run_from_scores(queries, self.species, named, self.top)
        run["unknown"] = np.repeat(judged.probabilities[:, -1], listed)
        is_accepted = self.accepts(judged)
        run["accepted"] = np.repeat(is_accepted, listed) & (run["rank"] == 1)
        if self.class_ids:
            run["class_id"] = run["species"].map(self.class_ids).fillna("")
        if self.higher_taxa:
            rolled_up = self._roll_up(judged, ~is_accepted).set_axis(run.index[::listed])
            run = run.join(rolled_up).fillna({"higher_taxon": "", "higher_rank": ""})
        return run

    def accepts(self, judged: Judged) -> Bools:
        """Say whose best species is sure enough."""
        best = judged.probabilities[:, :-1].argmax(axis=1)
        own = judged.cautious[np.arange(len(best)), best]
        return self.calibration.accepts(own, self.precision, best, judged.strictness)

    def _roll_up(self, judged: Judged, is_open: Bools) -> pd.DataFrame:
        """Name the lowest taxon that is as sure as a species has to be."""
        count = len(is_open)
        names, ranks = np.full((2, count), "", dtype=object)
        probabilities = np.full(count, np.nan)
        for taxa in self.higher_taxa:
            sums = taxa.sum(judged.probabilities)
            best = np.arange(count), sums.argmax(axis=1)
            own = taxa.sum(judged.cautious)[best]
            is_named = is_open & (ranks == "") & self.calibration.accepts(own, self.precision)
            names[is_named] = np.array(taxa.names)[best[1][is_named]]
            ranks[is_named], probabilities[is_named] = taxa.rank, sums[best][is_named]
        columns = {"higher_taxon": names, "higher_rank": ranks, "higher_probability": probabilities}
        return pd.DataFrame(columns).astype({"higher_taxon": "str", "higher_rank": "str"})

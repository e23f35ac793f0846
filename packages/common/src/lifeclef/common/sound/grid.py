"""The challenges' scores: rankings of the 5 s windows of soundscapes."""

import logging

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Bools, Floats, Ints, sum_by
from lifeclef.common.errors import counted
from lifeclef.common.figures import Figure, Mean, MeanOverSpecies
from lifeclef.common.limits import MOST_SECONDS
from lifeclef.common.pairing import Pairing
from lifeclef.common.rankings import Rankings
from lifeclef.common.sound import spans
from lifeclef.common.sound.event_tables import WINDOW_SECONDS

log = logging.getLogger(__name__)

_PADDING_ROWS = 5  # Kaggle's
_WINDOWS = MOST_SECONDS // WINDOW_SECONDS + 1  # more than any recording has


class Grid:
    """The (window, species) pairs that are scored or true. All others are unlisted and absent."""

    def __init__(self, found: pd.DataFrame, true: pd.DataFrame, pairing: Pairing) -> None:
        self._species = max(1, len(pairing.species))
        self._classes = np.union1d(
            true["taxon"], (found if pairing.run.is_matrix else true)["taxon"]
        )
        if pairing.known is not None:
            self._classes = np.flatnonzero(pairing.known)
        count, scores = len(pairing.recordings), found["probability"].to_numpy()
        is_whole = np.isinf(pairing.listed["end"].to_numpy())
        whole = np.bincount(pairing.listed["recording"][is_whole], minlength=count) > 0
        listed = np.unique(self._windows(pairing.listed[~is_whole])[1])
        row, window = self._windows(found)
        is_kept = whole[window // _WINDOWS] | pd.Series(window).isin(listed).to_numpy()
        is_kept &= (scores[row] != 0) | (scores.min(initial=0) < 0)  # 0 ties with the unlisted
        row, window = row[is_kept], window[is_kept]
        pairs = window * self._species + found["taxon"].to_numpy()[row]
        best = spans.best_of_each(pairs, scores[row])
        pairs, scores = pairs[best], scores[row[best]]
        row, window = self._windows(true)
        present = np.unique(window * self._species + true["taxon"].to_numpy()[row])
        missed = present[~pd.Series(present).isin(pairs).to_numpy()]
        pairs = np.append(pairs, missed)
        self._scores = np.append(scores, np.full(len(missed), -np.inf))
        self._is_present = pd.Series(pairs).isin(present).to_numpy()
        self._window, self._taxon = np.divmod(pairs, self._species)
        self._recording = self._window // _WINDOWS
        self.sizes = np.where(
            whole,
            self._whole_sizes(pairing, whole),
            np.bincount(listed // _WINDOWS, minlength=count),
        )
        self._by_species = Rankings(
            self._taxon, self._recording, self._scores, self._is_present, self._species
        )

    @staticmethod
    def _windows(rows: pd.DataFrame) -> tuple[Ints, Ints]:
        """Number the windows of all recordings together."""
        row, window = spans.windows_of(rows)
        return row, rows["recording"].to_numpy()[row] * _WINDOWS + window

    def _whole_sizes(self, pairing: Pairing, whole: Bools) -> Ints:
        """A recording of unknown length is taken to end with its last event."""
        durations = pairing.recordings.reindex(columns=["duration"])["duration"]
        if guessed := int((durations.isna() & whole).sum()):
            log.warning(
                "The run does not give the duration of %s, so auc and padded_cmap count only the "
                "windows up to the last event.",
                counted(guessed, "recording"),
            )
        sizes = spans.window_counts(durations.fillna(0).to_numpy(float))
        np.maximum.at(sizes, self._recording, self._window % _WINDOWS + 1)
        return sizes

    def _aucs(self, weights: Floats) -> Floats:
        return self._by_species.roc_aucs(weights, self.sizes)

    def per_species(self) -> dict[str, Floats]:
        once = np.ones(len(self.sizes))
        precisions = self._by_species.average_precisions(once)
        return {"average_precision": precisions, "auc": self._aucs(once)}

    def figures(self) -> dict[str, Figure]:
        return {
            "cmap": MeanOverSpecies(self._by_species.average_precisions, tests_species=False),
            "rmap": self._retrieval(),
            "auc": MeanOverSpecies(self._aucs, tests_species=False),
            "padded_cmap": self._padded(),
        }

    def _retrieval(self) -> Figure:
        """Each annotated window ranks the species."""
        codes, windows = pd.factorize(self._window)
        by_window = Rankings(codes, self._taxon, self._scores, self._is_present, len(windows))
        precisions = by_window.average_precisions(np.ones(self._species))
        recording, count = windows // _WINDOWS, len(self.sizes)
        annotated = sum_by(recording, ~np.isnan(precisions), count)
        return Mean(
            sum_by(recording, np.nan_to_num(precisions), count) / annotated.clip(1), annotated
        )

    def _padded(self) -> Figure:
        """The padding is one more recording, in which every species is present and scores 1."""
        ones = np.ones(len(self._classes), np.int64)
        rankings = Rankings(
            np.append(self._taxon, self._classes),
            np.append(self._recording, ones * len(self.sizes)),
            np.append(self._scores, ones),
            np.append(self._is_present, ones > 0),
            self._species,
        )
        sizes = np.append(self.sizes, 1)
        return MeanOverSpecies(
            lambda weights: rankings.stepwise_precisions(np.append(weights, _PADDING_ROWS), sizes),
            tests_species=False,
        )

"""Scores for sound: events found, and the challenges' rankings of 5 s windows."""

import logging

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Floats, Ints, sum_by
from lifeclef.common.errors import counted
from lifeclef.common.figures import Figure, Mean, MeanOverSpecies
from lifeclef.common.rankings import Rankings
from lifeclef.common.sound import spans
from lifeclef.common.sound.event_tables import MOST_SECONDS, WINDOW_SECONDS
from lifeclef.common.sound.spans import Cover, on_one_line
from lifeclef.common.tallies import NO_SPECIES, Findings, Pairing, Tally

log = logging.getLogger(__name__)

_PADDING_ROWS = 5  # Kaggle's
_LIKELY = 0.5
_UNLIKELY = 0.1  # the least that detectors report by default, BirdNET among them
_WINDOWS = MOST_SECONDS // WINDOW_SECONDS + 1  # more than any recording has


def score_events(pairing: Pairing, threshold: float | None) -> Findings:
    """Score detections as events, and as scores for each window that they overlap."""
    true, found = pairing.annotations, pairing.detections
    if unnamed := int((true["taxon"] == NO_SPECIES).sum()):
        log.warning("The truth names no species for %s: not scored.", counted(unnamed, "sound"))
    true, found = true[true["taxon"] != NO_SPECIES], found[found["taxon"] != NO_SPECIES]
    if pairing.known is not None:
        true = true[pairing.known[true["taxon"]]]
    found = found.reindex(columns=["recording", "taxon", "start", "end", "probability"])
    found = found.fillna({"probability": 1.0})
    if threshold is None and _lists_unlikely_species(found):
        log.info("The run scores windows: those from %s up are its detections.", _LIKELY)
        threshold = _LIKELY
    claimed = found if threshold is None else found[found["probability"] >= threshold]
    tally = _tally(claimed.drop_duplicates(list(found.columns[:4])), true, pairing)
    figures, facts = tally.figures(len(pairing.recordings)), {"threshold": threshold or 0}
    if np.isinf(pairing.annotations["end"]).any():  # without times, no window has a truth
        return Findings(figures, tally, tally, facts=facts)
    grid = _Grid(found, true, pairing)
    facts["windows"] = int(grid.sizes.sum())
    return Findings(figures | grid.figures(), tally, tally, {}, grid.per_species(), facts)


def _lists_unlikely_species(rows: pd.DataFrame) -> bool:
    """Tell a table of every window's scores from one of decisions."""
    on_grid = (rows["start"] % WINDOW_SECONDS == 0) & (
        rows["end"] - rows["start"] <= WINDOW_SECONDS
    )
    if rows.empty or not on_grid.all() or rows["probability"].min() >= _LIKELY:
        return False
    windows, species = len(rows[["recording", "start"]].drop_duplicates()), rows["taxon"].nunique()
    is_whole = min(windows, species) > 1 and len(rows) == windows * species
    return is_whole or bool(rows["probability"].median() < _UNLIKELY)


def _tally(found: pd.DataFrame, true: pd.DataFrame, pairing: Pairing) -> Tally:
    """Match many to many, since annotators and detectors cut one song differently.

    A detection is right if it overlaps an annotation of its species, and at least half of it lies
    within a window's length of one. So a detection as long as the file does not find everything.
    """
    listed = Cover(*on_one_line(pairing.listed, pairing.listed["recording"].to_numpy()))
    lengths = listed.within(*on_one_line(found, found["recording"].to_numpy()))
    found, lengths = found[lengths > 0], lengths[lengths > 0]
    both = pd.concat([side[["recording", "taxon"]] for side in (found, true)])
    lanes = pd.factorize(both["recording"] * len(pairing.species) + both["taxon"])[0]
    starts, ends = on_one_line(found, lanes[: len(found)])
    true_starts, true_ends = on_one_line(true, lanes[len(found) :])
    reach = WINDOW_SECONDS * spans.TICKS
    right = Cover(true_starts, true_ends).within(starts, ends) > 0
    right &= 2 * Cover(true_starts - reach, true_ends + reach).within(starts, ends) >= lengths
    is_found = Cover(starts[right], ends[right]).within(true_starts, true_ends) > 0
    return Tally.of(found, right, true, is_found)


class _Grid:
    """The (window, species) pairs that are scored or true. All others are unlisted and absent."""

    def __init__(self, found: pd.DataFrame, true: pd.DataFrame, pairing: Pairing) -> None:
        self._species = max(1, len(pairing.species))
        self._classes = np.union1d(true["taxon"], found["taxon"])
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
            whole, self._whole_sizes(pairing), np.bincount(listed // _WINDOWS, minlength=count)
        )
        self._by_species = Rankings(
            self._taxon, self._recording, self._scores, self._is_present, self._species
        )

    @staticmethod
    def _windows(rows: pd.DataFrame) -> tuple[Ints, Ints]:
        """Number the windows of all recordings together."""
        row, window = spans.windows_of(rows)
        return row, rows["recording"].to_numpy()[row] * _WINDOWS + window

    def _whole_sizes(self, pairing: Pairing) -> Ints:
        """A recording of unknown length is taken to end with its last event."""
        durations = pairing.recordings.reindex(columns=["duration"])["duration"].fillna(0)
        sizes = spans.window_counts(durations.to_numpy(float))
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
            "cmap": MeanOverSpecies(self._by_species.average_precisions),
            "rmap": self._retrieval(),
            "auc": MeanOverSpecies(self._aucs),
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
            lambda weights: rankings.stepwise_precisions(np.append(weights, _PADDING_ROWS), sizes)
        )

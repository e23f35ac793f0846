"""Scanning soundscapes: from each recording's windows to rows of detections."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lifeclef.bird.clock import UNSET, Clock, read_clock
from lifeclef.common.arrays import Array, Floats, Ints, first_of_each
from lifeclef.common.errors import counted, list_some
from lifeclef.learn.prior import MatchedPrior, Places, reweight_each
from lifeclef.learn.progress import track
from lifeclef.learn.skipped import Skipped, none_usable, skip
from lifeclef.learn.workers import Failure

log = logging.getLogger(__name__)

# The lowest at which 80% of events were right, on held-out training recordings laid into noise.
EVENT_THRESHOLD = 0.4
WINDOW_THRESHOLD = 0.001
_FIXED_COLUMNS = ("file", "start", "end", "species", "probability")
_FILES_AT_ONCE = 256
_ROWS_AT_ONCE = 50_000


class _File(NamedTuple):
    file: str
    duration: float
    time: str
    clock: str
    path: str


@dataclass(frozen=True)
class Scan:
    """What was found in some recordings."""

    detections: pd.DataFrame
    files: pd.DataFrame  # all that were analysed, with or without a detection
    skipped: list[Skipped]


@dataclass(frozen=True)
class Reporting:
    """How a recording's windows become rows."""

    species: Sequence[str]
    threshold: float
    merges: bool
    window_seconds: float
    frequencies: tuple[float, float]

    def rows(self, found: Mapping[str, Array], factors: Floats, clock: Clock) -> dict[str, Array]:
        probabilities = reweight_each(found["probability"], factors[found["species"]])
        kept = probabilities >= self.threshold
        first = last = found["window"][kept]
        species, probabilities = found["species"][kept], probabilities[kept]
        if self.merges:
            first, last, species, probabilities = merge_windows(first, species, probabilities)
        order = np.lexsort((-probabilities, first))
        starts = first[order] * self.window_seconds
        return {
            "start": starts,
            "end": np.minimum((last[order] + 1) * self.window_seconds, found["seconds"]).round(3),
            "species": np.array([self.species[number] for number in species[order]], object),
            "probability": probabilities[order],
            "time": np.array([clock.at(start) for start in starts.tolist()], object),
        }


def merge_windows(
    windows: Ints, species: Ints, probabilities: Floats
) -> tuple[Ints, Ints, Ints, Floats]:
    """Give the first and last window, the species and the best probability of each unbroken run.

    >>> windows, species = np.array([0, 1, 1, 3]), np.array([7, 7, 2, 7])
    >>> merge_windows(windows, species, np.array([0.6, 0.9, 0.7, 0.8]))
    (array([1, 0, 3]), array([1, 1, 3]), array([2, 7, 7]), array([0.7, 0.9, 0.8]))
    """
    order = np.lexsort((windows, species))
    windows, species = windows[order], species[order]
    begins = first_of_each(species) | first_of_each(windows - np.arange(len(windows)))
    best = np.maximum.reduceat(probabilities[order], np.flatnonzero(begins))
    return windows[begins], windows[np.roll(begins, -1)], species[begins], best


def scan(
    scanned: Iterator[dict[str, Array] | Failure],
    reporting: Reporting,
    records: pd.DataFrame,
    prior: tuple[MatchedPrior, Places] | None,
) -> Iterator[Scan]:
    """Yield the detections of a few hundred recordings at a time, from what a `Scanner` found."""
    outcomes = zip(
        track(scanned, len(records), "Scanning"), records["path"], records["query"], strict=True
    )
    rows: list[dict[str, Array]] = []
    files: list[_File] = []
    skipped: list[Skipped] = []
    unset, factors = [], np.ones(len(reporting.species))
    for number, (found, path, name) in enumerate(outcomes):
        if isinstance(found, Failure):
            skipped.append(skip(name, found.reason))
            continue
        # Only now, so that the last part is never empty.
        if len(files) == _FILES_AT_ONCE or sum(len(own["start"]) for own in rows) > _ROWS_AT_ONCE:
            yield _as_scan(rows, files, skipped, reporting)
            rows, files, skipped = [], [], []
        clock = read_clock(Path(path))
        if clock.source == UNSET:
            unset.append(name)
        if prior:
            factors = prior[0].factors(_dated(prior[1][number : number + 1], clock))[0]
        rows.append(reporting.rows(found, factors, clock))
        seconds = round(float(found["seconds"]), 3)
        files.append(_File(name, seconds, clock.at(0), clock.source, path))
    if not files:
        raise none_usable(skipped)
    if unset:
        count = counted(len(unset), "recording")
        log.warning(
            "The clock was not set, so there is no time, for %s: %s.", count, list_some(unset)
        )
    yield _as_scan(rows, files, skipped, reporting)


def _dated(place: Places, clock: Clock) -> Places:
    """The recorder's clock gives the season where nothing else does."""
    if clock.start is None or not np.isnat(place.days[0]):
        return place
    return Places(place.latitudes, place.longitudes, np.array([clock.start.date()], "M8[D]"))


def _as_scan(
    rows: list[dict[str, Array]],
    files: list[_File],
    skipped: list[Skipped],
    reporting: Reporting,
) -> Scan:
    cut_at = reporting.threshold if reporting.merges else EVENT_THRESHOLD  # for `evaluate`
    analysed = pd.DataFrame(files).assign(threshold=cut_at)
    of_file = analysed.loc[analysed.index.repeat([len(own["start"]) for own in rows])]
    found = {name: np.concatenate([own[name] for own in rows]) for name in rows[0]}
    low, high = reporting.frequencies
    detections = of_file.assign(**found, low=float(low), high=float(high))
    columns = [*_FIXED_COLUMNS, "duration", "time", "clock", "low", "high"]
    text = dict.fromkeys(("species", "time"), "str")
    return Scan(detections[columns].astype(text).reset_index(drop=True), analysed, skipped)

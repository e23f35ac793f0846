"""Scores for sound: which detections are right, and which annotated events were found."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from lifeclef.common.annotations import Annotations
from lifeclef.common.arrays import Ints
from lifeclef.common.errors import LifeclefError, counted
from lifeclef.common.pairing import NO_SPECIES, Pairing
from lifeclef.common.sound import spans
from lifeclef.common.sound.event_tables import WINDOW_SECONDS
from lifeclef.common.sound.grid import Grid
from lifeclef.common.sound.spans import Cover, ticks_in_lanes
from lifeclef.common.tallies import Findings, Tally

log = logging.getLogger(__name__)

_LIKELY = 0.5
_UNLIKELY = 0.1  # the least that detectors report by default, BirdNET among them


def score_events(pairing: Pairing, threshold: float | None) -> Findings:
    """Score detections as events, and as scores for each window that they overlap."""
    true, found = pairing.annotations, pairing.detections
    unnamed, true = true[true["taxon"] == NO_SPECIES], true[true["taxon"] != NO_SPECIES]
    if len(unnamed):
        if true.empty:
            raise LifeclefError("The truth names no species. Give each sound its label.")
        log.warning(
            "The truth names no species for %s: not scored.", counted(len(unnamed), "sound")
        )
    if pairing.known is not None:
        true = true[pairing.known[true["taxon"]]]
    found = found.assign(probability=found.get("probability", 1.0))
    if len(bare := found[found["probability"].isna()]):
        file, start = bare[["file", "start"]].iloc[0]
        raise LifeclefError(f"The detection at {start:g} s of {file} has no probability.")
    found = found[found["taxon"] != NO_SPECIES][
        ["recording", "taxon", "start", "end", "probability"]
    ]
    if threshold is None and (threshold := default_threshold(pairing.run)):
        log.info("The run scores windows: those from %s up are its detections.", threshold)
    claimed = found if threshold is None else found[found["probability"] >= threshold]
    tally = _tally(claimed.drop_duplicates(list(found.columns[:4])), true, unnamed, pairing)
    figures, facts = tally.figures(len(pairing.recordings)), {"threshold": threshold or 0}
    if np.isinf(pairing.annotations["end"]).any():  # without times, no window has a truth
        return Findings(figures, tally, tally, facts=facts)
    grid = Grid(found, true, pairing)
    facts["windows"] = int(grid.sizes.sum())
    return Findings(figures | grid.figures(), tally, tally, {}, grid.per_species(), facts)


def with_one_length(pairings: list[Pairing]) -> list[Pairing]:
    """Give each recording the same length for all runs: a stated one, or the last event's end."""
    stated = [one.recordings.reindex(columns=["duration"])["duration"] for one in pairings]
    events = pd.concat([rows for one in pairings for rows in (one.detections, one.annotations)])
    ends = events[np.isfinite(events["end"])].groupby("recording")["end"].max()
    ends = np.ceil(ends / WINDOW_SECONDS) * WINDOW_SECONDS
    lengths = pd.concat(stated, axis="columns").max(axis="columns").fillna(ends)
    return [replace(one, recordings=one.recordings.assign(duration=lengths)) for one in pairings]


def default_threshold(run: Annotations) -> float | None:
    """Give the threshold of a table of every window's scores; None for one of decisions."""
    if not run.is_scored:
        return None
    rows, scores = run.rows, run.rows["probability"]
    stated = run.files.reindex(columns=["threshold"])["threshold"].dropna()
    if len(stated):
        return float(stated.min()) if scores.min() < stated.min() else None
    if run.is_matrix or (len(rows) and scores.median() < _UNLIKELY):
        return _LIKELY
    windows, species = len(rows[["file", "start"]].drop_duplicates()), rows["species"].nunique()
    lists_all = min(windows, species) > 1 and len(rows) == windows * species
    return _LIKELY if lists_all and scores.min() < _UNLIKELY else None


def _tally(
    found: pd.DataFrame, true: pd.DataFrame, unnamed: pd.DataFrame, pairing: Pairing
) -> Tally:
    """Match many to many, since annotators and detectors cut one song differently.

    A detection is right if it overlaps an annotation of its species, and at least half of it lies
    within a window's length of one. So a detection as long as the file does not find everything.
    """
    lengths = _covered(found, pairing.listed)
    if unlisted := int(np.count_nonzero(lengths == 0)):
        log.info("Not scored: %s in windows that the truth lacks.", counted(unlisted, "detection"))
    found, lengths = found[lengths > 0], lengths[lengths > 0]
    both = pd.concat([side[["recording", "taxon"]] for side in (found, true)])
    lanes = pd.factorize(both["recording"] * len(pairing.species) + both["taxon"])[0]
    starts, ends = ticks_in_lanes(found, lanes[: len(found)])
    true_starts, true_ends = ticks_in_lanes(true, lanes[len(found) :])
    reach = WINDOW_SECONDS * spans.TICKS
    right = Cover(true_starts, true_ends).within(starts, ends) > 0
    right &= 2 * Cover(true_starts - reach, true_ends + reach).within(starts, ends) >= lengths
    is_found = Cover(starts[right], ends[right]).within(true_starts, true_ends) > 0
    counts = right | (_covered(found, unnamed) == 0)  # a sound that nobody named may be any
    return Tally.of(found[counts], right[counts], true, is_found)


def _covered(rows: pd.DataFrame, others: pd.DataFrame) -> Ints:
    """Measure how much of each row lies in `others` of its recording."""
    cover = Cover(*ticks_in_lanes(others, others["recording"].to_numpy()))
    return cover.within(*ticks_in_lanes(rows, rows["recording"].to_numpy()))

"""FishCLEF's scores for boxes: found, named and counted."""

import logging
from collections.abc import Callable

import numpy as np
import pandas as pd

from lifeclef.common import metrics
from lifeclef.common.arrays import Array, Bools, Floats, Ints, divide
from lifeclef.common.boxes.box_tables import BOX
from lifeclef.common.boxes.overlap import UNMATCHED, Overlaps
from lifeclef.common.boxes.viame import in_decoded_frames
from lifeclef.common.errors import LifeclefError, counted
from lifeclef.common.figures import Figure, OfCounts
from lifeclef.common.pairing import NO_SPECIES, Pairing
from lifeclef.common.tallies import Findings, Tally, precision, recall

log = logging.getLogger(__name__)

HIT_OVERLAP = 0.5  # PASCAL's
STRICT_OVERLAP = 0.7  # FishCLEF 2014's
_OVERLAPS = np.arange(1, 10) / 10
_ROUNDING = 1e-9  # an overlap of exactly 0.7 must not miss by its last digit


def score_boxes(pairing: Pairing, threshold: float | None, all_frames: bool = False) -> Findings:
    """Match boxes one to one, on the frames that the truth lists or on `all_frames`."""
    listed = _analysed(in_decoded_frames(pairing.listed, pairing.recordings), pairing.recordings)
    if (left_out := len(pairing.listed) - len(listed)) > 0:
        log.warning("Not analysed, and so not scored: %s.", counted(left_out, "annotated frame"))
    if all_frames:
        listed = pd.concat([listed, pairing.detections[list(listed)]]).drop_duplicates()
    if listed.empty:
        raise LifeclefError("The truth lists no frame that the run analysed.")
    true = _on_frames(in_decoded_frames(pairing.annotations, pairing.recordings), listed)
    found = _on_frames(pairing.detections, listed)
    if unlisted := len(pairing.detections) - len(found):
        log.warning(
            "Not scored: %s on frames that the truth does not list. If every frame was annotated, "
            "pass --all-frames.",
            counted(unlisted, "detection"),
        )
    if "score" in found:
        found = found[~(found["score"] < (-np.inf if threshold is None else threshold))]
        found = found.sort_values("score", ascending=False, kind="stable")
    count, optional = len(pairing.recordings), true["optional"].to_numpy(bool)
    boxes = found[BOX].to_numpy(float), true[BOX].to_numpy(float)
    pairs = Overlaps(number_frames(found), boxes[0], number_frames(true), boxes[1])

    def tally_at(overlap: float) -> Tally:
        return _tally(found, true, optional, pairs.match(_reach(pairs, overlap), optional))

    tallies = {overlap: tally_at(overlap) for overlap in _OVERLAPS.tolist()}
    figures = tallies[HIT_OVERLAP].figures(count)
    figures["recall_70"] = tallies[STRICT_OVERLAP].figures(count)["recall"]
    curve = pd.DataFrame({"overlap": _OVERLAPS})
    curve["recall"] = [recall(tally.counts()).item() for tally in tallies.values()]
    named, per_species = _named_tally(found, true, pairs, pairing.known), {}
    if len(named.annotations):
        figures |= _species_figures(named, count, len(pairing.species))
        per_species["counting_score"] = _counting(named.counts(None, len(pairing.species))[0])
    tables, facts = {"recall_by_overlap": curve}, {"frames": len(listed), "unlisted": unlisted}
    return Findings(figures, tallies[HIT_OVERLAP], named, tables, per_species, facts)


def number_frames(rows: pd.DataFrame) -> Ints:
    """Number the frames of all videos together."""
    frames: Ints = rows["recording"].to_numpy(np.int64) << 32 | rows["frame"].to_numpy(np.int64)
    return frames


def _on_frames(rows: pd.DataFrame, listed: pd.DataFrame) -> pd.DataFrame:
    is_listed: Bools = pd.Series(number_frames(rows)).isin(number_frames(listed)).to_numpy()
    return rows.select_dtypes(exclude="str")[is_listed]


def _analysed(listed: pd.DataFrame, videos: pd.DataFrame) -> pd.DataFrame:
    """Keep the frames that a run was asked to look at, if it says which."""
    asked = videos.reindex(columns=["first", "last", "step"]).iloc[listed["recording"]]
    first, last, step = asked.fillna({"first": 0, "last": np.inf, "step": 1}).to_numpy(float).T
    frame = listed["frame"].to_numpy()
    is_asked: Bools = (frame >= first) & (frame <= last) & ((frame - first) % step.clip(1) == 0)
    return listed[is_asked]


def _reach(pairs: Overlaps, overlap: float) -> Bools:
    return pairs.iou >= overlap - _ROUNDING


def _tally(found: pd.DataFrame, true: pd.DataFrame, optional: Bools, matches: Ints) -> Tally:
    """An optional box, and the detection that takes it, count neither way."""
    is_right, is_found = matches != UNMATCHED, np.zeros(len(true), bool)
    is_found[matches[is_right]] = True
    counts = ~np.append(optional, False)[matches]
    return Tally.of(found[counts], is_right[counts], true[~optional], is_found[~optional])


def _named_tally(
    found: pd.DataFrame, true: pd.DataFrame, pairs: Overlaps, known: Bools | None
) -> Tally:
    """Match within each species. A fish with no name, or outside --classes, may be called any."""
    taxa = true["taxon"].to_numpy()
    is_open = taxa == NO_SPECIES if known is None else ~np.append(known, False)[taxa]
    optional = true["optional"].to_numpy(bool) | is_open
    agrees = is_open[pairs.true] | (found["taxon"].to_numpy()[pairs.found] == taxa[pairs.true])
    return _tally(found, true, optional, pairs.match(agrees & _reach(pairs, HIT_OVERLAP), optional))


def _counting(counts: Array) -> Floats:
    return metrics.counting_scores(counts[..., 0], counts[..., 2])


def _species_figures(named: Tally, videos: int, species: int) -> dict[str, Figure]:
    counts = named.counts(videos, species)
    counts = counts[:, counts[..., 2].any(axis=0)]

    def mean_over_species(score: Callable[[Array], Floats]) -> Figure:
        def mean(totals: Array) -> Floats:
            is_there = totals[..., 2] > 0
            return divide(score(totals).sum(-1, where=is_there), is_there.sum(-1), np.nan)

        return OfCounts(counts, mean)

    return {
        **{f"species_{name}": figure for name, figure in named.figures(videos).items()},
        "mean_species_recall": mean_over_species(recall),
        "counting_score": mean_over_species(_counting),
        "counting_precision": mean_over_species(precision),
        "normalised_counting_score": mean_over_species(lambda n: _counting(n) * precision(n)),
    }

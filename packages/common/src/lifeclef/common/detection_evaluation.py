"""Scoring detections: sound events, boxes or masks. `evaluation.evaluate` comes here for them."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common import media, tallies
from lifeclef.common.annotations import Annotations
from lifeclef.common.boxes.box_tables import is_box_table
from lifeclef.common.boxes.reading import has_boxes, read_annotated_video
from lifeclef.common.boxes.scores import score_boxes
from lifeclef.common.columns import BOXES, EVENTS, column_key, find_columns
from lifeclef.common.detection_protocols import DETECTION_PROTOCOLS, PLAIN_DETECTION, Detected
from lifeclef.common.errors import LifeclefError
from lifeclef.common.figures import Figure, estimate, without_intervals
from lifeclef.common.naming import Naming, report_never_named
from lifeclef.common.pairing import NO_SPECIES, Pairing, pair_up
from lifeclef.common.protocols import find_protocol
from lifeclef.common.results import Evaluation, Scores
from lifeclef.common.sound.event_tables import is_event_table
from lifeclef.common.sound.events import has_events, read_annotated_sound
from lifeclef.common.sound.scores import score_events
from lifeclef.common.sound.untimed import read_untimed
from lifeclef.common.tables import Source, describe, read_header
from lifeclef.common.tallies import Findings, rates_table

log = logging.getLogger(__name__)

READERS = {"events": read_annotated_sound, "boxes": read_annotated_video}


def detected_in(run: Source, protocol: str | None = None) -> Detected | None:
    """Tell what a run detects, by its columns or files; None if it ranks species for queries."""
    name = (protocol or "").lower()
    if name and name not in DETECTION_PROTOCOLS:
        find_protocol(name)
        _refuse_table_of_detections(run, name)
        return None
    kind: Detected | None = None
    if has_boxes(run):
        kind = "boxes"
    elif has_events(run):
        kind = "events"
    elif not isinstance(run, pd.DataFrame) and Path(run).is_dir():
        suffixes = {media.split_suffix(entry.name)[1] for entry in Path(run).iterdir()}
        if not suffixes & media.PICTURES:
            raise LifeclefError(f"{run} is a folder, but holds neither detections nor masks.")
        kind = "masks"
    if name in DETECTION_PROTOCOLS:
        scored = list(DETECTION_PROTOCOLS[name].main)
        if kind not in (None, *scored):
            raise LifeclefError(f"{name} scores {scored[0]}, but {describe(run)} holds {kind}.")
        return kind or scored[0]  # whose reader says what the run lacks
    return kind


def _refuse_table_of_detections(run: Source, protocol: str) -> None:
    """Only a header tells: an edition's run file, all numbers, can look like Audacity's labels."""
    if not isinstance(run, pd.DataFrame) and not Path(run).is_file():
        return
    header = read_header(run, {**EVENTS, **BOXES})
    if is_event_table(header) or is_box_table(header):
        kind = "boxes" if is_box_table(header) else "events"
        fitting = [name for name, rules in DETECTION_PROTOCOLS.items() if kind in rules.main]
        raise LifeclefError(
            f"{protocol} scores ranked predictions, but {describe(run)} holds {kind}. Leave the "
            f"protocol out, or choose from {', '.join(fitting)}."
        )


def main_figure(kind: Detected, protocol: str | None) -> str:
    """Name the figure that ranks runs."""
    return DETECTION_PROTOCOLS.get((protocol or "").lower(), PLAIN_DETECTION).main[kind]


def read_annotated_truth(kind: Detected, truth: Source) -> Annotations:
    """Read annotations to score against."""
    if kind == "events" and not has_events(truth) and (untimed := read_untimed(truth)):
        return untimed
    annotations = READERS[kind](truth)
    if annotations.is_scored:
        log.warning("%s has a model's scores, but is taken for the truth.", describe(truth))
    return annotations


def score_pairing(
    kind: Detected, pairing: Pairing, threshold: float | None, all_frames: bool
) -> Findings:
    """Match a run's detections with the annotations."""
    if kind == "boxes":
        return score_boxes(pairing, threshold, all_frames)
    if all_frames:
        raise LifeclefError("--all-frames is for boxes.")
    return score_events(pairing, threshold)


def evaluate_detections(
    kind: Detected,
    run: Source,
    truth: Source,
    protocol: str | None,
    naming: Naming,
    *,
    by: str | None,
    threshold: float | None,
    all_frames: bool,
    seed: int,
) -> Evaluation:
    """Score detections, with intervals over recordings."""
    if kind == "masks":
        from lifeclef.common.boxes.masks import evaluate_masks  # the rest starts without Pillow

        return evaluate_masks(run, truth, by, threshold)
    pairing = pair_up(READERS[kind](run), read_annotated_truth(kind, truth), naming)
    findings = score_pairing(kind, pairing, threshold, all_frames)
    return evaluation_of(kind, pairing, findings, protocol, by, seed)


def evaluation_of(
    kind: Detected,
    pairing: Pairing,
    findings: Findings,
    protocol: str | None = None,
    by: str | None = None,
    seed: int = 0,
) -> Evaluation:
    """Draw the intervals of matched detections, and lay out their tables."""
    main, count = main_figure(kind, protocol), len(pairing.recordings)
    if main not in findings.figures:
        lack = "times" if kind == "events" else "species"
        raise LifeclefError(f"{protocol} needs {lack}, and the truth names none.")
    key = pairing.run.key
    names = pairing.recordings[key].tolist()
    totals = findings.tally.counts().ravel().astype(int).tolist()
    per_species = _per_species(pairing, findings)
    return Evaluation(
        **vars(
            _score(findings.figures, main, count, seed, pairing.missing, len(pairing.detections))
        ),
        per_query=rates_table(key, names, findings.tally.counts(count)[:, 0]),
        auc_per_species=dict(per_species.set_index("species").get("auc", pd.Series()).dropna()),
        never_named=_never_named(pairing),
        by={} if by is None else _break_down(pairing, findings, by, seed),
        kind=kind,
        facts={**dict(zip(tallies.COUNTS, totals, strict=True)), **findings.facts},
        tables={"per_species": per_species, **findings.tables},
    )


def _score(
    figures: Mapping[str, Figure], main: str, count: int, seed: int, missing: int = 0, rows: int = 0
) -> Scores:
    if count > 1:
        return Scores(count, count, missing, main, estimate(figures, np.arange(count), seed, rows))
    values = {name: figure.weighted(np.ones((1, 1))).item() for name, figure in figures.items()}
    return Scores(1, 1, missing, main, without_intervals(values))


def _per_species(pairing: Pairing, findings: Findings) -> pd.DataFrame:
    counts = findings.named.counts(None, count := len(pairing.species))[0]
    table = rates_table("species", pairing.species, counts)
    table = table.assign(**{name: cells[:count] for name, cells in findings.per_species.items()})
    table = table[table["detections"] + table["annotations"] > 0]
    return table.sort_values("species", ignore_index=True)


def _never_named(pairing: Pairing) -> dict[str, list[str]]:
    named, true = (rows["taxon"].to_numpy() for rows in (pairing.detections, pairing.annotations))
    named, true = named[named != NO_SPECIES], true[true != NO_SPECIES]
    if pairing.known is not None:
        true = true[pairing.known[true]]
    return report_never_named(pairing.species, named, true) if len(named) else {}


def _break_down(pairing: Pairing, findings: Findings, by: str, seed: int) -> dict[str, Scores]:
    key, count = pairing.run.key, len(pairing.recordings)
    parts = {}
    if column_key(by) == "species":
        for taxon in np.unique(findings.named.annotations["taxon"]).tolist():
            counts = findings.named.of_taxon(taxon).counts(count)[:, 0]
            parts[pairing.species[taxon]] = counts[counts.any(axis=1)]
    elif key in find_columns([by], {**EVENTS, **BOXES}):
        parts = dict(zip(pairing.recordings[key], findings.tally.counts(count), strict=True))
    else:
        raise LifeclefError(f"Detections are broken down by species or by {key}, not by '{by}'.")
    return {
        level: _score(tallies.rate_figures(parts[level]), "f1", len(parts[level]), seed)
        for level in sorted(parts)
    }

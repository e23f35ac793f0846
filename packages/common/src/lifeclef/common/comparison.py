"""A leaderboard of runs on one truth, with paired tests."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from lifeclef.common.answers import Answers
from lifeclef.common.arrays import Ints
from lifeclef.common.detection_evaluation import (
    READERS,
    detected_in,
    main_figure,
    read_annotated_truth,
    score_pairing,
)
from lifeclef.common.detection_protocols import Detected
from lifeclef.common.errors import LifeclefError
from lifeclef.common.evaluation import break_down, report_gaps
from lifeclef.common.figures import Difference, Figure, estimate, holm, paired_p_value
from lifeclef.common.matching import match
from lifeclef.common.naming import Naming
from lifeclef.common.official import read_any_run
from lifeclef.common.open_set import trust_scores
from lifeclef.common.pairing import pair_up
from lifeclef.common.protocols import Protocol, find_protocol
from lifeclef.common.runs import names_of
from lifeclef.common.sound.scores import with_one_length
from lifeclef.common.tables import PathLike, Source
from lifeclef.common.taxa import SpeciesList, Synonyms
from lifeclef.common.truth import read_truth

_ERRORS = ("calibration_error",)  # lower is better


def compare(
    runs: Sequence[PathLike] | Mapping[str, Source],
    truth: Source,
    protocol: str | None = None,
    *,
    figure: str | None = None,
    by: str | None = None,
    names: Synonyms | None = None,
    classes: SpeciesList | None = None,
    invasive: SpeciesList | None = None,
    threshold: float | None = None,
    all_frames: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """Rank runs by `figure`, by default the protocol's main one; options are as in `evaluate`.

    A row for each run, best first: `run, figure, score, low, high`, then `gap, gap_low, gap_high`
    and `p` against the best, and `p_next` against the run below. With `by`, `level` comes first.
    """
    sources = runs if isinstance(runs, Mapping) else {str(run): run for run in runs}
    if len(sources) < 2:
        raise LifeclefError("A comparison needs at least two different runs.")
    stated = Naming.read(names, classes, invasive)
    kinds = {detected_in(source, protocol) for source in sources.values()}
    if len(kinds) > 1:
        raise LifeclefError("The runs are of different kinds, and so have no figure in common.")
    if kind := kinds.pop():
        if kind == "masks" or by:
            what = "Masks" if kind == "masks" else "Parts of detections (--by)"
            raise LifeclefError(f"{what} cannot be compared. Evaluate each run.")
        offered, count = _detection_figures(kind, sources, truth, stated, threshold, all_frames)
        return _rank(offered, np.arange(count), figure or main_figure(kind, protocol), seed)
    if threshold is not None or all_frames:
        raise LifeclefError("--threshold and --all-frames are for detections.")
    rules = find_protocol(protocol)
    records = read_truth(truth, rules)
    tables = {name: read_any_run(source, rules, records) for name, source in sources.items()}
    # All runs are scored on the same species, so none gains by leaving a hard one out.
    named = [species for table in tables.values() for species in names_of(table["species"])]
    naming = replace(stated, known=stated.known or named)
    answers = {name: match(table, records, rules, naming) for name, table in tables.items()}
    if len({tuple(one.truth["query"]) for one in answers.values()}) > 1:
        raise LifeclefError(
            "Some runs answer for files and some for observations. Pool them with lifeclef fuse."
        )
    for name, one in answers.items():
        report_gaps(one, rules, stated, name)
    if by is None:
        return _leaderboard(answers, rules, figure or rules.main, seed)
    parts = {name: break_down(one, by) for name, one in answers.items()}
    boards = {
        level: _leaderboard({n: parts[n][level] for n in parts}, rules, figure or rules.main, seed)
        for level in next(iter(parts.values()))
    }
    return pd.concat(boards, names=["level"]).reset_index("level").reset_index(drop=True)


def _detection_figures(
    kind: Detected,
    sources: Mapping[str, Source],
    truth: Source,
    naming: Naming,
    threshold: float | None,
    all_frames: bool,
) -> tuple[dict[str, dict[str, Figure]], int]:
    """Give each run's figures, and the number of recordings."""
    true = read_annotated_truth(kind, truth)
    if len(true.names) < 2:
        raise LifeclefError("A paired test needs several recordings. Evaluate each run.")
    if naming.known is None:  # so that all runs are scored on the same species
        naming = replace(naming, known=list(filter(None, true.rows["species"].unique())) or None)
    pairings = [pair_up(READERS[kind](source), true, naming) for source in sources.values()]
    if kind == "events":
        pairings = with_one_length(pairings)
    figures = (score_pairing(kind, one, threshold, all_frames).figures for one in pairings)
    return dict(zip(sources, figures, strict=True)), len(true.names)


def _leaderboard(
    answers: Mapping[str, Answers], protocol: Protocol, figure: str, seed: int
) -> pd.DataFrame:
    offered = {name: protocol.figures(one) for name, one in answers.items()}
    for name, one in answers.items():
        if figure not in offered[name] and not protocol.is_multi_label:
            offered[name] |= trust_scores(one, knows_classes=True, seed=seed)[0]
    return _rank(offered, next(iter(answers.values())).observations, figure, seed)


def _rank(
    offered: Mapping[str, Mapping[str, Figure]], observations: Ints, figure: str, seed: int
) -> pd.DataFrame:
    for name, its in offered.items():
        if figure not in its:
            raise LifeclefError(f"{name} has no figure '{figure}': it has {', '.join(its)}.")
    figures = {name: its[figure] for name, its in offered.items()}
    scores = estimate(figures, observations, seed)
    if np.isnan([score.value for score in scores.values()]).any():
        raise LifeclefError(f"{figure} is not defined on these queries: it needs several species.")
    order = sorted(figures, key=lambda name: scores[name].value, reverse=figure not in _ERRORS)
    behind_best = {name: Difference(figures[name], figures[order[0]]) for name in order}
    gaps = estimate(behind_best, observations, seed)
    # The order is known only after the fact, so the correction is for every pair.
    pairs = list(combinations(order, 2))
    differences = (Difference(figures[a], figures[b]) for a, b in pairs)
    raw = [paired_p_value(difference.terms(observations), seed) for difference in differences]
    p_values = dict(zip(pairs, holm(np.array(raw)), strict=True))
    rows = [
        {
            "run": name,
            "figure": figure,
            "score": scores[name].value,
            "low": scores[name].low,
            "high": scores[name].high,
            "gap": gaps[name].value,
            "gap_low": gaps[name].low,
            "gap_high": gaps[name].high,
            "p": p_values.get((order[0], name), np.nan),
            "p_next": p_values.get((name, below), np.nan),
        }
        for name, below in zip(order, [*order[1:], ""], strict=True)
    ]
    return pd.DataFrame(rows)

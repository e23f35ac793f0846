"""Scores and audits as text for a terminal."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from lifeclef.app.columns import columns
from lifeclef.common.detection_protocols import DETECTION_PROTOCOLS
from lifeclef.common.errors import counted, list_some
from lifeclef.common.evaluation import Evaluation
from lifeclef.common.leaks import Audit
from lifeclef.common.protocols import PROTOCOLS

_LEAKS_SHOWN = 10
_ONLY_IN_JSON = ("per_species", "roc")  # too long for a screen


def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, allow_nan=False)


def evaluation_text(evaluation: Evaluation, by: str | None) -> str:
    figures = [
        (name, figure, "<- score" * (name == evaluation.main))
        for name, figure in evaluation.figures.items()
    ]
    has_intervals = any(not math.isnan(figure.low) for figure in evaluation.figures.values())
    lines = [sizes(evaluation) + ", with 95% intervals" * has_intervals + ":"]
    lines.append(columns(figures, "  "))
    for name, table in evaluation.tables.items():
        if name not in _ONLY_IN_JSON and len(table):
            rows = table.map("{:.3f}".format).T.reset_index().to_numpy().tolist()
            lines += ["", f"{name}:", columns(rows, "  ")]
    if evaluation.by and evaluation.kind == "rankings":
        levels = [(level, s.queries, s.figures[s.main]) for level, s in evaluation.by.items()]
        lines += ["", columns([(by, "queries", evaluation.main), *levels])]
    elif evaluation.by:
        parts = [(level, *scores.figures.values()) for level, scores in evaluation.by.items()]
        lines += ["", columns([(by, *next(iter(evaluation.by.values())).figures), *parts])]
    return "\n".join(lines)


def sizes(evaluation: Evaluation) -> str:
    count, facts = evaluation.queries, evaluation.facts
    unanswered = f" ({evaluation.missing:,} unanswered)" if evaluation.missing else ""
    if evaluation.kind == "rankings":
        observations = counted(evaluation.observations, "observation")
        return f"{counted(count, 'query', 'queries')}{unanswered} of {observations}"
    if evaluation.kind == "masks":
        return f"The pixels of {counted(count, 'frame')}{unanswered} of one video"
    where = counted(count, "recording" if evaluation.kind == "events" else "video")
    if "frames" in facts:
        where = f"{counted(int(facts['frames']), 'annotated frame')} of {where}"
    sides = (counted(int(facts[f"{noun}s"]), noun) for noun in ("detection", "annotation"))
    return f"{' against '.join(sides)} in {where}{unanswered}"


def leaderboard_text(board: pd.DataFrame, by: str | None) -> str:
    def p_value(p: float) -> str:
        return "" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"

    header = ["run", board["figure"].iloc[0], "gap to the best", "p", "p to the next"]
    rows = [[by, *header] if by else header]
    for row in board.to_dict("records"):
        score = "{score:.3f} ({low:.3f} to {high:.3f})".format_map(row)
        gap = "" if math.isnan(row["p"]) else "{gap:.3f} ({gap_low:.3f} to {gap_high:.3f})"
        cells = [row["run"], score, gap.format_map(row), p_value(row["p"]), p_value(row["p_next"])]
        rows.append([row["level"], *cells] if by else cells)
    return (
        columns(rows) + "\nIntervals are 95%. The tests are paired, and corrected for their number."
    )


def protocols_text() -> str:
    rows = [
        (name, protocol.summary, protocol.run_format.layout if protocol.run_format else "")
        for name, protocol in PROTOCOLS.items()
    ]
    rows += [(name, rules.summary, rules.layout) for name, rules in DETECTION_PROTOCOLS.items()]
    return columns([("protocol", "score", "run file"), *rows])


def split_text(sides: Mapping[Path, pd.DataFrame]) -> str:
    return "\n".join(
        f"{table}: {counted(len(rows), 'file' if 'path' in rows else 'occurrence')}, "
        f"{rows['species'].nunique():,} species"
        for table, rows in sides.items()
    )


def audit_json(audit: Audit) -> str:
    return as_json(vars(audit) | {"leaks": audit.leaks.to_dict("records")})


def audit_text(audit: Audit) -> str:
    leaks = audit.leaks
    lines = [f"{len(leaks):,} of {counted(audit.test_records, 'test record')} leak."]
    for reason, its_leaks in leaks.groupby("reason", sort=False):
        pairs = its_leaks[["test", "train"]].head(_LEAKS_SHOWN).to_numpy().tolist()
        lines += [
            f"{len(its_leaks):,} through {reason}:",
            columns([("test", "train"), *pairs], "  "),
        ]
    if audit.shared_author:
        lines.append(
            f"{audit.shared_author:,} do not, but share their author with the training set."
        )
    if audit.absent_files:
        lines.append(f"Not checked for copies: {counted(audit.absent_files, 'file')} not on disk.")
    if audit.unlabelled:
        unlabelled = counted(audit.unlabelled, "test record")
        lines.append(f"Not checked by author and day: {unlabelled} without a species.")
    if audit.untrained_species:
        lines.append(f"Only in the test set: {list_some(audit.untrained_species, 10)}.")
    if "median_km" in (near := vars(audit)):  # of occurrences
        lines.append(
            f"The nearest training record is {near['median_km']:.3g} km away for the median test "
            f"record, and within 1 km for {near['within_1_km']:,}."
        )
    return "\n".join(lines)

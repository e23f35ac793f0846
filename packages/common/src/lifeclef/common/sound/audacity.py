"""Audacity's label files: start, end and label, perhaps with a line of frequencies below."""

import re
from pathlib import Path

import pandas as pd

from lifeclef.common.annotations import Annotations
from lifeclef.common.errors import LifeclefError
from lifeclef.common.layouts import Layout, without_header
from lifeclef.common.sound.event_tables import COLUMNS, events_from_cells
from lifeclef.common.tables import Table

MODEL_ENDING = ".detections.txt"  # labels have no score, so the name tells a model's from people's
_TIME = re.compile(r"\d+(?:[.,]\d*)?(?:[eE][+-]?\d+)?")
_BAND = "\\"
_FIELDS = ("start", "end", "species", "low", "high", "probability")


def are_labels(layout: Layout) -> bool:
    """Tell labels by their first row. Without tabs, only a worded label tells them from a run."""
    if not layout.top:  # what Audacity writes for a silent recording
        return layout.path.suffix.lower() == ".txt" and not any(layout.title)
    start, end, label, *_ = *layout.top[0], "", ""
    is_worded = bool(label) and not _TIME.fullmatch(label.lstrip("-"))
    return all(map(_TIME.fullmatch, (start, end))) and (layout.separator == "\t" or is_worded)


def parse_labels(path: Path) -> Annotations:
    """Read labels."""
    header, labels = label_rows(without_header(path))
    rows = pd.DataFrame(labels.values(), list(labels), header, dtype="str")
    return events_from_cells(Table(rows, str(path), "line"))


def label_rows(layout: Layout) -> tuple[list[str], dict[int, list[str]]]:
    """Give the columns, and each label's cells by its line. BirdNET adds a confidence to each."""
    labels: dict[int, list[str]] = {}
    for number, row in enumerate(layout.rows(), layout.skipped + 1):
        first, second, third, fourth, *_ = *row[layout.margin :], "", "", "", ""
        if first == _BAND and labels:
            labels[next(reversed(labels))][3:5] = second, third
        elif second:
            labels[number] = [first, second, third, "", "", fourth]
        elif any(row):
            raise LifeclefError(
                f"{layout.path}, line {number}: '{' '.join(row)[:80]}' is not a start, an end and "
                "a label, with tabs between them."
            )
    if any(_TIME.fullmatch(label[-1]) for label in labels.values()):
        return list(_FIELDS), labels
    sure = ["1"] * layout.path.name.lower().endswith(MODEL_ENDING)
    header = [*_FIELDS[:-1], *["probability"] * len(sure)]
    return header, {number: [*label[:-1], *sure] for number, label in labels.items()}


def label_files(events: Annotations) -> dict[str, str]:
    """Give each recording's labels. A model's frequencies are only its range, and are left out."""
    lines, keeps_bands = [], not events.is_scored
    for start, end, species, low, high in events.rows[list(COLUMNS[1:])].to_numpy().tolist():
        band = f"\n\\\t{low:.6f}\t{high:.6f}" if keeps_bands and low <= high else ""
        lines.append(f"{start:.6f}\t{end:.6f}\t{species}{band}")
    return events.join_by_recording(lines)

"""Audacity's label files: start, end and label, perhaps with a line of frequencies below."""

import re
from pathlib import Path

import pandas as pd

from lifeclef.common import cells
from lifeclef.common.annotations import Annotations
from lifeclef.common.errors import LifeclefError
from lifeclef.common.sound.event_tables import COLUMNS, events_from_cells
from lifeclef.common.tables import Table, tidy_cells

MODEL_ENDING = ".detections.txt"  # labels have no score, so the name tells a model's from people's
_TIME = r"\d+(?:[.,]\d*)?(?:[eE][+-]\d+)?"
FIRST_LINE = re.compile(rf"\s*{_TIME} *\t *{_TIME} *(\t|\r|\n|$)")


def parse_labels(path: Path) -> Annotations:
    """Read labels. BirdNET adds a confidence to each."""
    labels: dict[int, list[str]] = {}
    for number, line in enumerate(cells.read_text(path).splitlines(), 1):
        first, second, third, fourth, *_ = *map(str.strip, line.split("\t")), "", "", ""
        if first == "\\" and labels:
            labels[next(reversed(labels))][-2:] = second, third
        elif second:
            labels[number] = [first, second, third, fourth, "", ""]
        elif line.strip():
            raise LifeclefError(
                f"{path}, line {number}: '{line[:80]}' is not a start, an end and a label, "
                "with tabs between them."
            )
    columns = ["start", "end", "species", "probability", "low", "high"]
    rows = tidy_cells(pd.DataFrame(labels.values(), list(labels), columns, dtype="str"))
    rows = rows.set_axis(columns, axis="columns")
    if not rows["probability"].str.fullmatch(_TIME).any():
        rows = rows.drop(columns="probability")
        if path.name.lower().endswith(MODEL_ENDING):
            rows["probability"] = "1"
    return events_from_cells(Table(rows, str(path), "line"))


def label_files(events: Annotations) -> dict[str, str]:
    """Give each recording's labels. A model's frequencies are only its range, and are left out."""
    lines, keeps_bands = [], not events.is_scored
    for start, end, species, low, high in events.rows[list(COLUMNS[1:])].to_numpy().tolist():
        band = f"\n\\\t{low:.6f}\t{high:.6f}" if keeps_bands and low <= high else ""
        lines.append(f"{start:.6f}\t{end:.6f}\t{species}{band}")
    return events.join_by_recording(lines)

"""What `predict` and `detect` print."""

from pathlib import Path

import pandas as pd

from lifeclef.app.columns import columns
from lifeclef.common.errors import counted, list_some
from lifeclef.learn.unfinished import Written

_MOST_SHOWN = 30  # rows of counts


def predictions_text(done: Written, noun: str) -> str:
    lines = [f"Answered {counted(done.queries, noun)}."]
    if noun != "point":  # places are ranked, and nothing is accepted
        lines.append(f"Accepted {counted(done.found.total(), 'answer')}{_of_species(done)}.")
    if done.unknown_share is not None:
        lines.append(f"Estimated unknown share: {done.unknown_share:.2f}")
    return "\n".join(lines)


def events_text(done: Written) -> str:
    found = f"Found {counted(done.found.total(), 'detection')}{_of_species(done)}."
    return f"Scanned {counted(done.queries, 'recording')}.\n{found}"


def _of_species(done: Written) -> str:
    commonest = [f"{name} {count:,}" for name, count in done.found.most_common()]
    return f" of {len(commonest):,} species: {list_some(commonest, 3)}" if commonest else ""


def counts_text(seen: pd.DataFrame, path: Path) -> str:
    if seen.empty:
        return "No fish were found."
    rows = [
        (
            row["deployment"],
            row["species"],
            row["max_n"],
            _clock(row["max_n_time"]),
            f"{row['max_n_probability']:.2f}".replace("nan", ""),
            f"{row['mean_count']:.3f}",
            row["tracks"],
        )
        for row in seen.head(_MOST_SHOWN).to_dict("records")
    ]
    table = columns(
        [("deployment", "species", "MaxN", "at", "probability", "MeanCount", "tracks"), *rows]
    )
    return f"{table}\n{'The rest' if len(seen) > len(rows) else 'These'} are in {path}."


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    return f"{minutes:.0f}:{rest:04.1f}"

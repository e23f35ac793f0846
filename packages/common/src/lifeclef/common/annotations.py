"""What sound events and boxes share: rows, the recordings that they are of, and what was seen.

Detections are read as annotations that have a probability. A recording is a sound file, a video
or a folder of frames.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from lifeclef.common.tables import PathLike, Source, read_table, recode

UNNAMED = ""  # the recording of a file that leaves it to its own name to say which
_MEASURES = ("duration", "width", "height", "frames", "fps", "first", "last", "step", "threshold")


@dataclass(frozen=True)
class Annotations:
    """Events or boxes. The first column of each table names the recording."""

    rows: pd.DataFrame
    files: pd.DataFrame  # every annotated recording, even an empty one; `path` is "" if not found
    listed: pd.DataFrame  # the spans or frames that were looked at: the rest is unknown, not empty
    lists_empty_files: bool = False  # a table of all analysed files came with them

    @property
    def key(self) -> str:
        """The column that names the recording: `file` or `video`."""
        return str(self.files.columns[0])

    @property
    def names(self) -> list[str]:
        return self.files[self.key].tolist()

    @property
    def is_scored(self) -> bool:
        """Whether a model wrote them."""
        return "probability" in self.rows

    @property
    def lists_windows(self) -> bool:
        """Whether only some spans of sound were annotated, as in Kaggle's labels."""
        return "end" in self.listed and bool((self.listed["end"] < float("inf")).any())

    @property
    def is_matrix(self) -> bool:
        """Whether every species is scored in every listed window, as in a Kaggle run."""
        return self.lists_windows and self.is_scored

    def renamed(self, names: dict[str, str]) -> "Annotations":
        """Give the recordings new names, and drop those that get none."""
        every_name = self.names

        def rename(table: pd.DataFrame) -> pd.DataFrame:
            if list(names) == every_name and len(names) == 1:  # as for each file of a folder
                return table.assign(**{self.key: names[every_name[0]]})
            new = recode(table[self.key], names, "str")
            return table.assign(**{self.key: new})[new.notna()]

        return replace(
            self, rows=rename(self.rows), files=rename(self.files), listed=rename(self.listed)
        )

    def join_by_recording(self, lines: Sequence[str]) -> dict[str, str]:
        """Join lines, one for each row, into a text for each recording."""
        texts: dict[str, list[str]] = {name: [] for name in self.names}
        for name, line in zip(self.rows[self.key].tolist(), lines, strict=True):
            texts[name].append(line + "\n")
        return {name: "".join(its) for name, its in texts.items()}


def files_table(detections: PathLike) -> Path:
    """Name the table of all analysed files, which lies beside a table of detections.

    >>> files_table("may.csv").name
    'may.files.csv'
    """
    return Path(detections).with_suffix(".files.csv")


def with_analysed_files(found: Annotations, table: Source) -> Annotations:
    """Add the recordings in which nothing was detected, and the measures of all, in their order."""
    analysed = read_table(table, {found.key: ()}, [(found.key,)])
    numbers = analysed.rows.columns.intersection(list(_MEASURES))
    files = analysed.rows.filter([found.key, "path"]).assign(
        **{name: analysed.numbers(name, optional=True) for name in numbers}
    )
    both = pd.concat([files, found.files]).groupby(found.key, sort=False)
    files = both.first().reset_index().fillna({"path": ""})
    listed = found.listed
    if "end" in listed:  # all of a sound file is analysed
        listed = files[[found.key]].assign(start=0.0, end=float("inf"))
    return Annotations(found.rows, files, listed, lists_empty_files=True)

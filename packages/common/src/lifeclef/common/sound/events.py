"""Reading timed sound events, whichever program wrote them."""

from pathlib import Path

import pandas as pd

from lifeclef.common import media
from lifeclef.common.annotation_files import Kind, Parser, holds_annotations, read_annotations
from lifeclef.common.annotations import Annotations
from lifeclef.common.columns import EVENTS, is_kaggle_matrix
from lifeclef.common.layouts import without_header
from lifeclef.common.sound import audacity, challenges, event_tables, small_tables
from lifeclef.common.tables import Source, read_header
from lifeclef.common.workbooks import WORKBOOK_SUFFIXES


def read_events(source: Source) -> pd.DataFrame:
    """Read `file, start, end, species, low, high`, any other columns, and the recording's `path`.

    The source is a Raven or BirdNET selection table, Audacity labels, a timed table, a file of
    BirdCLEF or Kaggle, a folder of those, or a data frame. Times are seconds from the file's start;
    `low` and `high` are hertz, or NaN. A sound that nobody named has the species "".

    >>> kaggle = pd.DataFrame({"row_id": ["a_5", "a_10"], "birds": ["nocall", "daejun mouchi"]})
    >>> read_events(kaggle).iloc[:, :4]
      file  start   end species
    0    a    5.0  10.0  daejun
    1    a    5.0  10.0  mouchi
    """
    return read_annotated_sound(source).rows


def read_annotated_sound(source: Source) -> Annotations:
    """Read events as `read_events` does, with the recordings and spans that were annotated.

    `files` has `file` and `path`. `listed` has `file, start, end`: from 0 to infinity, except that
    Kaggle's labels cover only the windows that they list.
    """
    return read_annotations(source, SOUND)


def has_events(source: Source) -> bool:
    """See, from headers alone, whether DATA is timed annotations."""
    return holds_annotations(source, SOUND)


def _parser_of(source: Source) -> Parser | None:
    if not isinstance(source, pd.DataFrame) and Path(source).suffix.lower() == ".json":
        return None
    header = read_header(source, EVENTS)
    if event_tables.is_event_table(header):
        return event_tables.parse_table
    if is_kaggle_matrix(header):
        return challenges.parse_kaggle_matrix
    if isinstance(source, pd.DataFrame):
        return None
    layout = without_header(Path(source))
    if audacity.are_labels(layout):
        return lambda _: audacity.parse_labels(layout.path)
    if layout.begins_with(challenges.BIRDCLEF_LINE):
        return lambda _: challenges.parse_birdclef(layout.path)
    return None


SOUND = Kind(
    "Raven selection tables, Audacity labels, or tables of file, start, end and species",
    {".txt", ".csv", ".tsv", *WORKBOOK_SUFFIXES},
    _parser_of,
    event_tables.parse_table,
    lambda names: [name for name in names if media.split_suffix(name)[1] in media.SOUNDS],
    small_tables.parse_together,
)

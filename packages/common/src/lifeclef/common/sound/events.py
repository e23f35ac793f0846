"""Reading timed sound events, whichever program wrote them."""

from pathlib import Path

import pandas as pd

from lifeclef.common import cells, media
from lifeclef.common.annotation_files import Kind, Parser, holds_annotations, read_annotations
from lifeclef.common.annotations import Annotations
from lifeclef.common.columns import EVENTS
from lifeclef.common.sound import audacity, challenges, event_tables
from lifeclef.common.tables import HEAD_BYTES, Source, read_header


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
    header = read_header(source, EVENTS)
    if event_tables.is_event_table(header):
        return event_tables.parse_table
    if challenges.is_kaggle_matrix(header):
        return challenges.parse_kaggle_matrix
    if isinstance(source, pd.DataFrame) or Path(source).suffix.lower() in cells.WORKBOOK_SUFFIXES:
        return None
    path = Path(source)
    head = cells.read_text(path, HEAD_BYTES)
    if audacity.FIRST_LINE.match(head) or (path.suffix.lower() == ".txt" and not head.strip()):
        return lambda _: audacity.parse_labels(path)
    if challenges.BIRDCLEF_LINE.match(head):
        return lambda _: challenges.parse_birdclef(path)
    return None


SOUND = Kind(
    "Raven selection tables, Audacity labels, or tables of file, start, end and species",
    {".txt", ".csv", ".tsv", *cells.WORKBOOK_SUFFIXES},
    _parser_of,
    event_tables.parse_table,
    lambda names: [name for name in names if media.split_suffix(name)[1] in media.SOUNDS],
)

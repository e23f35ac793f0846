"""Which files were analysed, where a table of detections names only those that held any."""

import os
from dataclasses import replace

import pandas as pd

from lifeclef.common import media
from lifeclef.common.file_names import is_absolute
from lifeclef.common.records import read_records
from lifeclef.common.sightings import Sightings
from lifeclef.common.tables import Data


def lists_all_files(found: Sightings) -> bool:
    """Tell whether the files in which nothing was found are known too."""
    has_a_table_each = found.source is not None and found.source.is_dir()
    return found.annotations is None or found.annotations.lists_empty_files or has_a_table_each


def with_silent_files(found: Sightings, data: Data) -> Sightings:
    """Take all the recordings of DATA to have been analysed."""
    records = read_records(data, media.SOUNDS if found.kind == "events" else media.VIDEOS)
    named = set(map(os.path.realpath, filter(None, found.files["path"])))
    silent = records[[os.path.realpath(path) not in named for path in records["path"]]]
    column = "path" if any(map(is_absolute, found.files["name"])) else "query"
    files = pd.concat([found.files, silent[["path"]].assign(name=silent[column])])
    return replace(found, files=files.drop_duplicates("name", ignore_index=True))

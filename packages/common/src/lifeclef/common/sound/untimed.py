"""Recordings that are labelled as a whole, as the truth for detections."""

import logging

import numpy as np

from lifeclef.common.annotations import Annotations
from lifeclef.common.columns import column_key
from lifeclef.common.errors import LifeclefError
from lifeclef.common.protocols import PLAIN
from lifeclef.common.sound.event_tables import NO_CALL
from lifeclef.common.tables import Source, describe
from lifeclef.common.truth import read_truth

log = logging.getLogger(__name__)


def read_untimed(source: Source) -> Annotations | None:
    """Give each species of a recording an event without end; None if this is no labelled DATA."""
    try:
        records = read_truth(source, PLAIN)
    except LifeclefError:
        return None
    if not records["query"].is_unique:  # events, whose times are under names that we do not know
        return None
    log.warning("%s has no times: a species is right anywhere in its file.", describe(source))
    records = records[records["species"] != ""].rename(columns={"query": "file"})
    listed = records[["file"]].assign(start=0.0, end=np.inf)
    names = (records["species"] + ";" + records["background_species"]).str.split(";")
    rows = listed.assign(species=names).explode("species").astype({"species": "str"})
    rows = rows[~rows["species"].map(column_key).isin(("", NO_CALL))].drop_duplicates()
    return Annotations(rows, records[["file", "path"]], listed)

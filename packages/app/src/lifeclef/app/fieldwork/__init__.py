"""What was found, where and when: the ground that the report and the exports share."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypedDict, Unpack

import numpy as np
import pandas as pd

from lifeclef.app.fieldwork.effort import lists_all_files, with_silent_files
from lifeclef.app.fieldwork.naming import common_names, is_other_sound, only_wildlife
from lifeclef.app.fieldwork.provenance import Maker, maker_of
from lifeclef.app.fieldwork.sensitive import cell_sizes, hide
from lifeclef.app.fieldwork.situating import SITUATION, situate
from lifeclef.common.decisions import decisions_file
from lifeclef.common.errors import LifeclefError
from lifeclef.common.reviewed import CHECKED, DROPPED, apply_decisions
from lifeclef.common.sightings import COLUMNS, Sightings, read_sightings
from lifeclef.common.sound.scores import default_threshold
from lifeclef.common.tables import Data, PathLike, Source
from lifeclef.common.taxa import SpeciesList, Synonyms, read_synonyms

log = logging.getLogger(__name__)


class FieldOptions(TypedDict, total=False):
    data: Data | None  # what the table was made from; by default, the note beside it says
    deployments: Source | None  # each folder's site, position and time zone
    decisions: PathLike | bool  # a store; by default the one beside the table, and False for none
    threshold: float | None  # the probability from which an answer counts, in place of `accepted`
    sensitive: SpeciesList | None  # whose positions are coarsened
    names: Synonyms | None


@dataclass(frozen=True)
class Fieldwork:
    sightings: Sightings  # as they stand after review
    files: pd.DataFrame  # all that were analysed, with their `SITUATION`
    proposed: Sequence[str]  # the species of the model's best answers, dropped ones too
    verdicts: "pd.Series[int]"  # how many sightings got each
    maker: Maker
    options: FieldOptions
    common_names: Mapping[str, str]  # a species that has no other name stands for itself
    knows_effort: bool  # `files` has those in which nothing was found

    @property
    def threshold(self) -> float | None:
        return self.options.get("threshold")

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The sightings with their `SITUATION`, `review` and `is_sure`, ready to be shown.

        `local` is the sighting's own time. Sensitive ones have a `cell`, in degrees, and nothing
        that would tell their place more exactly.
        """
        found = self.sightings.rows
        rows = found[[*COLUMNS, "review"]].join(self.files.set_index("name")[SITUATION], on="name")
        rows["local"] += pd.to_timedelta(self._seconds_in().where(rows["has_time"], 0), unit="s")
        is_sure = found.get("accepted", True)
        if self.threshold is not None:
            is_sure = ~(rows["probability"] < self.threshold)
        rows["is_sure"] = (is_sure | rows["review"].isin(CHECKED)) & (rows["species"] != "")
        return hide(rows, rows["species"].map(self.cells).astype(float))

    @cached_property
    def cells(self) -> dict[str, float]:
        """The side, in degrees, of the cell to which each sensitive species is coarsened."""
        synonyms = read_synonyms(self.options.get("names"))
        species = list(dict.fromkeys([*self.proposed, *self.maker.species]))
        listed, rows = self.options.get("sensitive"), self.sightings.rows
        return cell_sizes(listed, rows, species, synonyms, self.common_names)

    def _seconds_in(self) -> "pd.Series[float]":
        rows = self.sightings.rows
        if self.sightings.kind != "boxes":
            return rows["start"].fillna(0)
        videos = self.files.set_index("name").reindex(rows["name"], columns=["fps", "first"])
        seconds = (rows["frame"] - videos["first"].fillna(0).to_numpy()) / videos["fps"].to_numpy()
        return seconds.replace(np.inf, np.nan).fillna(0)


def read_fieldwork(table: Source | Sightings, **options: Unpack[FieldOptions]) -> Fieldwork:
    """Read predictions or detections, apply a person's decisions, and place and date each one."""
    if not 0 <= (options.get("threshold") or 0) <= 1:
        raise LifeclefError(f"threshold is {options['threshold']}, but must be from 0 to 1.")
    found = table if isinstance(table, Sightings) else read_sightings(table, options.get("data"))
    knows_effort = lists_all_files(found)
    if not knows_effort and (data := options.get("data")) is not None:
        found, knows_effort = with_silent_files(found, data), True
    reviewed, verdicts = apply_review(_with_accepted(found), options.get("decisions", True))
    reviewed, maker = only_wildlife(reviewed), maker_of(found)
    proposed = {name for name in found.rows["species"].unique() if not is_other_sound(name)}
    proposed = (proposed | set(reviewed.rows["species"].unique())) - {""}
    files = situate(found, options.get("deployments"), maker)
    names = common_names(found)
    return Fieldwork(
        reviewed, files, sorted(proposed), verdicts, maker, options, names, knows_effort
    )


def _with_accepted(found: Sightings) -> Sightings:
    """Mark the detections in a table of every window's scores. A site's threshold may add more."""
    least = found.kind == "events" and found.annotations and default_threshold(found.annotations)
    if not least:
        return found
    return replace(found, table=found.table.assign(accepted=found.table["probability"] >= least))


def find_store(table: Path | None, decisions: PathLike | bool) -> Path | None:
    """Give the store of decisions that is meant, if there is one."""
    if not isinstance(decisions, bool):
        if not Path(decisions).is_file():
            raise LifeclefError(f"{decisions} does not exist.")
        return Path(decisions)
    store = decisions_file(table) if decisions and table else None
    return store if store and store.is_file() else None


def apply_review(
    found: Sightings, decisions: PathLike | bool = True
) -> tuple[Sightings, "pd.Series[int]"]:
    """Give the sightings as a person left them, and how many got each verdict."""
    if not (store := find_store(found.source, decisions)):
        return replace(found, table=found.table.assign(review="")), pd.Series(dtype=int)
    paths = dict(zip(found.files["name"], found.files["path"], strict=True))
    table = apply_decisions(found.table, store, paths=paths, keep_dropped=True, origin=found.origin)
    verdicts = table.loc[table["review"] != ""].drop_duplicates("id")["review"].value_counts()
    told = ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.items())
    log.info("Applied %s: %s.", store, told or "nothing in it is about this table")
    return replace(found, table=table[~table["review"].isin(DROPPED)]), verdicts

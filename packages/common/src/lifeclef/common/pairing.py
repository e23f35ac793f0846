"""Laying detections against annotations, by recording and by species."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common.annotations import Annotations
from lifeclef.common.arrays import Bools
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.file_names import lie_apart, match_files
from lifeclef.common.naming import Naming, check_naming
from lifeclef.common.runs import class_ids
from lifeclef.common.tables import recode
from lifeclef.common.taxa import Taxa

log = logging.getLogger(__name__)

NO_SPECIES = -1
_SAMPLE_BYTES = 65_536


@dataclass(frozen=True)
class Pairing:
    """A run and its truth, in whose tables `recording` and `taxon` are the same numbers."""

    recordings: pd.DataFrame  # the truth's, with what either side knows of them
    species: list[str]
    detections: pd.DataFrame
    annotations: pd.DataFrame
    listed: pd.DataFrame
    known: Bools | None  # of each species, if the user said which the model has
    missing: int  # recordings that the run is known not to have analysed
    run: Annotations  # as it was read


def pair_up(run: Annotations, truth: Annotations, naming: Naming) -> Pairing:
    """Tie each detection to an annotated recording, and each name to a species."""
    key, partners = truth.key, _partners(run, truth)
    if strangers := [name for name in run.names if name not in partners]:
        log.warning(
            "Not in the truth, and so not scored: %s of the run (%s).",
            *(counted(len(strangers), key), list_some(strangers, 3)),
        )
    whole_run, run = run, run.renamed(partners)
    analysed = set(run.names)
    if not run.lists_empty_files:  # then having nothing to say of an empty recording is right
        analysed |= set(truth.names) - set(truth.rows[key].unique())
    absent = [name for name in truth.names if name not in analysed]
    if absent:
        verb = "did not analyse" if run.lists_empty_files else "has nothing for"
        log.warning(
            "The run %s %s of the truth (%s): all that is annotated there counts as missed.",
            *(verb, counted(len(absent), key), list_some(absent, 3)),
        )
    true, named = (_species_of(side) for side in (truth, run))
    ids = [*class_ids(truth.rows).items(), *class_ids(run.rows).items()]
    taxa = Taxa([*true, *named, *(naming.known or ())], naming.synonyms, ids)
    check_naming(Naming(naming.synonyms), taxa, true, named)
    known = None
    if naming.known is not None:
        known = np.bincount(taxa.numbers(naming.known), minlength=len(taxa)) > 0
        if not known[taxa.numbers(true)].any():
            some = list_some(naming.known, 2)
            raise LifeclefError(f"No species of --classes ({some}) is in the truth.")
    taxon_of = dict(zip([*true, *named], taxa.numbers([*true, *named]).tolist(), strict=True))
    number_of = {name: number for number, name in enumerate(truth.names)}

    def numbered(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.assign(recording=recode(rows[key], number_of, "int64"))
        if "species" in rows:
            rows["taxon"] = recode(rows["species"], taxon_of | {"": NO_SPECIES}, "int64")
        return rows.reset_index(drop=True)

    recordings = truth.files.set_index(key).combine_first(run.files.set_index(key))
    return Pairing(
        recordings.reindex(truth.names).rename_axis(key).reset_index(),
        taxa.names,
        numbered(run.rows),
        numbered(truth.rows),
        numbered(truth.listed),
        known=known,
        missing=len(absent) * run.lists_empty_files,
        run=whole_run,
    )


def _species_of(side: Annotations) -> list[str]:
    return [name for name in side.rows["species"].unique().tolist() if name]


def _partners(run: Annotations, truth: Annotations) -> dict[str, str]:
    if not truth.names:
        raise LifeclefError("The truth has a header but no rows.")
    # Only the table of analysed files says for sure where a run's recordings lie.
    ours, theirs = _places(run) if run.lists_empty_files else {}, _places(truth)
    name_at = {place: name for name, place in theirs.items()}
    partners = {name: name_at[place] for name, place in ours.items() if place in name_at}
    paired = set(partners.values())
    left = [
        name for name in truth.names if name not in paired and not (partners and name in theirs)
    ]
    spare = [name for name in run.names if name not in partners]
    by_name = match_files(left, spare, across_folders=not partners, are_ids=truth.lists_windows)
    if not partners and not by_name:  # the truth may know a recording by another name than its own
        found = match_files([str(place) for place in name_at], spare, across_folders=False)
        by_name = {name_at[Path(place)]: name for place, name in found.items()}
    for true, name in by_name.items():
        if name in ours and true in theirs and _differ(ours[name], theirs[true]):
            raise LifeclefError(
                f"The run analysed {ours[name]}, but the truth is of another recording of that "
                f"name, {theirs[true]}."
            )
    if guessed := [f"{name} for {true}" for true, name in by_name.items() if lie_apart(name, true)]:
        log.warning(
            "The folders differ, but the names are unique: taking %s.", list_some(guessed, 3)
        )
    partners |= {name: true for true, name in by_name.items()}
    if (len(run.rows) or run.lists_empty_files) and not partners:
        raise LifeclefError(
            f"The run shares no {truth.key} with the truth: it has '{run.names[0]}' and the truth "
            f"has '{truth.names[0]}'. An annotation file takes the name of its recording."
        )
    return partners


def _places(side: Annotations) -> dict[str, Path]:
    paths = zip(side.names, side.files["path"].tolist(), strict=True)
    return {name: Path(path).resolve() for name, path in paths if path}


def _differ(one: Path, other: Path) -> bool:
    """Tell two recordings from two copies of one, by their middles. A conversion cannot be told."""

    def middle(path: Path) -> bytes:
        with path.open("rb") as file:
            file.seek(path.stat().st_size // 2)
            return file.read(_SAMPLE_BYTES)

    is_alike = one.is_file() and other.is_file() and one.suffix.lower() == other.suffix.lower()
    return is_alike and middle(one) != middle(other)

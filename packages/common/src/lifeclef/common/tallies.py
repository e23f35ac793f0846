"""Detections laid against annotations: what scoring sound events and boxes has in common."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lifeclef.common.annotations import Annotations
from lifeclef.common.arrays import Array, Bools, Floats, divide
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.figures import Figure, OfCounts
from lifeclef.common.file_names import match_files
from lifeclef.common.matching import Naming, check_naming
from lifeclef.common.runs import class_ids
from lifeclef.common.tables import recode
from lifeclef.common.taxa import Taxa

log = logging.getLogger(__name__)

NO_SPECIES = -1
COUNTS = ("detections", "right", "annotations", "found")
_KEYS = ["recording", "taxon"]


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


def pair_up(run: Annotations, truth: Annotations, naming: Naming) -> Pairing:
    """Tie each detection to an annotated recording, and each name to a species."""
    key, partners = truth.key, _partners(run, truth)
    if strangers := [name for name in run.names if name not in partners]:
        log.warning(
            "Not in the truth, and so not scored: %s of the run (%s).",
            *(counted(len(strangers), key), list_some(strangers, 3)),
        )
    run = run.renamed(partners)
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
    )


def _species_of(side: Annotations) -> list[str]:
    return [name for name in side.rows["species"].unique().tolist() if name]


def _partners(run: Annotations, truth: Annotations) -> dict[str, str]:
    if not truth.names:
        raise LifeclefError("The truth has a header but no rows.")
    pairs = match_files(truth.names, run.names, are_ids=truth.lists_windows)
    partners = {theirs: ours for ours, theirs in pairs.items()}
    if not partners:  # the truth may know a recording by another name than its file's
        name_at = dict(zip(truth.files["path"].tolist(), truth.names, strict=True))
        paths = match_files(run.names, list(filter(None, name_at)))
        partners = {name: name_at[path] for name, path in paths.items()}
    if (len(run.rows) or run.lists_empty_files) and not partners:
        raise LifeclefError(
            f"The run shares no {truth.key} with the truth: it has '{run.names[0]}' and the truth "
            f"has '{truth.names[0]}'. An annotation file takes the name of its recording."
        )
    return partners


@dataclass(frozen=True)
class Tally:
    """Which detections are right and which annotations were found, by `recording` and `taxon`."""

    detections: pd.DataFrame  # with `hit`
    annotations: pd.DataFrame

    @classmethod
    def of(
        cls, detections: pd.DataFrame, right: Bools, annotations: pd.DataFrame, found: Bools
    ) -> "Tally":
        return cls(detections[_KEYS].assign(hit=right), annotations[_KEYS].assign(hit=found))

    def counts(self, recordings: int | None = None, species: int | None = None) -> Floats:
        """Give `COUNTS` as (recordings, species, 4). An axis without a size is added up to one."""
        shape, columns = (recordings or 1, 1 if species is None else species), []
        for side in (self.detections, self.annotations):
            recording, taxon, hit = (side[name].to_numpy() for name in (*_KEYS, "hit"))
            cells = recording * bool(recordings) * shape[1] + taxon * bool(species)
            kept = (taxon != NO_SPECIES) | (species is None)
            for rows in (kept, kept & hit):
                columns.append(np.bincount(cells[rows], minlength=shape[0] * shape[1]))
        return np.stack(columns, axis=-1).reshape(*shape, len(COUNTS)).astype(float)

    def of_taxon(self, taxon: int) -> "Tally":
        return Tally(
            *(side[side["taxon"] == taxon] for side in (self.detections, self.annotations))
        )

    def figures(self, recordings: int) -> dict[str, Figure]:
        """Give precision, recall and F1."""
        return rate_figures(self.counts(recordings)[:, 0])


def precision(counts: Array) -> Floats:
    """The share of detections that are right: 0 if there are none, NaN if none was due either."""
    is_empty = counts[..., 0] + counts[..., 2] == 0
    return np.where(is_empty, np.nan, divide(counts[..., 1], counts[..., 0]))


def recall(counts: Array) -> Floats:
    """The share of annotations that were found; NaN if there are none."""
    return divide(counts[..., 3], counts[..., 2], np.nan)


def f1(counts: Array) -> Floats:
    """The harmonic mean of precision and recall; NaN if there is nothing on either side."""
    rates = precision(counts), np.nan_to_num(recall(counts))
    return divide(2 * rates[0] * rates[1], rates[0] + rates[1])


RATES = {"precision": precision, "recall": recall, "f1": f1}


def rate_figures(counts: Floats) -> dict[str, Figure]:
    """Give the rates of (recordings, 4) counts."""
    return {name: OfCounts(counts, formula) for name, formula in RATES.items()}


def rates_table(label: str, names: list[str], counts: Floats) -> pd.DataFrame:
    """Lay out (names, 4) counts with their rates."""
    table = pd.DataFrame(counts.astype(np.int64), columns=list(COUNTS))
    table.insert(0, label, names)
    return table.assign(**{name: formula(counts) for name, formula in RATES.items()})


@dataclass(frozen=True)
class Findings:
    """What is known of a run of detections, ready to be resampled over recordings."""

    figures: dict[str, Figure]
    tally: Tally  # behind precision, recall and f1
    named: Tally  # in which the species must be right
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    per_species: Mapping[str, Floats] = field(default_factory=dict)  # more columns
    facts: Mapping[str, float] = field(default_factory=dict)

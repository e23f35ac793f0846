"""From DATA to examples: reading, skipping, grouping and extracting."""

import logging
import os
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Bools, Ints
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.names import split_list
from lifeclef.common.observations import find_links, join_links
from lifeclef.common.records import read_records, unify_species
from lifeclef.common.shots import with_exif
from lifeclef.common.tables import NO_VALUE, Data
from lifeclef.learn.backgrounds import anonymous, join_shared_backgrounds
from lifeclef.learn.copies import same_picture
from lifeclef.learn.extraction import extract_all
from lifeclef.learn.method import NO_SPECIES, Examples, Extractor, Method
from lifeclef.learn.skipped import Skipped, none_usable, skip
from lifeclef.learn.task import Task
from lifeclef.learn.workers import Workers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sources:
    trusted: Data
    noisy: Data | None = None  # its labels may be wrong
    unknowns: Data | None = None  # of none of the species


@dataclass(frozen=True)
class TrainingSet:
    records: pd.DataFrame  # which the examples' `rows` index
    species: tuple[str, ...]
    extractor: Extractor
    trusted: Examples
    noisy: Examples
    skipped: list[Skipped]


def read_training_set(
    task: Task, method: Method, sources: Sources, workers: Workers
) -> TrainingSet:
    records = _read_sources(task, sources)
    is_unnamed = (records["species"] == "") & ~records["is_unknown"]
    problems = records["problem"].mask(is_unnamed & (records["problem"] == ""), "it has no species")
    skipped = [skip(*pair) for pair in zip(records["query"], problems, strict=True) if pair[1]]
    records = with_exif(records[problems == ""].reset_index(drop=True))
    _trusted_species(records, skipped)  # to fail before the work
    links, is_trusted = find_links(records), _is_trusted(records)
    _refuse_labelled(
        records, records["is_unknown"] & np.isin(links["file"], links["file"][is_trusted])
    )
    _warn_of_odd_labels(records[is_trusted], links["file"][is_trusted])
    same_recording = pd.factorize(records["cut_from"].replace("", None))[0]
    groups = join_links([*links.values(), same_recording, same_picture(records, workers)])
    extractor = method.extractor()
    store, failures = extract_all(extractor, records["path"].tolist(), workers)
    usable = records.drop(list(failures))
    if usable.empty:
        raise none_usable([Skipped(records["query"][row], why) for row, why in failures.items()])
    skipped += [skip(records["query"][row], reason) for row, reason in failures.items()]
    species = _trusted_species(usable, skipped)
    is_checked = usable["species"].isin(species) | usable["is_unknown"]
    for query in usable.loc[~is_checked, "query"]:
        skipped.append(skip(query, "its species is not in the trusted set"))
    usable = usable[is_checked]
    rows = usable.index.to_numpy()
    labels = pd.Index(species).get_indexer(pd.Index(usable["species"]))  # unknowns: NO_SPECIES
    named = zip(records["species"], records["background_species"], strict=True)
    names = [(main, *split_list(others)) for main, others in named]
    examples = Examples(store, rows, labels, groups[rows], names=names)
    is_anonymous = anonymous(usable) & (labels != NO_SPECIES)
    examples = replace(examples, groups=join_shared_backgrounds(examples, is_anonymous))
    trusted = replace(
        examples.subset(_is_trusted(usable)), unknowns=examples.subset(labels == NO_SPECIES)
    )
    noisy = examples.subset(usable["is_noisy"].to_numpy(bool) & (labels != NO_SPECIES))
    return TrainingSet(records, species, extractor, trusted, noisy, skipped)


def _read_sources(task: Task, sources: Sources) -> pd.DataFrame:
    parts = [task.read_labelled(sources.trusted).assign(is_noisy=False)]
    if sources.noisy is not None:
        parts.append(task.read_labelled(sources.noisy).assign(is_noisy=True))
    if sources.unknowns is not None:
        unknowns = read_records(sources.unknowns, task.suffixes)
        _refuse_labelled(unknowns, _origins(unknowns).isin(pd.concat(map(_origins, parts))))
        parts.append(unknowns.assign(species="", class_id="", is_noisy=False, is_unknown=True))
    records = pd.concat(parts, ignore_index=True)
    records = unify_species(records).assign(
        cut_from=records.get("cut_from", ""),
        is_unknown=records["is_unknown"].eq(True) if "is_unknown" in records else False,
    )
    return records.drop_duplicates(["path", "species"], ignore_index=True)


def _origins(records: pd.DataFrame) -> "pd.Series[str]":
    """Give the file that each record is, or was cut from."""
    paths = records["path"].map(os.path.realpath)
    sources = records.get("cut_from", paths)
    return sources.mask(sources.isna() | (sources == ""), paths)


def _refuse_labelled(unknowns: pd.DataFrame, is_labelled: "Bools | pd.Series[bool]") -> None:
    if len(both := unknowns["query"][is_labelled]):
        raise LifeclefError(f"Some unknowns are also labelled with a species: {list_some(both)}.")


def _is_trusted(records: pd.DataFrame) -> Bools:
    return ~(records["is_noisy"] | records["is_unknown"]).to_numpy(bool)


def _warn_of_odd_labels(records: pd.DataFrame, contents: Ints) -> None:
    is_torn = records["species"].groupby(contents).transform("nunique") > 1
    if is_torn.any():
        log.warning("The same file has two species: %s.", list_some(records["query"][is_torn]))
    if marks := sorted(name for name in set(records["species"]) if name.lower() in NO_VALUE):
        log.warning(
            "Training on a species called %s. Empty the cell if none is meant.", list_some(marks)
        )


def _trusted_species(records: pd.DataFrame, skipped: list[Skipped]) -> tuple[str, ...]:
    species = tuple(sorted(set(records.loc[_is_trusted(records), "species"])))
    if not species:
        raise none_usable(skipped)
    if len(species) == 1 and not records["is_unknown"].any():
        raise LifeclefError(
            f"Training needs at least two species, and the data has only {species[0]}. For one "
            "species, give examples of other things with --unknowns."
        )
    return species

"""From DATA to examples: reading, skipping, grouping and extracting."""

import logging
from dataclasses import dataclass, replace

import pandas as pd

from lifeclef.common.arrays import Ints
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.observations import find_links, join_links
from lifeclef.common.records import read_records, unify_species, with_exif
from lifeclef.common.tables import NO_VALUE, Data
from lifeclef.learn.backgrounds import anonymous, join_shared_backgrounds
from lifeclef.learn.cache import extract_all
from lifeclef.learn.likeness import same_picture
from lifeclef.learn.method import Examples, Extractor, Method
from lifeclef.learn.skipped import Skipped, none_usable, skip

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingSet:
    records: pd.DataFrame  # which the examples' `rows` index
    species: tuple[str, ...]
    extractor: Extractor
    trusted: Examples
    noisy: Examples
    skipped: list[Skipped]


def read_training_set(
    method: Method, data: Data, noisy: Data | None, suffixes: frozenset[str], workers: int | None
) -> TrainingSet:
    records = read_records(data, suffixes, labelled=True).assign(is_noisy=False)
    if noisy is not None:
        more = read_records(noisy, suffixes, labelled=True).assign(is_noisy=True)
        records = unify_species(pd.concat([records, more], ignore_index=True))
    records = records.drop_duplicates(["path", "species"], ignore_index=True)
    problems = records["problem"].mask(
        (records["species"] == "") & (records["problem"] == ""), "it has no species"
    )
    skipped = [skip(*pair) for pair in zip(records["query"], problems, strict=True) if pair[1]]
    records = with_exif(records[problems == ""].reset_index(drop=True))
    _trusted_species(records, skipped)  # to fail before the work
    links = find_links(records)
    _warn_of_odd_labels(records[~records["is_noisy"]], links["file"][~records["is_noisy"]])
    groups = join_links([*links.values(), same_picture(records, workers)])
    extractor = method.extractor()
    store, failures = extract_all(extractor, records["path"].tolist(), workers)
    usable = records.drop(list(failures))
    if usable.empty:
        raise none_usable([Skipped(records["query"][row], why) for row, why in failures.items()])
    skipped += [skip(records["query"][row], reason) for row, reason in failures.items()]
    species = _trusted_species(usable, skipped)
    if unchecked := usable.loc[~usable["species"].isin(species), "query"].tolist():
        skipped += [skip(query, "its species is not in the trusted set") for query in unchecked]
        usable = usable[usable["species"].isin(species)]
    rows = usable.index.to_numpy()
    labels = pd.Index(species).get_indexer(pd.Index(usable["species"]))
    examples = Examples(store, rows, labels, groups[rows])
    examples = replace(examples, groups=join_shared_backgrounds(examples, anonymous(usable)))
    is_noisy = usable["is_noisy"].to_numpy(bool)
    return TrainingSet(
        records, species, extractor, examples.subset(~is_noisy), examples.subset(is_noisy), skipped
    )


def _warn_of_odd_labels(records: pd.DataFrame, contents: Ints) -> None:
    is_torn = records["species"].groupby(contents).transform("nunique") > 1
    if is_torn.any():
        log.warning("The same file has two species: %s.", list_some(records["query"][is_torn]))
    if marks := sorted(name for name in set(records["species"]) if name.lower() in NO_VALUE):
        log.warning(
            "Training on a species called %s. Empty the cell if none is meant.", list_some(marks)
        )


def _trusted_species(records: pd.DataFrame, skipped: list[Skipped]) -> tuple[str, ...]:
    species = tuple(sorted(set(records.loc[~records["is_noisy"], "species"])))
    if not species:
        raise none_usable(skipped)
    if len(species) == 1:
        raise LifeclefError(
            f"Training needs at least two species, and the data has only {species[0]}."
        )
    return species

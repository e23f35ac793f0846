"""Laying a run against its truth, by query and by species."""

import logging

import numpy as np
import pandas as pd

from lifeclef.common import pooling
from lifeclef.common.answers import UNLABELLED, Answers
from lifeclef.common.arrays import Bools, Ints
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.naming import Naming, check_naming
from lifeclef.common.observations import NO_LINK, find_links, join_links
from lifeclef.common.protocols import Protocol
from lifeclef.common.queries import NO_MATCH, match_queries, observation_ids
from lifeclef.common.runs import class_ids, gives_probabilities, names_of, rank_rows
from lifeclef.common.taxa import Taxa

log = logging.getLogger(__name__)


def match(run: pd.DataFrame, truth: pd.DataFrame, protocol: Protocol, naming: Naming) -> Answers:
    """Tie each row of a run to a query of the truth, and each name to a species."""
    backgrounds = truth["background_species"].tolist()
    others = [
        (row, name) for row, cell in enumerate(backgrounds) for name in cell.split(";") if name
    ]
    species = truth["species"].tolist()
    listed = [*(naming.known or ()), *(naming.invasive or ())]
    taxa = Taxa(
        [*species, *(name for _, name in others), *names_of(run["species"]), *listed],
        naming.synonyms,
        ids=[*class_ids(truth).items(), *class_ids(run).items()],
    )
    labels = np.where(truth["species"] == "", UNLABELLED, taxa.numbers(species))
    check_naming(naming, taxa, species, names_of(run["species"]))

    has_probabilities = gives_probabilities(run)
    run, ids, query_of_code = _align(run, truth, protocol)
    query_of_record, queries = pd.factorize(ids)
    first = _representatives(query_of_record, labels)
    if not protocol.is_multi_label:
        _refuse_two_labels(queries, query_of_record, labels, labels[first], taxa)
    present = np.column_stack(
        [
            query_of_record[[*range(len(truth)), *(row for row, _ in others)]],
            np.concatenate([labels, taxa.numbers(name for _, name in others)]),
        ]
    )
    links = [*find_links(truth, read_files=False).values(), query_of_record, _same_site(truth)]
    named = taxa.numbers(names_of(run["species"]))
    codes = run["query"].cat.codes.to_numpy()  # left narrow: a large run's cost is in its memory
    query, guess = query_of_code[codes], named[run["species"].cat.codes.to_numpy()]
    stated, probability = run["rank"].to_numpy(), run["probability"].to_numpy()

    rows = query != NO_MATCH
    if len(np.unique(named)) < len(named):  # two names of one species: the better rank stands
        best_first = np.argsort(stated, kind="stable")
        rows[best_first] &= ~pd.Series((query * len(taxa) + guess)[best_first]).duplicated()
    # A gap in the ranks stays: dropping rows from a run must not lift the rest.
    rank = rank_rows(codes, stated, worst=True)
    np.maximum(rank, stated, out=rank)
    if protocol.most_ranks:
        rows &= rank <= protocol.most_ranks
    kept: slice | Bools = slice(None) if rows.all() else rows

    def marked(numbers: Ints) -> Bools:
        return np.bincount(numbers, minlength=len(taxa)) > 0

    answers = Answers(
        truth=_describe_queries(truth, query_of_record, first).assign(query=queries),
        species=taxa.names,
        labels=labels[first],
        observations=join_links(links)[first],
        present=pd.DataFrame(present[present[:, 1] != UNLABELLED]).drop_duplicates().to_numpy(),
        known=marked(named if naming.known is None else taxa.numbers(naming.known)),
        invasive=None if naming.invasive is None else marked(taxa.numbers(naming.invasive)),
        query=query[kept],
        guess=guess[kept],
        rank=rank[kept],
        probability=probability[kept],
        unknown=run["unknown"].to_numpy()[kept] if "unknown" in run else None,
        accepted=run["accepted"].to_numpy(bool)[kept] if "accepted" in run else None,
        has_probabilities=has_probabilities,
    )
    keeps_unlabelled = protocol.is_open_set or protocol.is_multi_label
    return answers if keeps_unlabelled else _without_unlabelled(answers)


def _same_site(truth: pd.DataFrame) -> Ints:
    """Link the occurrences of one plot, which all get one answer. Files have other links."""
    points = truth.loc[truth["path"] == "", ["latitude", "longitude"]]
    sites = points.groupby(list(points)).ngroup().reindex(truth.index)
    return sites.fillna(NO_LINK).to_numpy(np.int64)


def _describe_queries(truth: pd.DataFrame, query_of_record: Ints, first: Ints) -> pd.DataFrame:
    """Give each query its first record's columns, with "(mixed)" where its records differ."""
    queries = truth.iloc[first].reset_index(drop=True)
    if len(queries) < len(truth):
        for column in set(map(str, truth.select_dtypes("str"))) - {"species", "path", "query"}:
            is_mixed = truth[column].groupby(query_of_record).nunique() > 1
            queries[column] = queries[column].mask(is_mixed, "(mixed)")
    return queries


def _align(
    run: pd.DataFrame, truth: pd.DataFrame, protocol: Protocol
) -> tuple[pd.DataFrame, "pd.Series[str]", Ints]:
    """Pool or spread the run to the protocol's queries.

    Gives that run, each record's query, and the number of the query behind each of the run's codes.
    """
    found = match_queries(run, truth, prefer=protocol.per)
    if len(strangers := run["query"].cat.categories[found.of_query == NO_MATCH]):
        log.warning(
            "Not in the truth, and so not scored: %s of the run (%s).",
            *(counted(len(strangers), "query", "queries"), list_some(strangers, 3)),
        )
    ids = observation_ids(truth) if (protocol.per or found.per) == "observation" else truth["query"]
    ours = pd.DataFrame({"key": found.of_query, "code": range(len(found.of_query))})
    theirs = pd.DataFrame({"key": found.of_record, "query": pd.factorize(ids)[0]})
    ties = ours.merge(theirs.drop_duplicates(), on="key")
    if ties["code"].is_unique and ties["query"].is_unique:
        query_of_code = np.full(len(ours), NO_MATCH)
        query_of_code[ties["code"]] = ties["query"]
        return run, ids, query_of_code
    run = pooling.spread(run, ties["code"].to_numpy(), [str(tie) for tie in range(len(ties))])
    if not ties["query"].is_unique:
        log.info("The queries are observations: each gets the mean of its files' probabilities.")
        run = pooling.pool(run, ties["query"].astype("str").tolist())
    return run, ids, ties["query"].unique()


def _representatives(query_of_record: Ints, labels: Ints) -> Ints:
    """Choose each query's first record, a labelled one if there is any."""
    order = np.argsort(labels == UNLABELLED, kind="stable")
    return order[np.unique(query_of_record[order], return_index=True)[1]]


def _refuse_two_labels(
    queries: pd.Index, query_of_record: Ints, labels: Ints, of_query: Ints, taxa: Taxa
) -> None:
    differs = (labels != UNLABELLED) & (labels != of_query[query_of_record])
    if differs.any():
        record = differs.argmax()
        query = query_of_record[record]
        raise LifeclefError(
            f"The truth gives '{queries[query]}' two species, {taxa.names[of_query[query]]} and "
            f"{taxa.names[labels[record]]}. Move one to background_species, or score sets of "
            "species with --protocol survey-f1."
        )


def _without_unlabelled(answers: Answers) -> Answers:
    labelled = answers.labels != UNLABELLED
    if labelled.all():
        return answers
    if not labelled.any():
        raise LifeclefError("The truth names no species.")
    unnamed = answers.truth["query"][~labelled]
    log.warning(
        "The truth has no species for %s, which cannot be scored: %s.",
        *(counted(len(unnamed), "query", "queries"), list_some(unnamed, 3)),
    )
    return answers.subset(labelled)

"""Between our runs and an edition's run files: reading, validating and exporting."""

import logging
import posixpath
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common import pooling
from lifeclef.common.arrays import count_within
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.layouts import without_header
from lifeclef.common.names import split_authority
from lifeclef.common.outputs import staged_text
from lifeclef.common.protocols import Protocol, find_protocol
from lifeclef.common.queries import (
    NO_MATCH,
    as_files,
    file_stem,
    match_queries,
    plain_path,
    stated_ids,
)
from lifeclef.common.records import read_records
from lifeclef.common.run_formats import RunFormat
from lifeclef.common.runs import class_ids, codes_of, names_of, read_run
from lifeclef.common.tables import Data, MissingColumnError, PathLike, Source
from lifeclef.common.taxa import SpeciesList, Taxa, find_among, read_species_list
from lifeclef.common.truth import read_truth

log = logging.getLogger(__name__)


def read_any_run(
    source: Source, protocol: Protocol, truth: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Read a predictions table or, where it is none, a run file of the protocol's edition."""
    try:
        return read_run(source)
    except MissingColumnError as error:
        if isinstance(source, pd.DataFrame):
            raise
        if protocol.run_format is not None:
            return _read_official(source, protocol, truth if protocol.refuses_strangers else None)
        if error.has_header:
            raise
        hint = "If it is an official run file, name its edition with --protocol."
        raise LifeclefError(f"{error} {hint}") from error


def validate(
    run: PathLike,
    protocol: str,
    *,
    truth: Source | None = None,
    classes: SpeciesList | None = None,
) -> pd.DataFrame:
    """Read an official run file, failing at the first line that breaks the edition's rules.

    With `truth` or `classes`, its queries or species must be among them.
    """
    rules = find_protocol(protocol)
    records = None if truth is None else read_truth(truth, rules, labelled=False)
    rows = _read_official(run, rules, records, read_species_list(classes))
    if title := next(filter(None, without_header(Path(run)).title), ""):
        raise LifeclefError(
            f"{run} begins with '{title[:80]}', and the official scorer takes no title."
        )
    return rows


def _format_of(protocol: Protocol) -> RunFormat:
    if protocol.run_format is None:
        raise LifeclefError("This protocol has no run file of its own: it scores predictions.")
    return protocol.run_format


def _read_official(
    path: PathLike,
    protocol: Protocol,
    truth: pd.DataFrame | None,
    classes: Sequence[str] | None = None,
) -> pd.DataFrame:
    table = _format_of(protocol).read(path)
    run = _format_of(protocol).check(table)
    if truth is not None:
        is_stranger = match_queries(run, truth, protocol.per).of_query == NO_MATCH
        table.refuse(is_stranger[codes_of(run["query"])], "query", "which is not in the truth.")
    if classes is not None:
        is_allowed = find_among(names_of(run["species"]), classes) >= 0
        table.refuse(~is_allowed[codes_of(run["species"])], "species", "which is not a class.")
    return run


def export(
    run: Source,
    protocol: str,
    out: PathLike | None = None,
    *,
    data: Data | None = None,
    overwrite: bool = False,
) -> str:
    """Lay predictions out as an edition's run file, and write that to `out` if it is given.

    Ids come from the run's `class_id`, `media_id` and `observation` columns, or from `data`.
    """
    rules = find_protocol(protocol)
    run_format = _format_of(rules)
    rows = read_run(run)
    records = None if data is None else read_records(data)
    if rules.per == "file":
        rows = as_files(rows, records)
    species = _official_species(rows, rules, records)
    queries = _official_queries(rows, rules, records)
    if len(set(queries)) < len(queries):
        if rules.per != "observation":
            repeated = pd.Index(queries)[pd.Index(queries).duplicated()].unique()
            raise LifeclefError(f"Several files would share one id: {list_some(repeated)}.")
        rows, queries = pooling.pool(rows, queries), list(dict.fromkeys(queries))
    rows = rows.sort_values(["query", "rank", "species"], ignore_index=True)
    rows = rows.assign(
        query=np.array(queries, dtype=object)[codes_of(rows["query"])],
        species=np.array(species, dtype=object)[codes_of(rows["species"])],
    ).drop_duplicates(["query", "species"])
    places = count_within(rows["query"].to_numpy())
    is_out_of_order = (rows["probability"].diff() > 0) & (places > 1)
    if (places != rows["rank"]).any() or is_out_of_order.any():
        log.warning(
            "The run's ranks tie, skip, or go against its probabilities. The file's ranks are "
            "1, 2, 3..., so it may not score as the run does."
        )
    text = run_format.write(rows.assign(rank=places))
    if out is not None:
        with staged_text(Path(out), overwrite) as file:
            file.write(text)
    return text


def _official_species(
    run: pd.DataFrame, protocol: Protocol, records: pd.DataFrame | None
) -> list[str]:
    names = names_of(run["species"])
    if protocol.names_species:
        return [split_authority(name)[0] for name in names]
    known = ({} if records is None else class_ids(records)) | class_ids(run)
    if not known:
        return names
    taxa = Taxa([*known, *names])
    id_of = dict(zip(taxa.numbers(known).tolist(), known.values(), strict=True))
    ids = [id_of.get(number, "") for number in taxa.numbers(names).tolist()]
    if lacking := [name for name, class_id in zip(names, ids, strict=True) if not class_id]:
        raise LifeclefError(
            f"No class id is known for {list_some(lacking)}. Give the training set as --data."
        )
    return ids


def _official_queries(
    run: pd.DataFrame, protocol: Protocol, records: pd.DataFrame | None
) -> list[str]:
    queries = names_of(run["query"])
    if protocol.query_id == "query":
        return queries
    if protocol.query_id == "file_name":
        return [posixpath.basename(plain_path(query)) for query in queries]
    ids = stated_ids(run, protocol.query_id, records)
    return [stated or file_stem(query) for stated, query in zip(ids, queries, strict=True)]

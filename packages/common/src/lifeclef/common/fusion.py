"""Late fusion of runs, and pooling of an observation's files."""

import numpy as np
import pandas as pd

from lifeclef.common import pooling
from lifeclef.common.detection_evaluation import detected_in
from lifeclef.common.errors import LifeclefError
from lifeclef.common.official import read_any_run
from lifeclef.common.protocols import find_protocol
from lifeclef.common.queries import (
    NO_MATCH,
    NoSharedQueryError,
    Per,
    as_files,
    match_queries,
    stated_ids,
)
from lifeclef.common.records import read_records
from lifeclef.common.runs import (
    DEFAULT_TOP,
    QUERY_IDS,
    class_ids,
    codes_of,
    gives_probabilities,
    names_of,
)
from lifeclef.common.tables import Data, as_sources, describe
from lifeclef.common.taxa import Synonyms, Taxa, read_synonyms


def fuse(
    runs: Data,
    rule: str = "mean",
    *,
    per: Per = "file",
    spread: bool = False,
    data: Data | None = None,
    protocol: str | None = None,
    names: Synonyms | None = None,
    top: int = DEFAULT_TOP,
) -> pd.DataFrame:
    """Combine runs into one, by the `mean` or `product` of probabilities or by `rank`.

    With `per="observation"` an observation's files are pooled too; with `spread` they are pooled,
    and each file gets its observation's answer. Observations come from `data`, or from the runs'
    `observation` column. `protocol` names the edition of official run files.
    """
    if rule not in pooling.RULES:
        raise LifeclefError(f"There is no rule '{rule}'. Choose from {', '.join(pooling.RULES)}.")
    records = None if data is None else read_records(data)
    pools, tables = spread or per == "observation", []
    for source in as_sources(runs):
        if kind := detected_in(source, protocol):
            raise LifeclefError(f"{describe(source)} holds {kind}: only ranked runs can be fused.")
        table = read_any_run(source, find_protocol(protocol))
        if rule != "rank" and not gives_probabilities(table):
            raise LifeclefError(f"{describe(source)} does not give probabilities. Fuse it by rank.")
        tables.append(as_files(table, records) if pools else table)
    ids = [pair for table in tables for pair in class_ids(table).items()]
    spellings = [name for table in tables for name in names_of(table["species"])]
    taxa = Taxa(spellings, read_synonyms(names), ids)
    files = _list_files(tables, records)
    if pools and (files["observation"] == "").all():
        raise LifeclefError("No observation ids are known. Give the queries' data as --data.")
    # Ids that one run states hold for all.
    known = files.replace("", None).groupby("query", sort=False).first().fillna("")
    observations = known["observation"].mask(known["observation"] == "", known.index.to_series())
    targets = (observations[files["query"]] if pools else files["query"]).tolist()
    fused = pooling.pool(_stack(tables, taxa), targets, pooling.RULES[rule])
    fused = fused[fused["rank"] <= top]
    if spread:
        sources = fused["query"].cat.categories.get_indexer(pd.Index(observations))
        fused = pooling.spread(fused, sources, known.index.tolist())
    if ids:
        id_of = {taxa.numbers([species])[0]: class_id for species, class_id in reversed(ids)}
        fused["class_id"] = [
            id_of.get(number, "") for number in codes_of(fused["species"]).tolist()
        ]
    for column in QUERY_IDS if spread or per == "file" else ():
        if (known[column] != "").any():
            fused[column] = known[column].to_numpy()[codes_of(fused["query"])]
    return fused.reset_index(drop=True)


def _list_files(tables: list[pd.DataFrame], records: pd.DataFrame | None) -> pd.DataFrame:
    """List each run's queries in turn, under the first run's names for them, with their ids."""
    first = pd.DataFrame({"query": names_of(tables[0]["query"]), "path": "", "observation": ""})
    parts = []
    for table in tables:
        queries = np.array(names_of(table["query"]), dtype=object)
        try:
            found = match_queries(table, first)
        except NoSharedQueryError as error:
            raise LifeclefError(
                f"One run shares no query with the first: they have '{queries[0]}' and "
                f"'{first['query'][0]}'."
            ) from error
        name_of = dict(zip(found.of_record.tolist(), first["query"].tolist(), strict=True))
        is_shared = found.of_query != NO_MATCH
        queries[is_shared] = [name_of[key] for key in found.of_query[is_shared].tolist()]
        ids = {column: stated_ids(table, column, records) for column in QUERY_IDS}
        parts.append(pd.DataFrame({"query": queries, **ids}))
    return pd.concat(parts, ignore_index=True)


def _stack(tables: list[pd.DataFrame], taxa: Taxa) -> pd.DataFrame:
    """Make one run in which each query of each table is a query of its own."""
    columns = ["rank", "probability"] + ["unknown"] * all("unknown" in table for table in tables)
    parts, count = [], 0
    for table in tables:
        species = taxa.numbers(names_of(table["species"]))[codes_of(table["species"])]
        parts.append(table[columns].assign(query=codes_of(table["query"]) + count, species=species))
        count += len(names_of(table["query"]))
    stacked = pd.concat(parts, ignore_index=True)
    return stacked.assign(
        query=pd.Categorical.from_codes(stacked["query"].to_numpy(), pd.RangeIndex(count)),
        species=pd.Categorical.from_codes(stacked["species"].to_numpy(), pd.Index(taxa.names)),
    )

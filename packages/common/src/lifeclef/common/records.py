"""DATA as records: species folders, folders with sidecars, tables and single files.

Records are a data frame with a row for each file and the columns of `COLUMNS`, followed by any
others of the user's table. `path` is absolute; `query` is the file's name in predictions. Text is
empty, and a position NaN, where unknown. `problem` says why a record cannot be used.
"""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common import media
from lifeclef.common.columns import RECORDS
from lifeclef.common.errors import LifeclefError
from lifeclef.common.names import full_name, split_list, usual_spellings
from lifeclef.common.record_folders import describe_file, describe_folder, require_species_folders
from lifeclef.common.tables import (
    Data,
    Source,
    Table,
    as_sources,
    read_table,
    recode,
    without_no_values,
)
from lifeclef.common.values import as_numbers

COLUMNS = (*RECORDS, "problem")
_DEGREES = {"latitude": 90, "longitude": 180}
_MAY_BE_UNKNOWN = RECORDS.keys() - {"path", "query", "species", *_DEGREES}


def read_records(
    data: Data, suffixes: Collection[str] = media.MEDIA, *, labelled: bool = False
) -> pd.DataFrame:
    """Read one or several DATA. In folders, files with one of `suffixes` are the records.

    With `labelled`, DATA that names no species is an error.
    """
    parts = [_read_source(source, suffixes, labelled) for source in as_sources(data)]
    records = pd.concat(parts, ignore_index=True)
    return unify_species(records.fillna({name: "" for name in records if name not in _DEGREES}))


def _read_source(source: Source, suffixes: Collection[str], labelled: bool) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return _read_listed(source, Path.cwd(), labelled)
    path = Path(source)
    if not path.exists():
        raise LifeclefError(f"{path} does not exist.")
    if not path.is_dir() and path.suffix.lower() not in media.MEDIA:
        return _read_listed(path, path.parent.absolute(), labelled)
    rows = describe_folder(path, suffixes) if path.is_dir() else describe_file(path)
    records = _complete(_with_lenient_degrees(rows))  # sidecars are not the user's to mend
    if labelled:
        require_species_folders(records, str(path))
    return records


def _read_listed(source: Source, folder: Path, labelled: bool) -> pd.DataFrame:
    required = [("path",), ("species", "class_id")] if labelled else [("path",)]
    table = read_table(source, RECORDS, required)
    table.refuse(table.rows["path"] == "", "path", "but every row needs a file.")
    return records_from_table(table, folder, strict=labelled)


def records_from_table(table: Table, folder: Path, *, strict: bool) -> pd.DataFrame:
    """Make records of a table whose paths, if it has any, are relative to `folder`.

    Unless `strict`, a position that makes no sense counts as unknown.
    """
    if "path" in table.rows:  # a list that was made from a folder's contents
        table = replace(table, rows=table.rows[~table.rows["path"].str.contains(media.CLUTTER)])
    table.require_rows()
    rows = _with_degrees(table) if strict else _with_lenient_degrees(table.rows)
    if "path" in rows:
        rows["query"] = rows.get("query", rows["path"])
        rows["path"] = list(map(media.locator(folder), rows["path"].tolist()))
    return _complete(rows)


def _with_degrees(table: Table) -> pd.DataFrame:
    degrees = {name: table.numbers(name, optional=True) for name in _DEGREES if name in table.rows}
    for name, numbers in degrees.items():
        limit = _DEGREES[name]
        problem = f"outside -{limit} to {limit}. Are latitude and longitude swapped, or in metres?"
        table.refuse(np.abs(numbers) > limit, name, problem)
    return table.rows.assign(**degrees)


def _with_lenient_degrees(rows: pd.DataFrame) -> pd.DataFrame:
    degrees = {name: as_numbers(rows[name]) for name in _DEGREES if name in rows}
    sane = {name: np.where(np.abs(d) <= _DEGREES[name], d, np.nan) for name, d in degrees.items()}
    return rows.assign(**sane)


def _complete(rows: pd.DataFrame) -> pd.DataFrame:
    """Add the missing columns, and work out each species' name."""
    absent = {name: np.nan if name in _DEGREES else "" for name in COLUMNS if name not in rows}
    rows = rows.assign(**absent).reset_index(drop=True)
    for column in _MAY_BE_UNKNOWN - absent.keys():
        rows[column] = without_no_values(rows[column])
    if not absent.keys() >= {"genus", "class_id"}:
        rows["species"] = full_names(rows)
    for column in {"genus", "family"} - absent.keys():
        rows[column] = rows[column].str.replace(r"\s.*", "", regex=True)  # the authority
    return rows[[*COLUMNS, *(name for name in rows if name not in COLUMNS)]]


def full_names(rows: pd.DataFrame) -> "pd.Series[str]":
    """Give each row's species, from those of `genus`, `species` and `class_id` that it has."""
    taxa = rows.reindex(columns=["genus", "species", "class_id"], fill_value="")
    names = [full_name(*taxon) for taxon in taxa.drop_duplicates().to_numpy().tolist()]
    codes = taxa.groupby(list(taxa), sort=False).ngroup().to_numpy()
    return pd.Series(pd.array(names, "str").take(codes), rows.index)


def unify_species(records: pd.DataFrame) -> pd.DataFrame:
    """Spell each species one way, as a main species and in the background."""
    spelling = usual_spellings(records["species"].value_counts(sort=False).to_dict())
    records = records.assign(species=recode(records["species"], spelling, "str"))
    if (records["background_species"] != "").any():
        spelling |= dict(zip(records["class_id"], records["species"], strict=True))
        records["background_species"] = [
            ";".join(spelling.get(name, name) for name in split_list(cell))
            for cell in records["background_species"].tolist()
        ]
    return records

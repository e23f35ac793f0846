"""DATA as records: species folders, folders with sidecars, tables and single files.

Records are a data frame with a row for each file and the columns of `COLUMNS`, followed by any
others of the user's table. `path` is absolute; `query` is the file's name in predictions. Text is
empty, and a position NaN, where unknown. `problem` says why a record cannot be used.
"""

import logging
import re
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common import media
from lifeclef.common.cells import one_spelling
from lifeclef.common.columns import RECORDS
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.names import full_name, split_list, usual_spellings
from lifeclef.common.sidecars import read_sidecar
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

log = logging.getLogger(__name__)

COLUMNS = (*RECORDS, "problem")
_DEGREES = {"latitude": 90, "longitude": 180}
_MAY_BE_UNKNOWN = RECORDS.keys() - {"path", "query", "species", *_DEGREES}
_FILES_AT_ONCE = 10_000  # their fields take far less room in a data frame
_SPLIT_FOLDERS = frozenset({"train", "training", "test", "testing", "val", "valid", "validation"})
_BINOMIAL = re.compile(r"[A-Z][a-z]+([_ ][a-z][a-z.\-]*)+")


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
    if path.is_dir():
        return _read_folder(path, suffixes, labelled)
    if not path.exists():
        raise LifeclefError(f"{path} does not exist.")
    if path.suffix.lower() not in media.MEDIA:
        return _read_listed(path, path.parent.absolute(), labelled)
    beside = [path.stem + xml for xml in (".xml", ".XML") if path.with_suffix(xml).exists()]
    return _describe_files(path.parent, [path.name], beside, labelled, str(path))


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
    rows = table.rows.copy(deep=False)
    for column, limit in _DEGREES.items():
        if column in rows and not strict:
            rows[column] = _lenient_degrees(rows[column], limit)
        elif column in rows:
            rows[column] = degrees = table.numbers(column, optional=True)
            table.refuse(
                np.abs(degrees) > limit,
                column,
                f"outside -{limit} to {limit}. Are latitude and longitude swapped, or in metres?",
            )
    if "path" in rows:
        rows["query"] = rows.get("query", rows["path"])
        rows["path"] = list(map(media.locator(folder), rows["path"].tolist()))
    return _complete(rows)


def _lenient_degrees(cells: "pd.Series[str]", limit: int) -> "pd.Series[float]":
    degrees = pd.Series(as_numbers(cells), cells.index)
    return degrees.where(degrees.abs() <= limit)


def _read_folder(folder: Path, suffixes: Collection[str], labelled: bool) -> pd.DataFrame:
    files: list[str] = []
    sidecars: list[str] = []
    others: list[str] = []
    for name in media.list_files(folder):
        suffix = media.split_suffix(name)[1]
        (files if suffix in suffixes else sidecars if suffix == ".xml" else others).append(name)
    if files and others:
        log.info(
            "%s: left out %s of other kinds: %s.",
            *(folder, counted(len(others), "file"), list_some(others)),
        )
    if not files:  # sidecars alone still serve as truth
        files = _files_named_by(folder, sidecars, suffixes)
    if not files:
        raise LifeclefError(f"{folder} holds no file ending in {', '.join(sorted(suffixes))}.")
    return _describe_files(folder, files, sidecars, labelled, str(folder))


def _files_named_by(folder: Path, sidecars: list[str], suffixes: Collection[str]) -> list[str]:
    files = []
    for sidecar in sidecars:
        try:
            named = Path(read_sidecar(str(folder / sidecar)).get("path", ""))
        except LifeclefError as error:
            raise LifeclefError(f"{folder}: {error}.") from error
        if named.suffix.lower() in suffixes:
            files.append(media.split_suffix(sidecar)[0] + named.suffix)
    return files


def _describe_files(
    folder: Path, files: list[str], sidecars: list[str], labelled: bool, source: str
) -> pd.DataFrame:
    sidecar_of = {_stem(name): name for name in sidecars}
    describe = partial(_describe_file, str(folder.absolute()), sidecar_of)
    batches = (files[at : at + _FILES_AT_ONCE] for at in range(0, len(files), _FILES_AT_ONCE))
    rows = pd.concat(pd.DataFrame(map(describe, batch), dtype="str") for batch in batches)
    rows = rows.fillna("").reset_index(drop=True)
    for column in rows.columns.drop(["path", "query"]):
        rows[column] = one_spelling(rows[column])
    for column, limit in _DEGREES.items():
        if column in rows:  # published sidecars are not the user's to mend
            rows[column] = _lenient_degrees(rows[column], limit)
    records = _complete(rows)
    if labelled:
        _require_species_folders(records, source)
    return records


def _describe_file(root: str, sidecar_of: dict[str, str], name: str) -> dict[str, str]:
    fields: dict[str, str] = {}
    if sidecar_of and (sidecar := sidecar_of.get(_stem(name))):
        try:
            fields = read_sidecar(f"{root}/{sidecar}")
        except LifeclefError as error:
            fields = {"problem": str(error)}
    if "/" in name and fields.keys().isdisjoint(("species", "class_id", "problem")):
        fields["species"] = _species_of_folder(name.partition("/")[0])
    printable = name.encode(errors="backslashreplace").decode()
    if printable != name:
        fields["problem"] = "its name is not valid Unicode; rename it"
    fields["query"], fields["path"] = printable, f"{root}/{printable}"
    return fields


def _stem(name: str) -> str:
    return media.composed(name.rpartition(".")[0])


@lru_cache(maxsize=1)
def _species_of_folder(name: str) -> str:
    name = media.composed(name)
    return name.replace("_", " ") if _BINOMIAL.fullmatch(name) else name


def _require_species_folders(records: pd.DataFrame, source: str) -> None:
    species = set(records["species"].str.lower()) - {""}
    if not species:
        problem = next(filter(None, records["problem"]), "")
        raise LifeclefError(
            f"{source} names no species{f' ({problem})' if problem else ''}: give a folder with "
            "a folder for each species, files with sidecars, or a table of path and species."
        )
    if species & _SPLIT_FOLDERS and len(species - _SPLIT_FOLDERS) < 2:
        raise LifeclefError(
            f"{source} has the folders {list_some(sorted(species))} where species are expected: "
            "give the one that holds the species' folders."
        )
    _warn_of_wrong_level(records, source)


def _warn_of_wrong_level(records: pd.DataFrame, source: str) -> None:
    """Notice site/species/file, and DATA that is itself one species' folder."""
    species, levels = set(records["species"]), [query.split("/") for query in records["query"]]
    others = {path[1] for path in levels if len(path) > 2} or {Path(source).absolute().name}
    if all(map(_BINOMIAL.fullmatch, others)) and not any(map(_BINOMIAL.fullmatch, species)):
        log.warning(
            "%s: the species are taken to be %s. If they are %s, give the folder that holds those.",
            *(source, list_some(sorted(species), 3), list_some(sorted(others), 3)),
        )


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

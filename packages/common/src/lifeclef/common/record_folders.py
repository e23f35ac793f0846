"""What a folder says of its files, by their sidecars and by the folders that they lie in."""

import logging
import re
from collections.abc import Collection
from functools import lru_cache, partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from lifeclef.common import media
from lifeclef.common.arrays import slices
from lifeclef.common.cells import one_spelling
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.sidecars import read_sidecar

log = logging.getLogger(__name__)

_FILES_AT_ONCE = 2_000  # their fields take far less room in Arrow
_SPLIT_FOLDERS = frozenset({"train", "training", "test", "testing", "val", "valid", "validation"})
_BINOMIAL = re.compile(r"[A-Z][a-z]+([_ ][a-z][a-z.\-]*)+")


def describe_folder(folder: Path, suffixes: Collection[str]) -> pd.DataFrame:
    """Give text in some of the records' columns, for each file with one of `suffixes`."""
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
    return _describe_files(folder, files, sidecars)


def describe_file(path: Path) -> pd.DataFrame:
    """Do the same for one file."""
    beside = [path.stem + xml for xml in (".xml", ".XML") if path.with_suffix(xml).exists()]
    return _describe_files(path.parent, [path.name], beside)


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


def _describe_files(folder: Path, files: list[str], sidecars: list[str]) -> pd.DataFrame:
    fields_of = partial(_fields, str(folder.absolute()), {_stem(name): name for name in sidecars})

    def described(batch: slice) -> pa.Table:
        fields = list(map(fields_of, files[batch]))
        columns = pa.struct(dict.fromkeys(set[str]().union(*fields), pa.large_string()))
        return pa.Table.from_struct_array(pa.array(fields, columns))

    tables = list(map(described, slices(len(files), _FILES_AT_ONCE)))
    rows: pd.DataFrame = pa.concat_tables(tables, promote_options="default").to_pandas().fillna("")
    for column in rows.columns.drop(["path", "query"]):
        rows[column] = one_spelling(rows[column])
    return rows


def _fields(root: str, sidecar_of: dict[str, str], name: str) -> dict[str, str]:
    fields: dict[str, str] = {}
    if sidecar_of and (sidecar := sidecar_of.get(_stem(name))):
        try:
            fields = read_sidecar(f"{root}/{sidecar}")
        except LifeclefError as error:
            fields = {"problem": str(error)}
    if "/" in name and fields.keys().isdisjoint(("species", "class_id", "problem")):
        fields["species"] = _species_of_folder(name.partition("/")[0])
    if (
        not name.isascii()
        and (printable := name.encode(errors="backslashreplace").decode()) != name
    ):
        name, fields["problem"] = printable, "its name is not valid Unicode; rename it"
    fields["query"], fields["path"] = name, f"{root}/{name}"
    return fields


def _stem(name: str) -> str:
    return media.composed(name.rpartition(".")[0])


@lru_cache(maxsize=1)
def _species_of_folder(name: str) -> str:
    name = media.composed(name)
    return name.replace("_", " ") if _BINOMIAL.fullmatch(name) else name


def require_species_folders(records: pd.DataFrame, source: str) -> None:
    """Fail unless the records of a folder have what looks like species."""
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

"""DATA as records: species folders, folders with sidecars, tables and single files.

Records are a data frame with a row for each file and the columns of `COLUMNS`, followed by any
others of the user's table. `path` is absolute; `query` is the file's name in predictions. Text is
empty, and a position NaN, where unknown. `problem` says why a record cannot be used.
"""

import logging
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.common import media
from lifeclef.common.columns import RECORDS
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.names import split_authority, split_list, usual_spellings
from lifeclef.common.sidecars import read_sidecar
from lifeclef.common.tables import Data, Source, Table, as_sources, read_table, without_no_values

log = logging.getLogger(__name__)

COLUMNS = (*RECORDS, "problem")
EXIF_CAMERA, EXIF_TAKEN = "exif camera", "exif taken"
_DEGREES = {"latitude": 90, "longitude": 180}
_MAY_BE_UNKNOWN = RECORDS.keys() - {"path", "query", "species", *_DEGREES}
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
    if table.rows.empty:
        raise LifeclefError(f"{table.source} has a header but no rows.")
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
        rows["path"] = [media.locate(written, folder) for written in rows["path"].tolist()]
    return _complete(rows)


def _lenient_degrees(cells: "pd.Series[str]", limit: int) -> "pd.Series[float]":
    degrees = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").astype(float)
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
            named = Path((read_sidecar(folder / sidecar) or {}).get("path", ""))
        except LifeclefError as error:
            raise LifeclefError(f"{folder}: {error}.") from error
        if named.suffix.lower() in suffixes:
            files.append(media.split_suffix(sidecar)[0] + named.suffix)
    return files


def _describe_files(
    folder: Path, files: list[str], sidecars: list[str], labelled: bool, source: str
) -> pd.DataFrame:
    sidecar_of = {media.split_suffix(name)[0]: name for name in sidecars}
    root = folder.absolute()
    described = []
    for name in files:
        fields: dict[str, str] = {}
        if sidecar := sidecar_of.get(media.split_suffix(name)[0]):
            try:
                fields = read_sidecar(folder / sidecar) or {}
            except LifeclefError as error:
                fields = {"problem": str(error)}
        if "/" in name and not fields.keys() & {"species", "class_id", "problem"}:
            fields["species"] = _species_of_folder(name.partition("/")[0])
        printable = name.encode(errors="backslashreplace").decode()
        if printable != name:
            fields["problem"] = "its name is not valid Unicode; rename it"
        described.append(fields | {"query": printable, "path": f"{root}/{printable}"})
    rows = pd.DataFrame(described, dtype="str").fillna("")
    for column, limit in _DEGREES.items():
        if column in rows:  # published sidecars are not the user's to mend
            rows[column] = _lenient_degrees(rows[column], limit)
    records = _complete(rows)
    if labelled:
        _require_species_folders(records, source)
    return records


def _species_of_folder(name: str) -> str:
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
        taxa = list(map(tuple, rows[["genus", "species", "class_id"]].to_numpy().tolist()))
        full_names = {taxon: _full_name(*taxon) for taxon in set(taxa)}
        rows["species"] = [full_names[taxon] for taxon in taxa]
    for column in {"genus", "family"} - absent.keys():
        rows[column] = rows[column].str.replace(r"\s.*", "", regex=True)  # the authority
    return rows[[*COLUMNS, *(name for name in rows if name not in COLUMNS)]]


def _full_name(genus: str, species: str, class_id: str) -> str:
    """Editions give an epithet beside its genus, a name with its authority, or only an id."""
    genus = genus.partition(" ")[0]
    starts_with_genus = species.lower().replace("_", " ").startswith(f"{genus.lower()} ")
    is_epithet = species[:1].islower() and (" " not in species or species.startswith("x "))
    if genus and is_epithet and not starts_with_genus:
        return f"{genus} {species}"
    if not species or class_id == split_authority(species)[0]:
        return class_id
    return species


def with_exif(records: pd.DataFrame) -> pd.DataFrame:
    """Fill in pictures' missing dates and positions from EXIF, and add its camera and time."""
    is_picture = [
        media.split_suffix(path)[1] in media.PICTURES for path in records["path"].tolist()
    ]
    if not any(is_picture):
        return records
    from lifeclef.common.pictures import read_exif  # scoring starts faster without Pillow

    paths = records["path"][is_picture]
    columns = ["camera", "taken", *_DEGREES]
    exif = pd.DataFrame([read_exif(Path(path)) for path in paths], paths.index, columns)
    exif = exif.reindex(records.index)
    taken = pd.to_datetime(exif["taken"])
    dates = taken.dt.strftime("%Y-%m-%d %H:%M:%S").fillna("")
    records = records.assign(date=records["date"].mask(records["date"] == "", dates))
    for name in _DEGREES:
        records[name] = records[name].fillna(exif[name].astype(float))
    records[EXIF_CAMERA], records[EXIF_TAKEN] = exif["camera"].astype("str").fillna(""), taken
    return records


def unify_species(records: pd.DataFrame) -> pd.DataFrame:
    """Spell each species one way, as a main species and in the background."""
    species = records["species"].tolist()
    spelling = usual_spellings(species)
    records = records.assign(species=[spelling[name] for name in species])
    if (records["background_species"] != "").any():
        spelling |= dict(zip(records["class_id"], records["species"], strict=True))
        records["background_species"] = [
            ";".join(spelling.get(name, name) for name in split_list(cell))
            for cell in records["background_species"].tolist()
        ]
    return records

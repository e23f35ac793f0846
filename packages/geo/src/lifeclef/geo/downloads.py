"""GBIF's and eBird's downloads, and Darwin Core Archives, as tables.

These are large, have hundreds of columns and quote nothing, so only the known columns are read.
"""

import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from lifeclef.common import limits
from lifeclef.common.archives import data_members, open_archive
from lifeclef.common.columns import find_columns
from lifeclef.common.documents import decode, parse_xml
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.tables import Source, Table, read_table
from lifeclef.common.workbooks import WORKBOOK_SUFFIXES
from lifeclef.geo.columns import OCCURRENCES

_DOWNLOAD_IDS = ("gbifid", "global unique identifier")
_DESCRIPTOR = "meta.xml"
_TABLES = frozenset({".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES})
_LINK = "core id"


@dataclass(frozen=True)
class Wanted:
    required: Sequence[Sequence[str]]  # as for `read_table`
    covariates: Sequence[str] = ()  # read from a download, beside the known columns


def read_occurrence_table(source: Source, wanted: Wanted) -> Table:
    """Read any table, or a download: zipped, unpacked into a folder, or its main file alone."""
    if isinstance(source, pd.DataFrame):
        return read_table(source, OCCURRENCES, wanted.required)
    path = Path(source)
    if not path.exists():
        raise LifeclefError(f"{path} does not exist.")
    try:
        if path.is_dir():
            return _read_archive(path, str(path), wanted)
        if path.suffix.lower() != ".zip":
            return _read_download(path, str(path), wanted) or read_table(
                path, OCCURRENCES, wanted.required
            )
        with open_archive(path) as archive:
            return _read_zip(archive, str(path), wanted)
    except (zipfile.BadZipFile, zlib.error, pa.ArrowException, OSError) as error:
        raise LifeclefError(f"{path} cannot be read: {error}. Is the download whole?") from error


def _read_zip(archive: zipfile.ZipFile, name: str, wanted: Wanted) -> Table:
    members = [zipfile.Path(archive, member) for member in data_members(archive)]
    if descriptor := next((member for member in members if member.name == _DESCRIPTOR), None):
        folder = zipfile.Path(archive, descriptor.at.removesuffix(_DESCRIPTOR))
        return _read_archive(folder, name, wanted)
    tables = [member for member in members if member.suffix.lower() in _TABLES]
    # eBird adds its terms of use, a citation and lists of codes.
    tables = [t for t in tables if t.name.startswith("ebd") and "sampling" not in t.name] or tables
    if len(tables) != 1:
        found = list_some([table.name for table in tables]) or "no table"
        raise LifeclefError(f"{name} holds {found}. Unpack it, and give the table of occurrences.")
    if download := _read_download(tables[0], name, wanted):
        return download
    with tempfile.TemporaryDirectory() as scratch:
        unpacked = Path(scratch, tables[0].name)
        with tables[0].open("rb") as packed, unpacked.open("wb") as file:
            shutil.copyfileobj(packed, file)
        return Table(read_table(unpacked, OCCURRENCES, wanted.required).rows, name)


def _read_download(path: Path | zipfile.Path, name: str, wanted: Wanted) -> Table | None:
    """Read a file as GBIF or eBird wrote it, or give None for any other."""
    with path.open("rb") as file:
        header = re.split(rb"[\r\n]", file.read(100_000))[0].decode(errors="replace").split("\t")
        if header[0].lower() not in _DOWNLOAD_IDS or len(header) == 1:
            return None
        file.seek(0)
        try:
            rows = _read_known(file, dict(enumerate(header)), wanted, skip=1)
        except pa.ArrowInvalid:  # saved again by another program
            return None
    rows = rows.apply(_unquoted)
    return _as_table(rows, name, wanted, first_row=2)


def _unquoted(cells: "pd.Series[str]") -> "pd.Series[str]":
    """A spreadsheet that saves a download again quotes the cells that have a comma."""
    is_quoted = cells.str.startswith('"') & cells.str.endswith('"')
    return cells.mask(is_quoted, cells[is_quoted].str[1:-1].str.replace('""', '"'))


def _read_archive(folder: Path | zipfile.Path, name: str, wanted: Wanted) -> Table:
    """Read an archive's occurrences. Where its core is events, they give the place and the date."""
    if not (folder / _DESCRIPTOR).exists():
        raise LifeclefError(f"{name} is a folder, and no Darwin Core Archive. Give a table.")
    descriptor = _read_descriptor(folder / _DESCRIPTOR, f"{name}: its {_DESCRIPTOR}")
    parts = {part.get("rowType", "").rpartition("/")[2]: part for part in reversed(descriptor)}
    if "Occurrence" not in parts:
        raise LifeclefError(f"{name} is a Darwin Core Archive without occurrences.")
    rows = _read_part(folder, parts["Occurrence"], name, wanted)
    if "Event" in parts and parts["Event"].tag.endswith("core"):
        events = (
            _read_part(folder, parts["Event"], name, wanted).drop_duplicates(_LINK).set_index(_LINK)
        )
        for column, cells in events.items():
            own = rows.get(column, pd.Series("", rows.index))
            rows[column] = own.mask(own == "", rows[_LINK].map(cells).fillna(""))
    first_row = 1 + int(parts["Occurrence"].get("ignoreHeaderLines", 0))
    return _as_table(rows.drop(columns=_LINK, errors="ignore"), name, wanted, first_row)


def _read_descriptor(path: Path | zipfile.Path, name: str) -> Element:
    with path.open("rb") as file:
        content = file.read(limits.METADATA_BYTES.most + 1)
    limits.METADATA_BYTES.check(len(content), name)
    try:
        return parse_xml(decode(content))
    except ValueError as error:
        raise LifeclefError(f"{name} cannot be read: {error}.") from error


def _read_part(
    folder: Path | zipfile.Path, part: Element, name: str, wanted: Wanted
) -> pd.DataFrame:
    location = part.findtext("{*}files/{*}location", "").strip()
    if Path(location).name != location or not (folder / location).is_file():
        raise LifeclefError(f"{name} lacks '{location}', which its {_DESCRIPTOR} names.")
    fields = {field.get("term", "").rpartition("/")[2]: field for field in part.findall("{*}field")}
    terms = {int(f.attrib["index"]): term for term, f in fields.items() if "index" in f.attrib}
    links = [*part.findall("{*}id"), *part.findall("{*}coreid")]
    with (folder / location).open("rb") as file:
        return _read_known(
            file,
            terms,
            wanted,
            skip=int(part.get("ignoreHeaderLines", 0)),
            separator=part.get("fieldsTerminatedBy", ",").replace("\\t", "\t"),
            quote=part.get("fieldsEnclosedBy", '"'),
            encoding=part.get("encoding", "utf-8"),
            link=int(links[0].get("index", 0)) if links else None,
        )


def _read_known(
    file: IO[bytes],
    header: Mapping[int, str],
    wanted: Wanted,
    *,
    skip: int,
    separator: str = "\t",
    quote: str = "",
    encoding: str = "utf-8",
    link: int | None = None,
) -> pd.DataFrame:
    if "eventDate" in header.values():  # older archives also have Dublin Core's date, empty
        header = {place: term for place, term in header.items() if term != "date"}
    found = find_columns(
        list(header.values()), {**dict.fromkeys(wanted.covariates, ()), **OCCURRENCES}
    )
    places = list(header)
    columns = {name: f"f{places[first]}" for name, (first, *_) in found.items()}
    columns |= {} if link is None else {_LINK: f"f{link}"}
    types = dict.fromkeys(columns.values(), pa.large_string())
    table = pyarrow.csv.read_csv(
        file,
        pyarrow.csv.ReadOptions(skip_rows=skip, autogenerate_column_names=True, encoding=encoding),
        pyarrow.csv.ParseOptions(
            delimiter=separator, quote_char=quote or False, newlines_in_values=bool(quote)
        ),
        pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types)),
    )
    return pd.DataFrame({name: table[column].to_pandas() for name, column in columns.items()})


def _as_table(rows: pd.DataFrame, name: str, wanted: Wanted, first_row: int) -> Table:
    for choices in wanted.required:
        if not rows.columns.isin(choices).any():
            raise LifeclefError(f"{name} has no column '{choices[0]}'.")
    rows = read_table(rows, OCCURRENCES, ()).rows
    return Table(rows.set_axis(rows.index + first_row - 1), name)

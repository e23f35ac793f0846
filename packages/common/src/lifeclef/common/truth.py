"""TRUTH as records: labelled DATA, a table of queries, or an edition's ground-truth file."""

from pathlib import Path

import pandas as pd

from lifeclef.common.columns import POINT_IDS, TRUTH
from lifeclef.common.errors import LifeclefError
from lifeclef.common.protocols import Protocol
from lifeclef.common.records import read_records, records_from_table, unify_species
from lifeclef.common.run_formats import SetFormat
from lifeclef.common.tables import MissingColumnError, Source, Table, read_headerless, read_table

_IDS = ("query", "path", "id", "media_id", "observation")


def read_truth(source: Source, protocol: Protocol, *, labelled: bool = True) -> pd.DataFrame:
    """Read the truth as records. Its media need not be on disk."""
    if isinstance(source, pd.DataFrame):
        return _from_table(_read_truth_table(source, protocol, labelled), Path.cwd())
    if not Path(source).is_dir():
        return _from_table(
            _read_truth_table(source, protocol, labelled), Path(source).parent.absolute()
        )
    records = read_records(source, labelled=labelled)
    if len(broken := records[records["problem"] != ""]):
        raise LifeclefError(f"{source}, {broken['query'].iloc[0]}: {broken['problem'].iloc[0]}.")
    return records


def _read_truth_table(source: Source, protocol: Protocol, labelled: bool) -> Table:
    try:
        return read_table(source, TRUTH, [_IDS, ("species", "class_id")][: 1 + labelled])
    except MissingColumnError as error:
        if isinstance(protocol.run_format, SetFormat):
            return protocol.run_format.read(source)
        if points := _read_points(source, labelled):
            return points
        if error.has_header or protocol.run_format is None or isinstance(source, pd.DataFrame):
            raise
        table = read_headerless(source)
        if table.rows.shape[1] < 2:
            if not protocol.names_species:
                raise
            return _read_pictures_by_species(table)
    rows = table.rows
    named = rows.iloc[:, :2].set_axis(["query", "species"], axis="columns")
    if protocol.truth_lists_background and rows.shape[1] > 2:
        named["background_species"] = rows.iloc[:, 2:].agg(",".join, axis="columns")
    return Table(named, table.source, table.unit)


def _read_points(source: Source, labelled: bool) -> Table | None:
    """Read a table of positions that has none of the usual ids. Its rows may go by their number."""
    required = [("latitude", "x"), ("species", "class_id")][: 1 + labelled]
    try:
        table = read_table(source, {**TRUTH, "id": POINT_IDS, "x": ("easting",)}, required)
    except MissingColumnError:
        return None
    ids = table.rows.get("id", [str(row + 1) for row in range(len(table.rows))])
    return Table(table.rows.assign(id=ids), table.source)


def _read_pictures_by_species(table: Table) -> Table:
    """Read ImageCLEF's ground truth: on each line, a species and then its pictures."""
    lines, picture = table.rows[0], r"(?i)\S+\.jpg"
    species = lines.str.replace(picture, "", regex=True).str.strip()
    rows = pd.DataFrame({"query": lines.str.findall(picture), "species": species})
    rows = rows.explode("query").dropna()  # a title has no pictures
    return Table(rows.astype("str"), table.source, table.unit)


def _from_table(table: Table, folder: Path) -> pd.DataFrame:
    column = next(name for name in _IDS if name in table.rows)
    table.refuse(table.rows[column] == "", column, "but every row needs one.")
    named = Table(table.rows.assign(query=table.rows[column]), table.source, table.unit)
    return unify_species(records_from_table(named, folder, strict=False))

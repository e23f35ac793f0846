"""`export`: a table of answers, as a person left it, in the format that another program takes."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Unpack

import pandas as pd

from lifeclef.app.exports.darwin_core import occurrences, write_archive
from lifeclef.app.exports.histories import occupancy
from lifeclef.app.exports.parquet import whole_table
from lifeclef.app.fieldwork import FieldOptions, Fieldwork, apply_review, find_store, read_fieldwork
from lifeclef.app.fieldwork.counting import count_fish
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.errors import LifeclefError
from lifeclef.common.outputs import refuse_existing, staged_file
from lifeclef.common.sightings import NAME_COLUMN, main_table, read_sightings
from lifeclef.common.tables import PathLike, Source
from lifeclef.common.taxa import SpeciesList, read_species_list


def _counts(work: Fieldwork) -> pd.DataFrame:
    """A deployment's name would tell where a sensitive species is, and so would its zeros."""
    counts = count_fish(work)
    return counts[~counts["species"].isin(work.cells)].reset_index(drop=True)


FORMATS: Mapping[str, Callable[[Fieldwork], pd.DataFrame]] = {
    "darwin-core": occurrences,
    "occupancy": occupancy,
    "parquet": whole_table,
    "counts": _counts,
}


def export(
    table: Source,
    format: str,
    out: PathLike | None = None,
    *,
    classes: SpeciesList | None = None,
    overwrite: bool = False,
    **options: Unpack[FieldOptions],
) -> pd.DataFrame:
    """Lay predictions or detections out in one of `FORMATS`, and write that to `out` if given.

    `classes` are the species of the occupancy table. Darwin Core becomes an archive if `out` ends
    in `.zip`, and any format is written as Parquet if it ends in `.parquet`.
    """
    if (format := format.lower()) not in FORMATS:
        raise LifeclefError(f"There is no format '{format}'. Choose from {', '.join(FORMATS)}.")
    if classes is not None and format != "occupancy":
        raise LifeclefError(
            f"--classes names an occupancy table's species: {format} has no use for it."
        )
    if out is not None:
        refuse_existing(Path(out), overwrite)
    work = read_fieldwork(table, **options)
    rows = FORMATS[format](work) if classes is None else occupancy(work, read_species_list(classes))
    if out is not None:
        _write(rows, format, Path(out), overwrite)
    return rows


def _write(rows: pd.DataFrame, format: str, out: Path, overwrite: bool) -> None:
    if format == "parquet" or out.suffix.lower() == ".parquet":
        with staged_file(out, overwrite) as scratch:
            rows.to_parquet(scratch, index=False, compression="zstd")
    elif format == "darwin-core" and out.suffix.lower() == ".zip":
        write_archive(rows, out, overwrite)
    else:
        write_csv(rows, out, overwrite)


def as_reviewed(
    table: Path, decisions: PathLike | bool = True
) -> tuple[Source, pd.DataFrame | None]:
    """Give a table after review, and its analysed files, for the formats that `common` writes.

    A table that nobody reviewed is left to their own readers.
    """
    if not find_store(main_table(table), decisions):
        return table, None
    found, _ = apply_review(read_sightings(table), decisions)
    files = found.files.rename(columns={"name": NAME_COLUMN[found.kind]})
    return found.table.drop(columns=["id", "path"], errors="ignore"), files

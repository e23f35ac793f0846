"""Decisions as DATA that `train` reads: files, spans of sound, or boxes."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.app.review.carrying import carry_over
from lifeclef.app.review.desk import Desk
from lifeclef.common.boxes.box_tables import BOX, COLUMNS
from lifeclef.common.claims import Claims
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.decisions import Box, Decision, standing
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.outputs import refuse_existing, refuse_input
from lifeclef.common.paths import relative_path
from lifeclef.common.queries import NO_MATCH, NoSharedQueryError, match_queries
from lifeclef.common.records import read_records
from lifeclef.common.tables import PathLike, Source

log = logging.getLogger(__name__)

_NOISE = "noise"  # what `bird train` reads as none of the species
# These keep an observation on one side of each fold.
_OF_THE_RECORD = ["observation", "author", "date", "latitude", "longitude", "view"]


@dataclass(frozen=True)
class TrainingData:
    """Paths are absolute until they are written."""

    labelled: pd.DataFrame
    unknowns: pd.DataFrame  # whole files in which nothing is, for `--unknowns`
    counts: dict[str, int]  # of files, sounds or tracks, by species
    lacking: list[str]  # files that were named, but are not in this run

    def write(self, out: PathLike, *, overwrite: bool = False) -> None:
        tables = {Path(out): self.labelled, unknowns_table(out): self.unknowns}
        for path in tables:
            refuse_existing(path, overwrite)
        for path, rows in tables.items():
            if rows.empty:
                path.unlink(missing_ok=True)
                continue
            files, folder = rows.iloc[:, 0], path.parent.resolve()
            names = {file: relative_path(file, folder) for file in files.unique()}
            write_csv(rows.assign(**{str(files.name): files.map(names)}), path, overwrite)


def unknowns_table(out: PathLike) -> Path:
    return Path(out).with_suffix(".unknowns.csv")


def export_decisions(desk: Desk, out: PathLike, *, overwrite: bool = False) -> TrainingData:
    """Write what was named as a table for `train`, with paths relative to it."""
    given = [source for source in desk.sightings.data if not isinstance(source, pd.DataFrame)]
    refuse_input(Path(out), desk.source, desk.store.path, *map(Path, given))
    data = training_data(desk)
    data.write(out, overwrite=overwrite)
    return data


def training_data(desk: Desk, earlier: Path | None = None) -> TrainingData:
    """Gather the decisions, those on what the present table no longer detects too.

    For the files that this run lacks, the rows of an `earlier` export are carried over.
    """
    made = [one for one in standing(desk.decisions) if one.verdict != "skipped"]
    placed = [(one, desk.claims.originals.placed(one)) for one in made]
    here = standing(new for _, new in placed if new and desk.paths[new.file])
    gather = {"rankings": _files, "events": _sounds, "boxes": _tracks}[desk.sightings.kind]
    labelled, unknowns = gather(desk, here)
    if earlier:
        ours = [*desk.paths.values()]
        if desk.sightings.kind == "rankings":  # an observation has further files
            ours += _records_of([*{one.file: None for one in here}], desk)["path"].tolist()
        labelled = carry_over(labelled, earlier, ours)
        unknowns = carry_over(unknowns, unknowns_table(earlier), ours)
    named = labelled[~labelled["species"].isin(["", _NOISE])]
    if named.empty:
        raise LifeclefError("Nothing has been confirmed or named yet.")
    if "track" in named:
        named = named.drop_duplicates(["video", "track"])
    counts = {str(name): count for name, count in named["species"].value_counts().items()}
    kept = {Path(path).name for path in labelled.iloc[:, 0].unique()}
    away = {one.file for one, new in placed if one.species and not (new and desk.paths[new.file])}
    if lacking := sorted(file for file in away if Path(file).name not in kept):
        count = counted(len(lacking), "file")
        log.warning("Left out %s that this run lacks: %s.", count, list_some(lacking))
    return TrainingData(labelled, unknowns, counts, lacking)


_Gathered = tuple[pd.DataFrame, pd.DataFrame]  # the labelled, and the unknowns


def _files(desk: Desk, decisions: list[Decision]) -> _Gathered:
    known: dict[str, str] = {}
    for one in decisions:
        if one.span or one.boxes:
            continue
        if one.verdict != "rejected":
            known[one.file] = one.species
        elif known.get(one.file) in (one.proposed, ""):
            del known[one.file]
    records = _records_of(list(known), desk)
    rows = records.assign(species=records["name"].map(known))
    rows = rows[["path", "species", *(name for name in _OF_THE_RECORD if name in rows)]]
    is_named = rows["species"] != ""
    unknowns = rows[~is_named].drop(columns="species")
    return rows[is_named], unknowns


def _records_of(names: list[str], desk: Desk) -> pd.DataFrame:
    """Give each query's files, several for an observation, and what the DATA says of them."""
    found = [_records_in(source, names) for source in desk.sightings.data if names]
    stated = {name for part in found for name in part["name"]}
    bare = [(name, desk.paths[name]) for name in names if name not in stated]
    records = pd.concat([*found, pd.DataFrame(bare, columns=["name", "path"])], ignore_index=True)
    return records.drop(
        columns=[c for c in _OF_THE_RECORD if _is_blank(records.get(c))], errors="ignore"
    )


def _is_blank(column: pd.Series | None) -> bool:
    return column is None or bool((column.isna() | (column == "")).all())


def _records_in(source: Source, names: list[str]) -> pd.DataFrame:
    records = read_records(source)
    run = pd.DataFrame({"query": pd.Categorical(names, names)})
    with suppress(NoSharedQueryError):
        match = match_queries(run, records)
        name_of = dict(zip(match.of_query.tolist(), names, strict=True)) | {NO_MATCH: ""}
        records["name"] = [name_of.get(number, "") for number in match.of_record.tolist()]
        return records[records["name"] != ""]
    return records.assign(name="").iloc[:0]


def _sounds(desk: Desk, decisions: list[Decision]) -> _Gathered:
    """Each span that was named is itself a claim, which a later decision may overturn."""
    stated = [one for one in decisions if one.span and one.verdict != "rejected"]
    spans = [(one.file, *(one.span or ()), one.species or _NOISE) for one in stated]
    rows = pd.DataFrame(spans, columns=["file", "start", "end", "species"])
    outcomes = Claims(rows).outcomes(decisions)
    holds = [
        outcomes[place].verdict == ("confirmed" if one.species else "nothing")
        for place, one in enumerate(stated)
    ]
    rows = rows[np.array(holds, bool)].drop_duplicates().sort_values(["file", "start"])
    records = _records_of(rows["file"].unique().tolist(), desk).drop_duplicates("name")
    rows = rows.join(records.set_index("name").filter(_OF_THE_RECORD), on="file")
    return rows.assign(file=rows["file"].map(desk.paths)), pd.DataFrame(columns=["path"])


def _tracks(desk: Desk, decisions: list[Decision]) -> _Gathered:
    """Give the frames of checked tracks. Other boxes in them may be fish, so are optional."""
    claims, outcomes = desk.claims, desk.outcomes
    verdicts, names = np.full((2, len(claims)), "", object)
    for claim, outcome in outcomes.items():
        verdicts[claim], names[claim] = outcome.verdict, outcome.species
    rows = claims.rows[["video", "frame", *BOX]].assign(
        track=claims.of_row + 1,
        species=names[claims.of_row],
        is_nothing=verdicts[claims.of_row] == "nothing",
    )
    lost = [one for one in decisions if one.boxes and not claims.outcomes_of(one)]
    extra = [
        pd.DataFrame(one.boxes, columns=list(Box._fields)).assign(
            track=number, species=one.species, is_nothing=one.verdict == "nothing"
        )
        for number, one in enumerate({one.boxes: one for one in lost}.values(), len(claims) + 1)
    ]
    rows = pd.concat([rows, *extra], ignore_index=True).assign(
        video=lambda r: r["video"].map(desk.paths)
    )
    is_checked = (rows["species"] != "") | rows["is_nothing"]
    is_listed = is_checked.groupby([rows["video"], rows["frame"]]).transform("any")
    rows = rows[is_listed.eq(True) & (rows["video"] != "")]
    rows.loc[rows["is_nothing"], BOX] = 0  # it lists the frame, and marks no fish
    rows = rows.assign(optional=rows["species"] == "").sort_values(["video", "frame", "track"])
    return rows[list(COLUMNS)], pd.DataFrame(columns=["path"])

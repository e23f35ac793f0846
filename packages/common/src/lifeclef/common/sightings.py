"""Any table of answers as sightings: one for each query, sound event or track, with its media."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from lifeclef.common import media
from lifeclef.common.annotations import Annotations
from lifeclef.common.boxes.box_tables import NO_TRACK
from lifeclef.common.detection_evaluation import READERS, detected_in
from lifeclef.common.errors import LifeclefError
from lifeclef.common.media_search import find_paths
from lifeclef.common.origin import Origin, read_origin
from lifeclef.common.runs import names_of, read_run
from lifeclef.common.tables import Data, MissingColumnError, Source, as_sources, describe, recode
from lifeclef.common.values import as_flags, as_numbers

Kind = Literal["rankings", "events", "boxes"]

_TEXT = ("id", "name", "path", "medium", "species")
_NUMBERS = ("probability", "unknown", "start", "end", "low", "high")
_PLACE = ("frame", "x", "y", "width", "height")
COLUMNS = (*_TEXT, *_NUMBERS, *_PLACE)
NAME_COLUMN = {"rankings": "query", "events": "file", "boxes": "video"}


@dataclass(frozen=True)
class Sightings:
    """Change `table` with `dataclasses.replace`, and `rows` follows."""

    kind: Kind
    table: pd.DataFrame  # as its reader gives it, with the `id` of the sighting that each row is of
    files: pd.DataFrame  # all that were analysed: `name`, `path` ("" if not found) and measures
    source: Path | None = None  # the file that was read
    origin: Origin = Origin()
    data: Sequence[Source] = ()  # where the media were sought
    annotations: Annotations | None = None  # detections as they were read, for scoring

    @cached_property
    def rows(self) -> pd.DataFrame:
        """A row for each sighting: `COLUMNS`, then the table's other columns.

        It is a query's best answer, an event, or a track's best box. `name` is the query, file or
        video, and `medium` is picture, sound, video or "". Numbers that do not apply are NaN. A
        track's `start` and `end` are seconds into its deployment.
        """
        rows = _SUMMARIES[self.kind](self.table).rename(columns={NAME_COLUMN[self.kind]: "name"})
        rows = rows.astype(dict.fromkeys(("id", "name", "species"), "str")).reset_index(drop=True)
        files = self.files.set_index("name")["path"]
        mediums = [medium_of(path or str(name), self.kind) for name, path in files.items()]
        rows["path"] = recode(rows["name"], files, "str").fillna("")
        rows["medium"] = recode(rows["name"], pd.Series(mediums, files.index), "str").fillna("")
        for column in (*_NUMBERS, *_PLACE):
            rows[column] = pd.to_numeric(rows.get(column, np.nan), errors="coerce")
        return pd.DataFrame(rows[[*COLUMNS, *(name for name in rows if name not in COLUMNS)]])

    @cached_property
    def are_places(self) -> bool:
        """Whether the queries are points on the map, where nothing was seen or heard."""
        is_bare = "accepted" not in self.table and self.kind == "rankings"
        return is_bare and bool((self.rows["medium"] == "").all())


def read_sightings(source: Source, data: Data | None = None) -> Sightings:
    """Read predictions or detections, and find their media.

    `data` is the DATA that they were made from. By default, the note beside the table says. A
    table of tracks stands for the detections that it lies beside.

    >>> run = pd.DataFrame({"query": "a.jpg", "species": ["x", "y"], "probability": [0.3, 0.7]})
    >>> read_sightings(run).rows[["id", "medium", "species", "probability"]]
          id   medium species  probability
    0  a.jpg  picture       y          0.7
    """
    path = None if isinstance(source, pd.DataFrame) else main_table(Path(source))
    source = source if path is None else path
    origin = read_origin(path) if path and path.is_file() else Origin()
    sources = list(origin.data if data is None else as_sources(data))
    kind = detected_in(source) or "rankings"
    if kind == "masks":
        raise LifeclefError(f"{describe(source)} holds pictures, not a table of answers.")
    found = None
    if kind == "rankings":
        try:
            table = read_run(source)
        except MissingColumnError as error:
            raise LifeclefError(f"{error} Give a table that predict or detect wrote.") from error
        table["id"] = table["query"]
        files = pd.DataFrame({"name": names_of(table["query"]), "path": ""}, dtype="str")
    else:
        found = READERS[kind](source)
        table = _with_ids(found.rows, kind)
        files = found.files.rename(columns={found.key: "name"})
    sought = (files["path"] == "") | bool(sources)
    near = Path.cwd() if path is None else path.parent
    names = files.loc[sought, "name"].tolist()
    try:
        paths = find_paths(names, sources, near)
    except LifeclefError:
        if kind != "rankings" or "accepted" in table or any(map(medium_of, names)):
            raise
        paths = [""] * len(names)  # points have no media, and may come in downloads of any kind
    better = pd.Series(paths, files.index[sought], "str").replace("", None)
    files["path"] = better.reindex(files.index).fillna(files["path"])
    return Sightings(kind, table, files, path, origin, sources, found)


def main_table(path: Path) -> Path:
    """Give the detections that a table of tracks lies beside, and any other table as it is."""
    if not path.exists():
        raise LifeclefError(f"{path} does not exist.")
    boxes = path.with_name(path.name.replace(".tracks.", "."))
    return boxes if boxes.is_file() else path


def _with_ids(rows: pd.DataFrame, kind: Kind) -> pd.DataFrame:
    """Ids outlast sorting and re-saving: they are made of what a row says, not where it stands."""

    def text(column: str) -> "pd.Series[str]":
        return rows[column].round(3).astype("str").str.removesuffix(".0")

    if kind == "events":
        ids = rows["file"] + ":" + text("start") + "-" + text("end") + ":" + rows["species"]
    else:
        ids = rows.get("deployment", rows["video"]) + ":" + text("track")
        if (is_lone := rows["track"] == NO_TRACK).any():
            boxes = rows["video"] + ":" + text("frame") + ":" + text("x") + "," + text("y")
            ids = ids.mask(is_lone, boxes)
    numbers = ["unknown", "time"] if kind == "boxes" else ["unknown"]
    for column in rows.columns.intersection(numbers):
        rows = rows.assign(**{column: as_numbers(rows[column])})
    if "accepted" in rows:
        rows = rows.assign(accepted=as_flags(rows["accepted"]))
    return rows.assign(id=ids)


def _best_answers(run: pd.DataFrame) -> pd.DataFrame:
    is_best = run["rank"] == run.groupby("id")["rank"].transform("min")
    return run[is_best].drop_duplicates("id").drop(columns="rank")


def _best_boxes(boxes: pd.DataFrame) -> pd.DataFrame:
    tracks = boxes.groupby("id", sort=False)
    if "time" in boxes:
        boxes = boxes.assign(
            start=tracks["time"].transform("min"), end=tracks["time"].transform("max")
        )
    # A large, sure box shows its fish best.
    merit = (boxes["width"] * boxes["height"]) ** 0.25 * boxes.get("score", 1)
    best = merit.fillna(0).groupby(boxes["id"], sort=False).idxmax()
    return boxes.loc[best].assign(boxes=tracks.size().to_numpy())


_SUMMARIES = {
    "rankings": _best_answers,
    "events": lambda events: events.drop_duplicates("id"),
    "boxes": _best_boxes,
}


def medium_of(path: str, kind: Kind = "rankings") -> str:
    """Say what a file holds: picture, sound, video, or "" if it is no media file."""
    suffix = media.split_suffix(path)[1]
    if kind != "rankings":
        return "sound" if kind == "events" else "video"
    return "picture" if suffix in media.PICTURES else "sound" if suffix in media.SOUNDS else ""

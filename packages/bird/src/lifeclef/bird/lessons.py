"""What `train` learns from: labelled recordings, timed annotations, and unknown sounds."""

import logging
from pathlib import Path

import pandas as pd

from lifeclef.bird.bouts import describe_bouts, is_unsure
from lifeclef.bird.clip_cache import Span, SpanCutter, cache_windows
from lifeclef.bird.clock import read_clock
from lifeclef.common.errors import LifeclefError, counted, list_some
from lifeclef.common.media import SOUNDS
from lifeclef.common.names import fold
from lifeclef.common.records import read_records
from lifeclef.common.sound.events import has_events, read_annotated_sound
from lifeclef.common.tables import Data, Source, as_sources, describe
from lifeclef.learn.progress import track
from lifeclef.learn.workers import Failure, Workers, map_files

log = logging.getLogger(__name__)

_OF_THE_RECORDING = ["observation", "author", "date", "latitude", "longitude"]
_LONGEST_EXCERPT = 30  # seconds; a longer recording is taken for a soundscape


def read_labelled_sound(data: Data) -> pd.DataFrame:
    """Read labelled recordings and timed annotations.

    Where a recording has both, its clips stand in for it, and take its author, date and place.
    """
    wholes, events = zip(*map(_read_source, as_sources(data)), strict=True)
    if all(rows is None for rows in events):
        return read_records(data, SOUNDS, labelled=True) if len(wholes) > 1 else wholes[0]
    clips = pd.concat([_clips_of(rows) for rows in events if rows is not None], ignore_index=True)
    whole = pd.concat([clips.head(0), *wholes], ignore_index=True)
    whole["cut_from"] = [str(Path(path).resolve()) for path in whole["path"]]
    stated = whole.drop_duplicates("cut_from").set_index("cut_from")[_OF_THE_RECORDING]
    own = clips[_OF_THE_RECORDING].replace("", None).set_index(clips["cut_from"])
    for name in _OF_THE_RECORDING:
        known = own[name].fillna(stated[name])
        clips[name] = known.to_numpy() if known.dtype.kind == "f" else known.fillna("").tolist()
    clips = pd.concat(_placed(own) for _, own in clips.groupby("cut_from", sort=False))
    return pd.concat([whole[~whole["cut_from"].isin(clips["cut_from"])], clips], ignore_index=True)


def _read_source(source: Source) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    """Give its labelled recordings and its annotated events."""
    if not has_events(source):
        return read_records(source, SOUNDS, labelled=True), None
    annotations = read_annotated_sound(source)
    is_folder = not isinstance(source, pd.DataFrame) and Path(source).is_dir()
    if is_folder and (annotations.is_scored or annotations.rows.empty):
        log.info("%s: a model's detections in it are not taken for labels.", source)
        return read_records(source, SOUNDS, labelled=True), None
    if annotations.is_scored:
        log.warning("%s has a model's scores. Every row is taken to be right.", describe(source))
    events, unsure = annotations.rows, annotations.rows["species"].map(is_unsure)
    if unsure.all():
        raise LifeclefError(f"The annotations in {describe(source)} name no species.")
    if unsure.any():
        log.info("Left out %s of no sure species.", counted(int(unsure.sum()), "annotation"))
    return _unannotated(source, events, annotations.names) if is_folder else None, events


def _unannotated(folder: Source, events: pd.DataFrame, annotated: list[str]) -> pd.DataFrame | None:
    """Recordings without annotations keep their folder's name, if it is a species and no site."""
    records = read_records(folder, SOUNDS)
    bare = records[~records["query"].isin(annotated) & (records["species"] != "")]
    if set(records["species"].map(fold)) & set(events["species"].map(fold)) - {""}:
        return bare
    if len(bare) > len(annotated):
        raise LifeclefError(
            f"{folder} has annotations ({list_some(events['species'].unique(), 3)}), and many more "
            f"recordings in folders ({list_some(bare['species'].unique(), 3)}). If the folders are "
            "species, move the annotations out; if not, give the annotation files themselves."
        )
    return None


def _clips_of(events: pd.DataFrame) -> pd.DataFrame:
    parts = [
        describe_bouts(own).assign(
            file=str(file),
            cut_from=str(Path(str(path)).resolve()) if path else "",
            **{name: own[name].iloc[0] for name in _OF_THE_RECORDING if name in own},
        )
        for (file, path), own in events.groupby(["file", "path"], sort=False)
    ]
    bouts = pd.concat(parts)
    places = bouts[["cut_from", "start", "end"]].to_numpy().tolist()
    wanted: dict[Path, list[Span]] = {}
    for source, start, end in places:
        wanted.setdefault(Path(source), []).append((start, end))
    wanted.pop(Path(), None)
    outcomes = track(map_files(SpanCutter(wanted), list(map(str, wanted))), len(wanted), "Cutting")
    cut = dict(zip(wanted, outcomes, strict=True))

    def clip(source: str, start: float, end: float) -> tuple[str, str]:
        found = cut.get(Path(source), Failure("its recording was not found"))
        if isinstance(found, Failure):
            return "", found.reason
        path = found.get((start, end), "")
        return path, "" if path else "it lies past the recording's end"

    paths, problems = zip(*(clip(*place) for place in places), strict=True)
    names = [_name(*row) for row in bouts[["file", "start", "end"]].to_numpy()]
    table = bouts.assign(
        query=names, path=[path or n for path, n in zip(paths, names, strict=True)]
    )
    records = read_records(table.drop(columns=["file", "start", "end", "is_unknown"]), SOUNDS)
    extras = {name: bouts[name].to_numpy() for name in ("is_unknown", "end")}
    return records.assign(problem=list(problems), **extras)


def _name(file: str, start: float, end: float) -> str:
    return f"{file} ({start:g}-{end:g} s)"


def _placed(clips: pd.DataFrame) -> pd.DataFrame:
    """Say what a recording belongs with, where nothing else does.

    Short ones are left to be joined by their background. That would make one observation of all of
    a recorder's soundscapes, so those go by its folder and clock, or else each by itself.
    """
    source = Path(clips["cut_from"].iloc[0])
    if (clips[["observation", "author"]] != "").any(axis=None):
        return clips
    if start := read_clock(source).start:
        return clips.assign(author=str(source.parent), date=start.date().isoformat())
    return clips.assign(observation=str(source)) if clips["end"].max() > _LONGEST_EXCERPT else clips


def read_unknown_sound(data: Data, workers: Workers) -> pd.DataFrame:
    """Read sounds of no species. Long ones become windows, which is how `detect` will meet them."""
    records = read_records(data, SOUNDS)
    outcomes = map_files(cache_windows, records["path"].tolist(), workers)
    rows = []
    for record, windows in zip(
        records.to_dict("records"), track(outcomes, len(records), "Cutting"), strict=True
    ):
        record["cut_from"] = str(Path(record["path"]).resolve())
        if isinstance(windows, Failure) or not windows:
            rows.append(record)  # if it cannot be read, training will say why
            continue
        for span, path in windows.items():
            rows.append(record | {"path": path, "query": _name(record["query"], *span)})
    return pd.DataFrame(rows)

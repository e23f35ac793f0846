"""Clips of the best detections, to listen to."""

import re
from collections import defaultdict
from pathlib import Path

import pandas as pd

from lifeclef.bird.audio import sample_rate
from lifeclef.bird.excerpts import cut, write_sound
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.errors import LifeclefError
from lifeclef.common.media import SOUNDS, list_files
from lifeclef.common.outputs import refuse_existing, staged_folder
from lifeclef.common.records import read_records
from lifeclef.common.sound.events import read_events
from lifeclef.common.tables import Data, PathLike, Source, describe, read_table

DEFAULT_BEST = 5
_LONGEST_SECONDS = 30
_LONGEST_NAME = 50  # characters, of up to four bytes each
INDEX = "clips.csv"


def write_clips(
    detections: Source,
    audio: Data,
    out: PathLike,
    *,
    best: int = DEFAULT_BEST,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Cut each species' `best` detections out of the `audio` that was scanned, into its folder.

    Gives the clips' table, which is also written, and which `train` reads.
    """
    refuse_existing(Path(out), overwrite)
    rows = read_events(detections)
    if "probability" not in rows:
        raise LifeclefError(f"{describe(detections)} has no column 'probability' to choose by.")
    rows = rows.sort_values("probability", ascending=False, kind="stable")
    rows = rows.groupby("species").head(best).sort_values("species", kind="stable")
    rows["end"] = rows["end"].clip(upper=rows["start"] + _LONGEST_SECONDS)
    paths = read_records(audio, SOUNDS).drop_duplicates("query").set_index("query")["path"]
    if len(lost := rows["file"][~rows["file"].isin(paths.index)]):
        raise LifeclefError(f"{lost.iloc[0]} is not in the audio: give what detect was given.")
    clips = pd.DataFrame({"path": _names(rows), "species": rows["species"]})
    clips = clips.assign(observation=rows["file"], probability=rows["probability"])
    clips = clips.assign(from_second=rows["start"], to_second=rows["end"])
    outdated = _earlier_clips(Path(out)) - set(clips["path"])
    with staged_folder(Path(out), overwrite) as scratch:
        for file, own in clips.groupby("observation"):
            path = Path(paths[file])
            spans = own[["from_second", "to_second"]].to_numpy().tolist()
            try:
                found = dict(cut(path, spans))
                if len(found) < len(spans):
                    raise LifeclefError("it ends before its detection, so it is another recording")
                for number, samples in found.items():
                    clip = scratch / own["path"].iloc[number]
                    clip.parent.mkdir(exist_ok=True)
                    write_sound(samples, sample_rate(path), clip)
            except LifeclefError as error:
                raise LifeclefError(f"{file}: {error}.") from error
        write_csv(clips, scratch / INDEX)
    for name in outdated:
        Path(out, name).unlink()
    return clips.reset_index(drop=True)


def _earlier_clips(folder: Path) -> set[str]:
    """Left there, they would pass for labels."""
    if not (folder / INDEX).is_file():
        return set()
    listed = read_table(folder / INDEX, {"path": ()}, [("path",)]).rows["path"]
    return set(listed) & set(list_files(folder))


def _names(rows: pd.DataFrame) -> list[str]:
    """Each clip's rank in its folder makes its name unique, on any file system."""
    ranks: defaultdict[str, int] = defaultdict(int)
    names = []
    for species, file, start in rows[["species", "file", "start"]].to_numpy():
        folder = _safe(species)
        ranks[folder.casefold()] += 1
        stem = _safe(file.rpartition(".")[0][-_LONGEST_NAME:])
        names.append(f"{folder}/{ranks[folder.casefold()]:02}_{stem}_{start:.0f}s.wav")
    return names


def _safe(text: str) -> str:
    return re.sub(r"[^\w \-]", "_", text)[:_LONGEST_NAME].strip() or "_"

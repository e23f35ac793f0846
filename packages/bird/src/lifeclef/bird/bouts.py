"""Timed annotations as training records: each bout of one species' sounds becomes a clip."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.bird.audio import sample_rate
from lifeclef.bird.excerpts import cut, write_sound
from lifeclef.common.arrays import Bools
from lifeclef.common.errors import LifeclefError, counted
from lifeclef.common.media import SOUNDS
from lifeclef.common.names import fold
from lifeclef.common.outputs import staged_file
from lifeclef.common.records import read_records
from lifeclef.common.sound.events import has_events, read_annotated_sound
from lifeclef.common.tables import Data, Source, as_sources, describe
from lifeclef.learn.cache import cache_folder, digest, file_state
from lifeclef.learn.progress import track
from lifeclef.learn.workers import Failure, map_files

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 2.0  # seconds, within a bout
_LONGEST_BOUT = 10.0
_SHORTEST_CLIP = 2.0  # a clip needs some quiet, to measure the noise in
_MARGIN = 0.25
_NOT_SPECIES = frozenset({"noise", "background", "silence", "none", "other"})
_UNSURE = frozenset({"", "?", "unknown", "unidentified"})
_OF_THE_RECORDING = ["observation", "author", "date", "latitude", "longitude"]


def read_labelled_sound(data: Data) -> pd.DataFrame:
    """Read labelled recordings and timed annotations.

    Where a recording has both, its clips stand in for it, and take its author, date and place.
    """
    sources = [(source, has_events(source)) for source in as_sources(data)]
    if not any(is_timed for _, is_timed in sources):
        return read_records(data, SOUNDS, labelled=True)
    clips = pd.concat([_clips_of(source) for source, is_timed in sources if is_timed])
    wholes = [read_records(source, SOUNDS, labelled=True) for source, timed in sources if not timed]
    whole = pd.concat([clips.head(0), *wholes], ignore_index=True)
    whole["cut_from"] = [str(Path(path).resolve()) for path in whole["path"]]
    stated = whole.drop_duplicates("cut_from").set_index("cut_from")[_OF_THE_RECORDING]
    own = clips[_OF_THE_RECORDING].replace("", None).set_index(clips["cut_from"])
    for name in _OF_THE_RECORDING:
        known = own[name].fillna(stated[name])
        clips[name] = known.to_numpy() if known.dtype.kind == "f" else known.fillna("").tolist()
    # Named so, one recorder's soundscapes are not all taken for one by their shared background.
    clips["observation"] = clips["observation"].mask(clips["observation"] == "", clips["cut_from"])
    return pd.concat([whole[~whole["cut_from"].isin(clips["cut_from"])], clips], ignore_index=True)


def find_bouts(events: pd.DataFrame) -> pd.DataFrame:
    """Join each species' neighbouring events in one recording, and widen them into clips.

    >>> events = pd.DataFrame({"start": [5, 6, 20], "end": [5.5, 8, 20], "species": "a"})
    >>> find_bouts(events)
      species  start    end
    0       a   4.75   8.25
    1       a  19.00  21.00
    """
    bouts = []
    for species, own in events.sort_values("start").groupby("species"):
        starts, ends = own["start"].to_numpy(float), np.maximum.accumulate(own["end"].to_numpy())
        is_first: Bools = np.r_[True, starts[1:] - ends[:-1] > _LONGEST_PAUSE]
        for start, end in zip(starts[is_first], ends[np.roll(is_first, -1)], strict=True):
            margin = max(_MARGIN, (_SHORTEST_CLIP - (end - start)) / 2)
            parts = max(1, int(np.ceil((end - start) / _LONGEST_BOUT)))
            edges = np.linspace(max(0, start - margin), end + margin, parts + 1).round(3)
            bouts += [(species, *span) for span in pairwise(edges)]
    return pd.DataFrame(bouts, columns=["species", "start", "end"])


@dataclass(frozen=True)
class _Cutter:
    """Writes a recording's clips into the cache, and says which of them exist."""

    clips: Mapping[Path, Mapping[tuple[float, float], Path]]

    def __call__(self, path: Path) -> Bools:
        spans, files = list(self.clips[path]), list(self.clips[path].values())
        if not all(file.exists() for file in files):
            rate = sample_rate(path)
            for number, samples in cut(path, spans):
                with staged_file(files[number], overwrite=True) as scratch:
                    write_sound(samples, rate, scratch)
        return np.array([file.exists() for file in files])


def _clips_of(source: Source) -> pd.DataFrame:
    events = read_annotated_sound(source).rows
    is_unsure = events["species"].map(fold).isin(_UNSURE)
    if is_unsure.all():
        raise LifeclefError(f"The annotations in {describe(source)} name no species.")
    if is_unsure.any():
        log.info("Left out %s without a species.", counted(int(is_unsure.sum()), "annotation"))
    recordings = events[~is_unsure].groupby(["file", "path"], sort=False)
    rows = pd.concat(_describe_clips(own) for _, own in recordings)
    records = read_records(rows.drop(columns=["start", "end", "is_unknown"]), SOUNDS)
    records["is_unknown"] = rows["is_unknown"].to_numpy()
    records["problem"] = list(_write_clips(rows))
    return records


def _describe_clips(events: pd.DataFrame) -> pd.DataFrame:
    """Give a table of records for one recording's events."""
    file, path = events[["file", "path"]].iloc[0]
    is_noise = events["species"].map(fold).isin(_NOT_SPECIES)
    bouts, birds = find_bouts(events), events[~is_noise]
    heard = [
        set(birds["species"][(birds["start"] < end) & (birds["end"] >= start)]) - {species}
        for species, start, end in bouts.to_numpy()
    ]
    state, spans = file_state(Path(path)), bouts[["start", "end"]].to_numpy()
    clips = bouts.assign(
        query=[f"{file} ({start:g}-{end:g} s)" for start, end in spans],
        path=[
            f"{cache_folder().absolute()}/clips/{digest(f'{state} {a} {b}')}.wav" for a, b in spans
        ],
        cut_from=path and str(Path(path).resolve()),
        background_species=[";".join(sorted(others)) for others in heard],
        is_unknown=bouts["species"].map(fold).isin(_NOT_SPECIES),
        **{name: events[name].iloc[0] for name in _OF_THE_RECORDING if name in events},
    )
    clips.loc[clips["is_unknown"], "species"] = ""
    return clips[~clips["is_unknown"] | (clips["background_species"] == "")]


def _write_clips(rows: pd.DataFrame) -> Iterable[str]:
    """Give each row's problem, or ""."""
    wanted: dict[Path, dict[tuple[float, float], Path]] = {}
    for source, start, end, clip in rows[["cut_from", "start", "end", "path"]].to_numpy():
        if source:
            wanted.setdefault(Path(source), {})[start, end] = Path(clip)
    outcomes = track(map_files(_Cutter(wanted), list(map(str, wanted))), len(wanted), "Cutting")
    problems = {}
    for outcome, clips in zip(outcomes, wanted.values(), strict=True):
        for number, clip in enumerate(clips.values()):
            if isinstance(outcome, Failure):
                problems[clip] = outcome.reason
            else:
                problems[clip] = "" if outcome[number] else "it lies past the recording's end"
    return (problems.get(Path(clip), "its recording was not found") for clip in rows["path"])

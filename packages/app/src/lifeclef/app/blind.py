"""A blind test set: nothing in its names, its table or its files' tags gives the species away."""

import hashlib
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
import pandas as pd

from lifeclef.bird.audio import CONTAINERS
from lifeclef.common import media
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.errors import LifeclefError
from lifeclef.common.observations import NO_LINK, same_text
from lifeclef.common.outputs import refuse_existing, staged_folder
from lifeclef.common.pictures import open_picture, upright
from lifeclef.common.splits import Split, as_table
from lifeclef.common.tables import PathLike
from lifeclef.learn.progress import track

# What a naturalist knows in the field, before naming the species.
_OPEN_COLUMNS = ["path", "observation", "author", "date", "latitude", "longitude", "view", "type"]
_COLOUR_KEYS = ("icc_profile", "transparency")
_COPIES = "blind"
_USUAL_SUFFIX = {".wave": ".wav", ".oga": ".ogg", ".m4v": ".mp4"}
_VIDEO_CONTAINERS = {"format_whitelist": "mov,matroska,avi,flv,mpeg,mpegts,asf"}  # no playlists


def write_blind(sets: Split, out: PathLike, *, overwrite: bool = False) -> None:
    """Write `train.csv`, the blind `test.csv` with its files in `blind/`, and `truth.csv`."""
    out = Path(out)
    for name in ("train.csv", "test.csv", "truth.csv", _COPIES):
        refuse_existing(out / name, overwrite)
    originals = [Path(path) for path in (*sets.train["path"], *sets.test["path"])]
    if any(path.resolve().is_relative_to((out / _COPIES).resolve()) for path in originals):
        raise LifeclefError(f"The data lies in {out / _COPIES}, where the copies would go.")
    test = _shuffled(sets.test)
    suffixes = [media.split_suffix(path)[1] for path in test["path"]]
    copies = [f"{_COPIES}/{n:06}{_USUAL_SUFFIX.get(s, s)}" for n, s in enumerate(suffixes, 1)]
    observations = [f"test-{n + 1}" if n != NO_LINK else "" for n in same_text(test["observation"])]
    truth = as_table(test.assign(observation=observations, media_id=""), out)
    truth = truth.assign(original=truth["path"], path=copies)
    with staged_folder(out, overwrite) as scratch:
        (scratch / _COPIES).mkdir()
        for original, copy in track(zip(test["path"], copies, strict=True), len(copies), "Copying"):
            _copy_without_tags(Path(original), scratch / copy)
        write_csv(as_table(sets.train, out), scratch / "train.csv")
        write_csv(truth.filter(_OPEN_COLUMNS), scratch / "test.csv")
        write_csv(truth, scratch / "truth.csv")
    # What is left of an earlier test set may be in the training set by now.
    for stale in set(out.glob(f"{_COPIES}/{'[0-9]' * 6}.*")) - {out / copy for copy in copies}:
        stale.unlink()


def _shuffled(records: pd.DataFrame) -> pd.DataFrame:
    """Shuffle repeatably, in an order that cannot be undone without knowing the species."""
    keys = records["query"] + records["species"]
    return records.iloc[np.argsort([hashlib.sha256(key.encode()).hexdigest() for key in keys])]


def _copy_without_tags(original: Path, copy: Path) -> None:
    try:
        (_copy_picture if copy.suffix in media.PICTURES else _copy_track)(original, copy)
    except (av.FFmpegError, IndexError, LifeclefError, OSError, ValueError) as error:
        raise LifeclefError(f"{original} cannot be copied without its tags: {error}") from error


def _copy_track(original: Path, copy: Path) -> None:
    """Move the packets, as they are, into a new container. A video loses its sound and data."""
    is_video = copy.suffix in media.VIDEOS
    options = _VIDEO_CONTAINERS if is_video else CONTAINERS
    with (
        original.open("rb") as file,
        av.open(file, "r", options=options, metadata_errors="ignore") as source,
        av.open(copy.absolute(), "w") as target,
    ):
        kept = source.streams.video[0] if is_video else source.streams.audio[0]
        stream = target.add_stream_from_template(kept, opaque=True)
        stream.metadata.clear()
        for packet in source.demux(kept):
            # FFmpeg takes a trailing tag for one more packet, so only what decodes is kept.
            with suppress(av.InvalidDataError):
                if not is_video:
                    packet.decode()
                if packet.size:
                    packet.stream = stream
                    target.mux(packet)


def _copy_picture(original: Path, copy: Path) -> None:
    with open_picture(original) as picture:
        colours = {key: picture.info[key] for key in _COLOUR_KEYS if key in picture.info}
        bare = upright(picture).copy()
        bare.info.clear()
        # With its own quantisation tables, a JPEG loses next to nothing.
        bare.save(copy, qtables=getattr(picture, "quantization", None), lossless=True, **colours)

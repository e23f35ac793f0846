"""Finding trusted pictures again among noisy ones: the web serves them resized and recompressed."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from lifeclef.common.arrays import Ints
from lifeclef.common.media import PICTURES, split_suffix
from lifeclef.common.observations import NO_LINK
from lifeclef.learn.extraction import extract_all
from lifeclef.learn.method import Extractor, Features
from lifeclef.learn.pixels import read_picture
from lifeclef.learn.vectors import unit
from lifeclef.learn.workers import Workers

_SAME_PICTURE = 0.99  # the correlation of two thumbnails


@dataclass(frozen=True)
class Thumbnail(Extractor):
    side: int = 24

    def __call__(self, path: Path) -> Features:
        grey = read_picture(path, 8 * self.side).convert("L")
        levels = np.asarray(grey.resize((self.side, self.side), Image.Resampling.BOX), np.float32)
        return {"vector": unit(levels.ravel() - levels.mean())}


def same_picture(records: pd.DataFrame, workers: Workers) -> Ints:
    """Link each noisy picture to the trusted one of its species that it is a copy of, if any."""
    links = np.full(len(records), NO_LINK)
    is_picture = all(split_suffix(path)[1] in PICTURES for path in records["path"])
    if not (is_picture and records["is_noisy"].any()):
        return links
    store, failures = extract_all(Thumbnail(), records["path"].tolist(), workers)
    for _, own in records.drop(list(failures)).groupby("species"):
        trusted, noisy = own.index[~own["is_noisy"]], own.index[own["is_noisy"]]
        if len(trusted) and len(noisy):
            ours, theirs = (
                np.array([store[row]["vector"] for row in rows]) for rows in (trusted, noisy)
            )
            likeness = theirs @ ours.T
            is_copy = likeness.max(axis=1) > _SAME_PICTURE
            originals = trusted[likeness.argmax(axis=1)[is_copy]]
            links[noisy[is_copy]] = links[originals] = originals
    return links

"""One recording's timed annotations as clips to train on: a clip for each bout of a species."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Bools
from lifeclef.common.names import fold

_LONGEST_PAUSE = 2.0  # seconds, within a bout
_LONGEST_BOUT = 10.0
_SHORTEST_CLIP = 2.0  # a clip needs some quiet, to measure the noise in
_MARGIN = 0.25
_NO_SPECIES = re.compile(r"noise|background|silence|none|other|rain|wind|traffic|engine")
_UNSURE = re.compile(r"|.*\?|unk|unkn|unknown|unid|unidentified")


def is_unsure(label: str) -> bool:
    return bool(_UNSURE.fullmatch(fold(label)))


def is_noise(label: str) -> bool:
    return bool(_NO_SPECIES.fullmatch(fold(label)))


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


def describe_bouts(events: pd.DataFrame) -> pd.DataFrame:
    """Add each bout's background species. Noise counts only where nothing else was heard."""
    bouts = find_bouts(events[~events["species"].map(is_unsure)])
    sounds = events[~events["species"].map(is_noise)]
    heard = [
        set(sounds["species"][(sounds["start"] < end) & (sounds["end"] >= start)]) - {species}
        for species, start, end in bouts.to_numpy()
    ]
    is_unknown = bouts["species"].map(is_noise).astype(bool)
    bouts = bouts.assign(
        species=bouts["species"].mask(is_unknown, ""),
        background_species=[";".join(sorted(n for n in own if not is_unsure(n))) for own in heard],
        is_unknown=is_unknown,
    )
    return bouts[~(is_unknown & np.array(list(map(bool, heard)), bool))]

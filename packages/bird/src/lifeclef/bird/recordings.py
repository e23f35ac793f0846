"""Keeping the clips of one recording on one side of a split."""

import pandas as pd

from lifeclef.bird.front_end import STEADIED
from lifeclef.common.arrays import Ints
from lifeclef.common.media import SOUNDS, split_suffix
from lifeclef.learn.backgrounds import join_by_listening


def same_recording(records: pd.DataFrame, groups: Ints) -> Ints:
    """A `regroup` for `split`: joins sounds without an author or id by their background."""
    if not all(split_suffix(path)[1] in SOUNDS for path in records["path"]):
        return groups
    return join_by_listening(STEADIED, records, groups)

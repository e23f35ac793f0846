"""The few crops that a track is named from."""

import math
from dataclasses import dataclass, field

from lifeclef.common.arrays import Array

# Chosen on held-out recordings of the FishCLEF 2015 training set. There the surest boxes named more
# fish rightly than the largest, and so did keeping them apart: neighbours make the same mistake.
_MOST_CROPS, _APART = 6, 3
_BOXES_FOR_FIRST_CROP = 3


@dataclass
class Album:
    """A track's surest crops so far, best first, as score, step and pixels."""

    entries: list[tuple[float, int, Array]] = field(default_factory=list)

    def wants(self, score: float, step: int) -> bool:
        rivals = [entry for entry in self.entries if step - entry[1] <= _APART]
        return all(score > entry[0] for entry in rivals or self.entries[_MOST_CROPS - 1 :])

    def add(self, score: float, step: int, crop: Array) -> None:
        kept = [entry for entry in self.entries if step - entry[1] > _APART]
        self.entries = sorted([*kept, (score, step, crop)], key=lambda e: -e[0])[:_MOST_CROPS]

    def best(self, boxes: int) -> list[Array]:
        """A track with more boxes has more at stake, so it is worth more crops."""
        wanted = max(1, round(math.sqrt(boxes / _BOXES_FOR_FIRST_CROP)))
        return [crop for *_, crop in self.entries[:wanted]]

"""Places as methods see them: rows of standardised features."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from lifeclef.common.arrays import Bools, Floats, Ints
from lifeclef.geo.coordinates import Positions
from lifeclef.geo.rasters import Rasters


class Family(IntEnum):
    """What a feature is about. Features come in this order."""

    TIME = 0
    SEASON = 1
    POSITION = 2
    NUMBER = 3
    SHARE = 4


@dataclass(frozen=True)
class Sites:
    """Places, each on a day or on none, as methods see them."""

    features: Floats  # (sites, features), centred, with no gap
    families: Ints  # of the features
    positions: Positions
    rasters: Rasters | None
    is_bare: Bools  # no variable has a value there, so all are those of the nearest training sites

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: Bools | Ints | slice) -> "Sites":
        parts = self.features[rows], self.families, self.positions[rows], self.rasters
        return Sites(*parts, self.is_bare[rows])

    def features_of(self, *families: Family) -> Floats:
        return self.features[:, np.isin(self.families, families)]

    @property
    def of_any_year(self) -> Floats:
        """All but the day's number, which says nothing of other years. The season comes first."""
        return self.features[:, 1:]

"""The training records' own places and dates, as a prior."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lifeclef.common.arrays import Array, Bools, Floats, Ints
from lifeclef.common.blocks import EARTH_RADIUS_KM
from lifeclef.learn.prior import Places, Prior

_YEAR = 365.2425
_SHRINKAGE = 3.0  # observations of each species that are taken to be as near as the average one


@dataclass(frozen=True)
class Whereabouts:
    """Where and when each species was observed. A width of 0 leaves that evidence unused."""

    labels: Ints
    points: Floats  # (observations, 3) on the unit sphere; NaN where unknown
    seasons: Floats  # the fraction of the year gone; NaN where unknown
    kilometres: float = 0.0
    days: float = 0.0

    def ratios(self, places: Places, species: int, allowed: Bools | bool = True) -> Floats:
        """Give (places, species) ratios, from the observations that each place is `allowed`."""
        ratios = np.ones((len(places), species))
        if self.kilometres:
            gaps = kilometres_between(on_sphere(places), self.points) / self.kilometres
            ratios *= self._by_nearness(gaps, species, allowed)
        if self.days:
            turns = (season_of(places.days)[:, None] - self.seasons + 0.5) % 1 - 0.5
            ratios *= self._by_nearness(turns * _YEAR / self.days, species, allowed)
        return ratios

    def _by_nearness(self, gaps: Floats, species: int, allowed: Bools | bool) -> Floats:
        """Compare how near each species' observations are with how near all of them are."""
        counts = np.isfinite(gaps) & allowed
        nearness = np.where(counts, np.exp(-0.5 * gaps**2), 0)
        near, seen = (
            np.array([np.bincount(self.labels, row, species) for row in rows])
            for rows in (nearness, counts)
        )
        # One more observation at the very spot: where all are far away, none counts for much.
        usual = (near.sum(axis=1, keepdims=True) + 1) / (seen.sum(axis=1, keepdims=True) + 1)
        ratios: Floats = (near / usual + _SHRINKAGE) / (seen + _SHRINKAGE)
        return np.where(near.sum(axis=1, keepdims=True) >= 0.5, ratios, 1)


@dataclass(frozen=True)
class OwnPrior(Prior):
    names: Sequence[str]
    whereabouts: Whereabouts

    @property
    def species(self) -> Sequence[str]:
        return self.names

    def ratios(self, places: Places) -> Floats:
        return self.whereabouts.ratios(places, len(self.names))

    def can_judge(self, places: Places) -> Bools:
        by_place = places.has_position & bool(self.whereabouts.kilometres)
        judged: Bools = by_place | (~np.isnat(places.days) & bool(self.whereabouts.days))
        return judged


def on_sphere(places: Places) -> Floats:
    north, east = np.radians(places.latitudes), np.radians(places.longitudes)
    return np.column_stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )


def kilometres_between(points: Floats, others: Floats) -> Floats:
    kilometres: Floats = EARTH_RADIUS_KM * np.arccos((points @ others.T).clip(-1, 1))
    return kilometres


def season_of(days: Array) -> Floats:
    seasons: Floats = (days - days.astype("datetime64[Y]")) / np.timedelta64(1, "D") / _YEAR
    return seasons

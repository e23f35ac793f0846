"""Positions, in any coordinate system, and distances between them."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pyproj

from lifeclef.common.arrays import Bools, Floats, Ints
from lifeclef.common.blocks import EARTH_RADIUS_KM, assign_blocks, choose_block_size
from lifeclef.common.errors import LifeclefError

WGS84 = "EPSG:4326"
UNKNOWN_CRS = ""  # a plane, measured in metres


@dataclass(frozen=True)
class Positions:
    """Longitudes and latitudes if `on_globe`, and else metres on a plane that nobody named."""

    east: Floats
    north: Floats
    on_globe: bool = True

    @classmethod
    def of(cls, x: Floats, y: Floats, crs: str) -> Self:
        """Bring projected coordinates onto the globe, if their system is known."""
        if crs == UNKNOWN_CRS:
            return cls(x, y, on_globe=False)
        return cls(*transform(x, y, crs, WGS84))

    @classmethod
    def at_kilometres(cls, places: Floats, on_globe: bool) -> Self:
        """Undo `kilometres`."""
        x, y, z = places.T
        if not on_globe:
            return cls(1000 * x, 1000 * y, on_globe=False)
        return cls(np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y))))

    def __len__(self) -> int:
        return len(self.east)

    def __getitem__(self, rows: Bools | Ints | slice) -> "Positions":
        return Positions(self.east[rows], self.north[rows], self.on_globe)

    def followed_by(self, *others: "Positions") -> "Positions":
        east, north = np.concatenate([one.pair for one in (self, *others)], axis=1)
        return Positions(east, north, self.on_globe)

    def swapped(self) -> "Positions":
        return Positions(self.north, self.east, self.on_globe)

    def in_crs(self, crs: str) -> tuple[Floats, Floats]:
        """Give x and y in a system; infinite where it does not reach."""
        return transform(self.east, self.north, WGS84, crs) if self.on_globe else self.pair

    @property
    def pair(self) -> tuple[Floats, Floats]:
        return self.east, self.north

    def blocks(self, size_km: float | None = None) -> tuple[Ints, float]:
        """Give each point's block, and the blocks' side."""
        size_km = choose_block_size(*self.pair, self.on_globe) if size_km is None else size_km
        return assign_blocks(*self.pair, size_km, self.on_globe), size_km

    def kilometres(self) -> Floats:
        """Give (points, 3) coordinates between which straight lines measure distance.

        >>> paris, lyon = Positions(np.array([2.35, 4.84]), np.array([48.86, 45.76])).kilometres()
        >>> round(np.linalg.norm(paris - lyon))
        392
        """
        if not self.on_globe:
            return np.column_stack([self.east, self.north, np.zeros(len(self))]) / 1000
        east, north = np.radians(self.east), np.radians(self.north)
        axes = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
        return np.column_stack([EARTH_RADIUS_KM * axis for axis in axes])


def transform(x: Floats, y: Floats, source: str, target: str) -> tuple[Floats, Floats]:
    if source == target:
        return x, y
    # pyproj takes an array of one for a number.
    pair = _transformer(source, target).transform(np.append(x, [0, 0]), np.append(y, [0, 0]))
    return pair[0][:-2], pair[1][:-2]


@cache
def _transformer(source: str, target: str) -> pyproj.Transformer:
    try:
        return pyproj.Transformer.from_crs(source, target, always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise LifeclefError(f"Positions cannot be converted from {source} to {target}.") from error


def check_crs(name: str) -> str:
    """Give a coordinate system's usual name.

    >>> check_crs("2154")
    'EPSG:2154'
    """
    try:
        return pyproj.CRS.from_user_input(name).to_string()
    except pyproj.exceptions.CRSError as error:
        raise LifeclefError(
            f"'{name}' names no coordinate system. Give a code such as EPSG:2154."
        ) from error


def could_be_degrees(east: Floats, north: Floats) -> Bools:
    return (np.abs(east) <= 180) & (np.abs(north) <= 90)

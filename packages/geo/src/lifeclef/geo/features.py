"""From points to the standardised features that every method sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtri

from lifeclef.common.arrays import Floats, divide, slices
from lifeclef.common.tables import PathLike
from lifeclef.geo.coordinates import Positions
from lifeclef.geo.points import Points
from lifeclef.geo.raster_copies import COPIES, copy_rasters
from lifeclef.geo.rasters import Rasters
from lifeclef.geo.sites import Family, Sites
from lifeclef.geo.variables import Variable, measure, open_layers
from lifeclef.learn.weights import listed, load_weights, save_weights

_LAYOUT, _SCALES = "variables.json", "scales.safetensors"
_QUANTILES = np.linspace(0.002, 0.998, 41)
_MOST_ANCHORS = 10_000
_ANCHORS_FOR_A_GAP = 8
_SQUARES_A_RADIUS, _LARGEST_SQUARE_KM = 100, 5
_POINTS_AT_ONCE = 50_000
_LEAST_DATED = 0.2  # with fewer dated sites, dates are not used
_DAYS_A_UNIT = 100
_UNDATED = -1000.0  # a time far from any that was trained on


@dataclass(frozen=True)
class Layout:
    variables: tuple[Variable, ...]
    on_globe: bool
    crs: str | None  # of x and y, if the training table had those
    uses_dates: bool


@dataclass(frozen=True)
class Scales:
    """The training sites' statistics. They owe nothing to the species."""

    centre: Floats  # in kilometres
    axes: Floats  # (3, 3), from kilometres to units of the region's radius
    middle_day: float
    knots: Floats  # (numbers, quantiles)
    scores: Floats  # the standard scores at those knots
    mean_shares: Floats
    visited: Floats  # the kilometres of one site in each small square that has any
    anchors: Floats  # the kilometres of some sites, from which gaps are filled
    anchor_features: Floats  # their numbers and shares


@dataclass(frozen=True)
class Describer:
    layout: Layout
    scales: Scales
    rasters: Rasters | None

    @classmethod
    def fit(cls, variables: Sequence[Variable], points: Points, rasters: Rasters | None) -> Self:
        is_dated = ~np.isnat(points.readings[:, 0])
        dated = points.readings[is_dated, 0].astype(float)  # `_when` objects if they are ambiguous
        uses_dates = len(dated) >= _LEAST_DATED * len(points) and np.ptp(dated) > 0
        layout = Layout(tuple(variables), points.positions.on_globe, points.crs, bool(uses_dates))
        everywhere, points = points.positions, points[:: -(-len(points) // _MOST_ANCHORS)]
        places = points.positions.kilometres()
        centre = places.mean(axis=0)
        spreads, axes = np.linalg.eigh((places - centre).T @ (places - centre) / len(places))
        numbers, shares = measure(variables, points, rasters)
        curves = np.reshape([_curve(column) for column in numbers.T], (-1, 2, len(_QUANTILES)))
        means = _mean_of_known(shares, axis=0)
        measured = np.hstack([_standardise(numbers, *curves.swapaxes(0, 1)), shares - means])
        gaps = np.isnan(measured).sum(axis=1)
        is_whole = gaps <= np.median(gaps)
        radius = np.sqrt(max(spreads.sum(), 1e-6))
        squares = everywhere.blocks(min(radius / _SQUARES_A_RADIUS, _LARGEST_SQUARE_KM))[0]
        scales = Scales(
            centre=centre,
            axes=axes / radius,
            middle_day=float(np.median(dated)) if uses_dates else 0.0,
            knots=curves[:, 0],
            scores=curves[:, 1],
            mean_shares=means,
            visited=everywhere[np.unique(squares, return_index=True)[1]].kilometres(),
            anchors=places[is_whole],
            anchor_features=measured[is_whole].astype(np.float32),
        )
        return cls(layout, scales, rasters)

    def __call__(self, points: Points) -> Sites:
        scales = self.scales
        sizes = [1, 2, 3, len(scales.knots), len(scales.mean_shares)]
        features = np.empty((len(points), sum(sizes)), np.float32)
        is_bare = np.zeros(len(points), dtype=bool)
        for rows in slices(len(points), _POINTS_AT_ONCE):
            places = points.positions[rows].kilometres()
            numbers, shares = measure(self.layout.variables, points[rows], self.rasters)
            standard = _standardise(numbers, scales.knots, scales.scores)
            measured = np.hstack([standard, shares - scales.mean_shares])
            is_bare[rows] = np.isnan(measured).all(axis=1) & bool(self.layout.variables)
            self._fill_gaps(measured, places)
            where = (places - scales.centre) @ scales.axes
            features[rows] = np.hstack([self._when(points[rows]), where, measured])
        families = np.repeat(np.arange(len(Family)), sizes)
        return Sites(features, families, points.positions, self.rasters, is_bare)

    def kilometres_away(self, positions: Positions, most: float) -> Floats:
        """Give the distance to the nearest training site; infinite if that is more than `most`."""
        distances: Floats = self._visited_tree.query(
            positions.kilometres(), distance_upper_bound=most
        )[0]
        return distances

    @property
    def radius_km(self) -> float:
        """The training sites' root mean square distance from their centre."""
        return float(1 / np.linalg.norm(self.scales.axes[:, 0]))

    @property
    def known_positions(self) -> Positions:
        return Positions.at_kilometres(self.scales.visited, self.layout.on_globe)

    @cached_property
    def _visited_tree(self) -> KDTree:
        return KDTree(self.scales.visited)

    @cached_property
    def _anchor_tree(self) -> KDTree:
        return KDTree(self.scales.anchors)

    def _fill_gaps(self, measured: Floats, places: Floats) -> None:
        gaps = np.isnan(measured)
        rows = gaps.any(axis=1)
        ranks = np.arange(min(_ANCHORS_FOR_A_GAP, len(self.scales.anchors))) + 1
        nearest = self._anchor_tree.query(places[rows], ranks)[1]
        usual = _mean_of_known(self.scales.anchor_features[nearest], axis=1)
        measured[gaps] = usual[gaps[rows]]

    def _when(self, points: Points) -> Floats:
        when = np.zeros((len(points), 3))
        if self.layout.uses_dates:
            days = points.days
            is_dated = ~np.isnat(days)
            since = days[is_dated].astype(float) - self.scales.middle_day
            angles = 2 * np.pi * since / 365.2425
            when[is_dated] = np.column_stack([since / _DAYS_A_UNIT, np.sin(angles), np.cos(angles)])
            when[~is_dated, 0] = _UNDATED
        return when

    def save(self, folder: Path) -> None:
        (folder / _LAYOUT).write_bytes(msgspec.json.format(msgspec.json.encode(self.layout)))
        save_weights(self.scales, folder / _SCALES)
        if self.rasters:
            copy_rasters(self.rasters, self.known_positions, folder / COPIES)

    @classmethod
    def load(cls, folder: Path) -> Self:
        layout = msgspec.json.decode(listed(folder / _LAYOUT).read_bytes(), type=Layout)
        return cls(layout, load_weights(Scales, folder / _SCALES), None).with_rasters(
            folder / COPIES
        )

    def with_rasters(self, rasters: PathLike) -> Self:
        """Read the same layers from another folder."""
        return replace(self, rasters=open_layers(self.layout.variables, rasters))


def _curve(values: Floats) -> Floats:
    """Give knots and scores halfway between z-scores and normal scores, which tames long tails."""
    known = np.sort(values[np.isfinite(values)]).astype(float)
    if not len(known):
        return np.zeros((2, len(_QUANTILES)))
    knots = np.quantile(known, _QUANTILES)
    below = (known.searchsorted(knots) + known.searchsorted(knots, "right")) / (2 * len(known))
    scores = divide(knots - known.mean(), np.array(known.std())) + ndtri(below)
    at_sites = np.interp(known, knots, scores)
    return np.array([knots, divide(scores - at_sites.mean(), at_sites.std().round(9))])


def _standardise(numbers: Floats, knots: Floats, scores: Floats) -> Floats:
    """Values beyond those trained on are held at the edge, as MaxEnt clamps them."""
    columns = [np.interp(*curve) for curve in zip(numbers.T, knots, scores, strict=True)]
    return np.reshape(columns, (len(knots), len(numbers))).T


def _mean_of_known(values: Floats, axis: int) -> Floats:
    return divide(np.nansum(values, axis=axis), np.isfinite(values).sum(axis=axis))

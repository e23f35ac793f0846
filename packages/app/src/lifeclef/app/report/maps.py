"""A map of the records, on outlines that come with the program."""

import gzip
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef.app.fieldwork import Fieldwork
from lifeclef.app.report.charts import round_step
from lifeclef.app.report.page import Page
from lifeclef.common.arrays import Floats
from lifeclef.common.blocks import KM_A_DEGREE
from lifeclef.common.errors import counted, list_some

WIDTH, HEIGHT = 1080, 480
_WORLD = Path(__file__).with_name("world") / "countries-50m.json.gz"
_LEAST_DEGREES = 0.02  # from south to north
_OUTLINES_FROM = 1.5  # degrees: they are a few km off, and would put a closer view's sites at sea
_MERGED_PIXELS = 8
_MOST_LABELS = 30


@dataclass(frozen=True)
class View:
    """An equirectangular projection, true to scale at its centre."""

    centre: Floats  # east, north
    scale: Floats  # pixels a degree

    @classmethod
    def around(cls, places: Floats) -> "View":
        low, high = places.min(axis=0), places.max(axis=0)
        centre, size = (low + high) / 2, np.array([WIDTH, HEIGHT])
        stretch = np.array([max(0.2, math.cos(math.radians(centre[1]))), 1])
        spans = np.maximum(high - low, _LEAST_DEGREES) * stretch
        return cls(centre, (0.82 * size / spans).min() * stretch * [1, -1])

    def pixels(self, places: Floats) -> Floats:
        pixels: Floats = (places - self.centre) * self.scale + [WIDTH / 2, HEIGHT / 2]
        return pixels

    @property
    def degrees(self) -> Floats:
        """How far it reaches, from west to east and from south to north."""
        degrees: Floats = np.abs([WIDTH, HEIGHT] / self.scale)
        return degrees


def add_map(page: Page, work: Fieldwork, found: pd.DataFrame, noun: str) -> None:
    rows = found.dropna(subset="latitude")
    # A site with no record is a finding too, unless its records were only moved.
    empty = work.files[(work.files["locality"] != "") & (not work.cells)].dropna(subset="latitude")
    both = pd.concat([rows, empty.drop_duplicates(["site", "latitude", "longitude"])])
    if both.empty:
        return
    places = both[["longitude", "latitude"]].to_numpy(float, copy=True)
    if np.ptp(places[:, 0] % 360) < np.ptp(places[:, 0]) - 1:  # they lie across the date line
        places[:, 0] %= 360
    view, species = View.around(places), sorted(rows["species"].unique())
    lead = f"{counted(len(rows), noun)} with a position"
    lead += f", of {len(found):,}." if len(rows) < len(found) else "."
    km = round_step(view.degrees[1] * KM_A_DEGREE / 8)
    page.add(
        "map",
        "Map",
        lead,
        size=(WIDTH, HEIGHT),
        land="".join(outlines(view)) if view.degrees[1] >= _OUTLINES_FROM else None,
        lines=[_lines(view, axis) for axis in (0, 1)],
        dots=_dots(both, view.pixels(places), species, noun),
        species=species,
        ruler=(km, km / KM_A_DEGREE * -view.scale[1]) if view.degrees[1] < 40 else None,
    )


def _dots(
    rows: pd.DataFrame, pixels: Floats, species: list[str], noun: str
) -> list[dict[str, object]]:
    cells = pd.factorize((pixels // _MERGED_PIXELS) @ [1, WIDTH])[0]
    numbers = pd.Index(species).get_indexer(pd.Index(rows["species"]))
    sites = rows["locality"].to_numpy()
    members = pd.Series(cells).groupby(cells).indices.values()
    most = max(1, np.bincount(cells, numbers >= 0).max())
    largest = 16 if len(members) <= _MOST_LABELS else 7
    dots: list[dict[str, object]] = []
    for own in members:
        counts = np.bincount(numbers[own][numbers[own] >= 0])
        present = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
        site = list_some(sorted(set(sites[own]) - {""}), 2)
        told = f"{counted(int(counts.sum()), noun)}: {list_some([species[n] for n in present], 3)}"
        dots.append(
            {
                "at": pixels[own].mean(axis=0).round().astype(int).tolist(),
                "radius": round(max(largest / 3, largest * math.sqrt(counts.sum() / most)), 1),
                "species": " ".join(map(str, present)),
                "label": site if len(members) <= _MOST_LABELS else "",
                "title": f"{site}{', ' * bool(site)}{told.removesuffix(': ')}",
            }
        )
    return dots


def _lines(view: View, axis: int) -> list[tuple[float, str]]:
    """Give the place and the name of each meridian, or of each parallel."""
    span, centre = view.degrees[axis], view.centre[axis]
    step = round_step(span / (8, 5)[axis])
    reach = span * (0.45, 0.46)[axis]  # leaves room for the names
    steps = np.arange(math.ceil((centre - reach) / step), (centre + reach) / step)
    lines = []
    for degrees in (steps * step).round(6).tolist():
        named = (degrees + 180) % 360 - 180
        if not axis or abs(degrees) <= 90:
            label = f"{round(abs(named), 6):g}°{('EW', 'NS')[axis][named < 0]}"
            lines.append((round(view.pixels(np.full(2, degrees))[axis]), label))
    return lines


def outlines(view: View) -> Iterator[str]:
    """Yield the rings that are in view as SVG paths, with no more points than the screen shows."""
    low, high = np.full(2, -2), np.array([WIDTH, HEIGHT]) + 2
    for ring in _rings():
        for turn in (-360, 0, 360):
            points = view.pixels(np.add(ring, [turn, 0]))
            if (points.max(axis=0) < low).any() or (points.min(axis=0) > high).any():
                continue
            points = points.clip(low, high).round().astype(int)
            moves = np.diff(points, axis=0)
            moves = moves[moves.any(axis=1)]
            if len(moves) > 3:
                yield (
                    "M{} {}l".format(*points[0]) + " ".join(map(str, moves.ravel().tolist())) + "z"
                )


@cache
def _rings() -> list[Floats]:
    """Decode TopoJSON: rings are made of shared arcs, and those of steps on a grid."""
    world = json.loads(gzip.decompress(_WORLD.read_bytes()))
    grid = world["transform"]
    arcs = [np.cumsum(arc, axis=0) * grid["scale"] + grid["translate"] for arc in world["arcs"]]
    rings = []
    for country in world["objects"]["countries"]["geometries"]:
        for polygon in country["arcs"] if country["type"] == "MultiPolygon" else [country["arcs"]]:
            ring = np.concatenate([arcs[n] if n >= 0 else arcs[~n][::-1] for n in polygon[0]])
            ring[:, 0] = np.unwrap(ring[:, 0], period=360)
            rings.append(ring)
    return rings

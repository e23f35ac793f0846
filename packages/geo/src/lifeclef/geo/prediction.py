"""Answering a table of points a batch at a time, as a stream or into a file."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, TypedDict

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Floats, Ints, slices
from lifeclef.common.errors import LifeclefError
from lifeclef.common.runs import run_from_scores
from lifeclef.common.tables import PathLike, Source
from lifeclef.geo.coverage import read_queries, report_bare
from lifeclef.geo.methods.blend import Mixture
from lifeclef.geo.point_arrays import AnyPoints, as_points
from lifeclef.geo.points import Points
from lifeclef.geo.rasters import Rasters
from lifeclef.geo.sites import Sites
from lifeclef.learn.cache import file_state
from lifeclef.learn.prediction import Chunk
from lifeclef.learn.progress import track
from lifeclef.learn.unfinished import Written, writing
from lifeclef.learn.workers import Workers, arithmetic

if TYPE_CHECKING:
    from lifeclef.geo.model import GeoModel

_RATES_A_PART = 1_000_000  # points x species
_MOST_POINTS_A_PART = 2048
_PARTS_A_BATCH = 24

_Rater = Callable[[Sequence[Sites]], list[Floats]]


class PointOptions(TypedDict, total=False):
    rasters: PathLike | None  # a folder to read the layers from, in place of the model's own
    crs: str | None  # of the points' x and y
    workers: Workers


@dataclass(frozen=True)
class Asking:
    """A model, and what is wanted of it: the `top` species or, with None, all suitabilities."""

    model: "GeoModel"
    top: int | None = None
    crs: str | None = None
    workers: Workers = None

    @classmethod
    def of(cls, model: "GeoModel", top: int | None, options: PointOptions) -> "Asking":
        if unknown := sorted(options.keys() - PointOptions.__optional_keys__):
            raise TypeError(f"There is no option '{unknown[0]}'.")
        if top is not None and top < 1:
            raise LifeclefError("top must be at least 1.")
        model = model.with_rasters(options.get("rasters"))
        return cls(model, top, options.get("crs"), options.get("workers"))

    def chunks(self, source: AnyPoints) -> Iterator[Chunk]:
        points, skipped = read_queries(self._as_table(source), self.model.describer, self.crs)
        with self._rater() as rater:
            for queries, sites in self._queries(points):
                for rows in self._answers(queries, sites, rater):
                    yield Chunk(rows, skipped)
                    skipped = []

    def write(self, source: AnyPoints, out: PathLike, overwrite: bool) -> Written:
        model, rasters = self.model, self.model.describer.rasters
        source = self._as_table(source)
        with writing(out, model.source, source, overwrite=overwrite) as run:
            points, run.skipped = read_queries(source, model.describer, self.crs)
            layers = [layer.band.path for layer in rasters.layers] if rasters else []
            run.journal.begin(model.identity, self.top, *map(file_state, layers))
            with self._rater() as rater:
                for queries, sites in self._queries(points):
                    answers = partial(self._answers, queries, sites, rater)
                    run.append_once(_key(queries, sites), answers)
        return Written(run.skipped, queries=len(points))

    def batches(self, points: Points) -> Iterator[tuple[slice, Sites]]:
        """Yield the points as sites, as many at a time as `rates` has the memory for."""
        batches = slices(len(points), self._part_size * _PARTS_A_BATCH)
        for rows in track(batches, len(batches), "Predicting"):
            yield rows, self.model.describer(points[rows])

    def rates(self, sites: Sites) -> Floats:
        """Give (sites, species) suitabilities."""
        with self._rater() as rater:
            distinct, repeats = self._distinct_rates(sites, rater)
        return distinct[repeats]

    def _as_table(self, source: AnyPoints) -> Source:
        return as_points(source, is_xy=bool(self.crs) or not self.model.describer.layout.on_globe)

    def _queries(self, points: Points) -> Iterator[tuple["pd.Series[str]", Sites]]:
        bare = []
        for rows, sites in self.batches(points):
            bare.append(sites.is_bare)
            yield points.rows["id"].iloc[rows], sites
        report_bare(points[np.concatenate(bare)], "point")

    def _answers(
        self, queries: "pd.Series[str]", sites: Sites, rater: _Rater
    ) -> Iterator[pd.DataFrame]:
        distinct, repeats = self._distinct_rates(sites, rater)
        for part in slices(len(sites), self._part_size):
            yield self._rows(queries.iloc[part], distinct[repeats[part]])

    def _rows(self, queries: "pd.Series[str]", rates: Floats) -> pd.DataFrame:
        species, class_ids = self.model.species, self.model.card.class_ids
        if self.top is None:
            table = pd.DataFrame(rates, columns=list(species))
            return pd.concat([queries.reset_index(drop=True), table], axis="columns")
        probabilities = rates / rates.sum(axis=1, keepdims=True)
        run = run_from_scores(queries.tolist(), species, probabilities, self.top)
        if class_ids:
            ids = pd.array([class_ids.get(name, "") for name in species], dtype="str")
            places = pd.Index(species, dtype="str").get_indexer(pd.Index(run["species"]))
            run["class_id"] = ids.take(places)
        return run

    def _distinct_rates(self, sites: Sites, rater: _Rater) -> tuple[Floats, Ints]:
        """Work out sites that are the same only once, and give each site's row."""
        keys = np.ascontiguousarray(sites.features).view(f"V{sites.features[0].nbytes}").ravel()
        _, firsts, repeats = np.unique(keys, return_index=True, return_inverse=True)
        sites = replace(sites, rasters=None)  # a cluster is sent those once
        parts = [sites[firsts[part]] for part in slices(len(firsts), self._part_size)]
        return np.vstack(rater(parts), dtype=np.float32), repeats

    def _rater(self) -> AbstractContextManager[_Rater]:
        model = self.model
        return arithmetic(partial(_rates, model.mixture, model.describer.rasters), self.workers)

    @property
    def _part_size(self) -> int:
        return int(np.clip(_RATES_A_PART // len(self.model.species), 16, _MOST_POINTS_A_PART))


def _rates(mixture: Mixture, rasters: Rasters | None, sites: Sites) -> Floats:
    return mixture.rates(replace(sites, rasters=rasters))


def _key(queries: "pd.Series[str]", sites: Sites) -> str:
    """Give a key that changes with any point's id, place, day or covariate."""
    return hashlib.sha256(repr(queries.tolist()).encode() + sites.features.tobytes()).hexdigest()

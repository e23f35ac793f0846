"""A trained model of where species are."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
from safetensors import SafetensorError

from lifeclef.common.arrays import Floats
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.names import near_spellings
from lifeclef.common.runs import DEFAULT_TOP, run_from_scores
from lifeclef.common.tables import PathLike, Source
from lifeclef.common.taxa import Taxa
from lifeclef.geo.coverage import read_queries, report_bare
from lifeclef.geo.features import Describer
from lifeclef.geo.methods import METHODS
from lifeclef.geo.methods.base import Method
from lifeclef.geo.methods.blend import Mixture
from lifeclef.geo.points import Points
from lifeclef.geo.prior import GeoPrior
from lifeclef.geo.raster_copies import refuse_overlap
from lifeclef.geo.sites import Sites
from lifeclef.learn import model_folder
from lifeclef.learn.model_folder import Card
from lifeclef.learn.prediction import Chunk
from lifeclef.learn.progress import track
from lifeclef.learn.validation import Validation
from lifeclef.learn.workers import map_threads

TASK = "geo"
_SUMMARY = "geo.json"
_RATES_A_PART = 1_000_000  # points x species
_MOST_POINTS_A_PART = 2048
_PARTS_A_BATCH = 24


@dataclass(frozen=True)
class Summary:
    """The contents of `geo.json`."""

    sites: int
    block_km: float
    weights: dict[str, float]  # of the members
    usual: tuple[float, ...]  # each species' probability over all the training sites


@dataclass(frozen=True, repr=False)
class GeoModel:
    """Made by `train` or `load`."""

    card: Card
    summary: Summary
    describer: Describer
    mixture: Mixture
    removed: pd.DataFrame = field(default_factory=pd.DataFrame)  # by the training that made it

    def __repr__(self) -> str:
        return f"<geo model: {self.card.method}, {len(self.species)} species>"

    @property
    def species(self) -> tuple[str, ...]:
        return self.card.species

    @property
    def validation(self) -> Validation:
        """The scores on held-out blocks."""
        return self.card.validation

    def with_rasters(self, rasters: PathLike | None) -> "GeoModel":
        """Read the layers from a folder, such as a future climate's."""
        return (
            self
            if rasters is None
            else replace(self, describer=self.describer.with_rasters(rasters))
        )

    def predict(
        self,
        points: Source,
        *,
        top: int = DEFAULT_TOP,
        rasters: PathLike | None = None,
        crs: str | None = None,
        workers: int | None = None,
    ) -> pd.DataFrame:
        """Rank the species at each point. Those with no position are in `attrs["skipped"]`.

        `probability` is the chance that a record made there is of the species.
        """
        chunks = list(
            self.predict_chunks(points, top=top, rasters=rasters, crs=crs, workers=workers)
        )
        run = pd.concat([chunk.run for chunk in chunks], ignore_index=True)
        run.attrs["skipped"] = {s.query: s.reason for chunk in chunks for s in chunk.skipped}
        return run

    def predict_chunks(
        self,
        points: Source,
        *,
        top: int = DEFAULT_TOP,
        rasters: PathLike | None = None,
        crs: str | None = None,
        workers: int | None = None,
    ) -> Iterator[Chunk]:
        """Yield what `predict` returns, a few hundred points at a time."""
        if top < 1:
            raise LifeclefError("top must be at least 1.")
        names = pd.array(self.species, dtype="str")
        ids = pd.array([self.card.class_ids.get(name, "") for name in self.species], dtype="str")

        def ranked(queries: "pd.Series[str]", rates: Floats) -> pd.DataFrame:
            probabilities = rates / rates.sum(axis=1, keepdims=True)
            run = run_from_scores(queries.tolist(), self.species, probabilities, top)
            if self.card.class_ids:
                run["class_id"] = ids.take(pd.Index(names).get_indexer(pd.Index(run["species"])))
            return run

        return self.with_rasters(rasters)._chunks(points, crs, ranked, workers)

    def suitability(
        self,
        points: Source,
        *,
        rasters: PathLike | None = None,
        crs: str | None = None,
        workers: int | None = None,
    ) -> pd.DataFrame:
        """Give each point's `id`, and each species' chance of being recorded by a visit there."""
        chunks = self.suitability_chunks(points, rasters=rasters, crs=crs, workers=workers)
        return pd.concat([chunk.run for chunk in chunks], ignore_index=True)

    def suitability_chunks(
        self,
        points: Source,
        *,
        rasters: PathLike | None = None,
        crs: str | None = None,
        workers: int | None = None,
    ) -> Iterator[Chunk]:
        def wide(queries: "pd.Series[str]", rates: Floats) -> pd.DataFrame:
            table = pd.DataFrame(rates, columns=list(self.species))
            return pd.concat([queries.reset_index(drop=True), table], axis="columns")

        return self.with_rasters(rasters)._chunks(points, crs, wide, workers)

    def _chunks(
        self,
        source: Source,
        crs: str | None,
        as_rows: Callable[["pd.Series[str]", Floats], pd.DataFrame],
        workers: int | None,
    ) -> Iterator[Chunk]:
        points, skipped = read_queries(source, self.describer, crs)
        ids, bare = points.rows["id"], []
        for rows, sites in self.describe_batches(points):
            rates, queries = self.rates(sites, workers), ids.iloc[rows]
            bare.append(sites.is_bare)
            for part in self._parts(len(sites)):
                yield Chunk(as_rows(queries.iloc[part], rates[part]), skipped)
                skipped = []
        report_bare(points[np.concatenate(bare)], "point")

    def describe_batches(self, points: Points) -> Iterator[tuple[slice, Sites]]:
        """Yield the points as sites, as many at a time as `rates` has the memory for."""
        starts = range(0, len(points), self._part_size * _PARTS_A_BATCH)
        for start in track(starts, len(starts), "Predicting"):
            rows = slice(start, start + starts.step)
            yield rows, self.describer(points[rows])

    def rates(self, sites: Sites, workers: int | None = None) -> Floats:
        """Give (sites, species) suitabilities. Sites that are the same are worked out once."""
        keys = np.ascontiguousarray(sites.features).view(f"V{sites.features[0].nbytes}").ravel()
        _, firsts, repeats = np.unique(keys, return_index=True, return_inverse=True)
        jobs = [partial(self.mixture.rates, sites[firsts[p]]) for p in self._parts(len(firsts))]
        return np.vstack(list(map_threads(jobs, workers)), dtype=np.float32)[repeats]

    @property
    def _part_size(self) -> int:
        return int(np.clip(_RATES_A_PART // len(self.species), 16, _MOST_POINTS_A_PART))

    def _parts(self, count: int) -> list[slice]:
        return [slice(at, at + self._part_size) for at in range(0, count, self._part_size)]

    def find_species(self, name: str) -> int:
        """Give a species' place among the model's, however it is spelt."""
        taxa = Taxa([*self.species, name], ids=list(self.card.class_ids.items()))
        *numbers, wanted = taxa.numbers([*self.species, name]).tolist()
        if wanted not in numbers:
            near = near_spellings(name, self.species)
            hint = f"Is it {list_some(near)}?" if near else f"It has {list_some(self.species)}."
            raise LifeclefError(f"The model has no species '{name}'. {hint}")
        return int(numbers.index(wanted))

    def prior(self) -> GeoPrior:
        """Give the place and the season as evidence, for any task's `predict` or `detect`."""
        return GeoPrior(self.species, self.describer, self.mixture, np.array(self.summary.usual))

    def save(self, out: PathLike, *, overwrite: bool = False) -> None:
        """Write the model folder, with its own copy of the rasters."""

        if self.describer.rasters:
            refuse_overlap(self.describer.rasters, Path(out))

        def write_parts(folder: Path) -> None:
            (folder / _SUMMARY).write_bytes(msgspec.json.encode(self.summary))
            self.describer.save(folder)
            self.mixture.save(folder)

        def write_lists(folder: Path) -> None:
            if len(self.removed):
                write_csv(self.removed, folder / model_folder.REJECTED)

        model_folder.write_model(Path(out), self.card, write_parts, write_lists, overwrite)


def load(folder: PathLike) -> GeoModel:
    """Open a model folder. That runs none of its contents as code."""
    folder = Path(folder)
    card = model_folder.open_card(folder, TASK)
    kinds = {name: one.predictor for name, one in METHODS.items() if isinstance(one, Method)}
    try:
        summary = msgspec.json.decode((folder / _SUMMARY).read_bytes(), type=Summary)
        members = {name: kinds[name].load(folder / name) for name in summary.weights}
        return GeoModel(card, summary, Describer.load(folder), Mixture(members, summary.weights))
    except (msgspec.DecodeError, SafetensorError, KeyError, OSError, TypeError) as error:
        raise model_folder.damaged(folder, error) from error

"""A trained model of where species are."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Unpack

import msgspec
import numpy as np
import pandas as pd

from lifeclef.common.csv_writing import write_csv
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.names import near_spellings
from lifeclef.common.runs import DEFAULT_TOP
from lifeclef.common.tables import PathLike
from lifeclef.common.taxa import Taxa
from lifeclef.geo.features import Describer
from lifeclef.geo.methods.blend import Mixture
from lifeclef.geo.point_arrays import AnyPoints
from lifeclef.geo.prediction import Asking, PointOptions
from lifeclef.geo.prior import GeoPrior
from lifeclef.geo.raster_copies import refuse_overlap
from lifeclef.learn import model_folder
from lifeclef.learn.model_folder import Card
from lifeclef.learn.prediction import Chunk
from lifeclef.learn.skipped import joined
from lifeclef.learn.trained import Trained
from lifeclef.learn.unfinished import Written

TASK = "geo"
SUMMARY = "geo.json"


@dataclass(frozen=True)
class Summary:
    """The contents of `geo.json`."""

    sites: int
    block_km: float
    weights: dict[str, float]  # of the members
    usual: tuple[float, ...]  # each species' probability over all the training sites


@dataclass(frozen=True, repr=False)
class GeoModel(Trained):
    """Made by `train` or `load`."""

    card: Card
    summary: Summary
    describer: Describer
    mixture: Mixture
    removed: pd.DataFrame = field(default_factory=pd.DataFrame)  # by the training that made it
    source: str = ""

    def with_rasters(self, rasters: PathLike | None) -> "GeoModel":
        """Read the layers from a folder, such as a future climate's."""
        if rasters is None:
            return self
        return replace(self, describer=self.describer.with_rasters(rasters))

    def predict(
        self, points: AnyPoints, *, top: int = DEFAULT_TOP, **options: Unpack[PointOptions]
    ) -> pd.DataFrame:
        """Rank the species at each point. Those with no position are in `attrs["skipped"]`.

        `probability` is the chance that a record made there is of the species.
        """
        return _whole(self.predict_chunks(points, top=top, **options))

    def predict_chunks(
        self, points: AnyPoints, *, top: int = DEFAULT_TOP, **options: Unpack[PointOptions]
    ) -> Iterator[Chunk]:
        """Yield what `predict` returns, a few hundred points at a time."""
        return Asking.of(self, top, options).chunks(points)

    def write_predictions(
        self,
        points: AnyPoints,
        out: PathLike,
        *,
        top: int = DEFAULT_TOP,
        overwrite: bool = False,
        **options: Unpack[PointOptions],
    ) -> Written:
        """Write what `predict` returns. An interrupted call goes on where it stopped."""
        return Asking.of(self, top, options).write(points, out, overwrite)

    def suitability(self, points: AnyPoints, **options: Unpack[PointOptions]) -> pd.DataFrame:
        """Give each point's `id`, and each species' chance of being recorded by a visit there."""
        return _whole(Asking.of(self, None, options).chunks(points))

    def write_suitability(
        self,
        points: AnyPoints,
        out: PathLike,
        *,
        overwrite: bool = False,
        **options: Unpack[PointOptions],
    ) -> Written:
        """Write what `suitability` returns. An interrupted call goes on where it stopped."""
        return Asking.of(self, None, options).write(points, out, overwrite)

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
            (folder / SUMMARY).write_bytes(msgspec.json.encode(self.summary))
            self.describer.save(folder)
            self.mixture.save(folder)

        def write_lists(folder: Path) -> None:
            if len(self.removed):
                write_csv(self.removed, folder / model_folder.REJECTED)

        model_folder.write_model(Path(out), self.card, write_parts, write_lists, overwrite)


def _whole(chunks: Iterator[Chunk]) -> pd.DataFrame:
    parts = list(chunks)
    return joined((part.run for part in parts), (part.skipped for part in parts))

"""The commands of `lifeclef geo` that make and ask a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from lifeclef.app import answer_options as answers
from lifeclef.app import options
from lifeclef.app.endings import finish
from lifeclef.app.occurrence_commands import Occurrences
from lifeclef.app.options import argument, option

if TYPE_CHECKING:
    from lifeclef.geo.layers import Kind

_Points = Annotated[Path, argument("POINTS", "A table of ids and positions.")]
_Rasters = Annotated[
    Path | None,
    option("DIR", "A folder of layers, such as GeoTIFFs. A trained model has its own copy."),
]


def _listed(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip() not in ("", "none")]


@dataclass(frozen=True)
class _Kinds:
    categorical: Annotated[str | None, option("A,B", "Layers or columns that hold classes.")] = None
    ordinal: Annotated[str | None, option("A,B", "Those that hold ordered classes.")] = None
    quantitative: Annotated[str | None, option("A,B", "Those that hold measurements.")] = None

    def by_name(self) -> "dict[str, Kind]":
        stated = cast("dict[Kind, str | None]", vars(self))
        return {name: kind for kind, names in stated.items() for name in _listed(names)}


def train(
    occurrences: Occurrences,
    out: options.OutModel,
    *,
    method: options.Method = None,
    rasters: _Rasters = None,
    covariates: Annotated[
        str | None,
        option("A,B", "The columns to learn from, or none. Inferred if there are no rasters."),
    ] = None,
    kinds: _Kinds,
    crs: options.Crs = None,
    other_taxa: Annotated[
        list[Path] | None, option("OCCURRENCES", "Taxa that networks also learn. Repeatable.")
    ] = None,
    balance: Annotated[
        float, option("POWER", "Weigh rare species up, in mlp and cnn.", min=0, max=1)
    ] = 0.0,
    block_km: options.BlockKm = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Learn where species are, and say how well."""
    from lifeclef import geo
    from lifeclef.app.geo_summary import training_text
    from lifeclef.app.report.training import write_training_report
    from lifeclef.geo.methods import find_method

    options.as_usage_error(find_method, method, "--method")
    model = geo.train(
        occurrences,
        out,
        method=method,
        rasters=rasters,
        covariates=None if covariates is None else _listed(covariates),
        kinds=kinds.by_name(),
        crs=crs,
        other_taxa=other_taxa,
        balance=balance,
        block_km=block_km,
        seed=seed,
        workers=workers,
        device=device,
        overwrite=overwrite,
    )
    print(training_text(model, out))
    write_training_report(model, out)
    finish(out)


def predict(
    model: options.Model,
    points: _Points,
    out: options.OutFile,
    *,
    top: options.Top = options.TOP,
    rasters: _Rasters = None,
    crs: options.Crs = None,
    machines: options.Machines,
    overwrite: options.Overwrite = False,
) -> None:
    """Rank the species at each point.

    After an interruption, the same command goes on where it stopped.
    """
    from lifeclef import geo
    from lifeclef.app.answer_summary import predictions_text
    from lifeclef.learn.skipped import skipped_list

    loaded, workers = geo.load(model, device=machines.device), machines.as_workers()
    done = loaded.write_predictions(
        points, out, top=top, rasters=rasters, crs=crs, workers=workers, overwrite=overwrite
    )
    print(predictions_text(done, "point"))
    finish(out, done.skipped, skipped_list(out), "point")


def suitability(
    model: options.Model,
    points: _Points,
    out: options.OutFile,
    *,
    rasters: _Rasters = None,
    crs: options.Crs = None,
    machines: options.Machines,
    overwrite: options.Overwrite = False,
) -> None:
    """Give each species' chance of being recorded at each point.

    The table has a column for each species. After an interruption, the same command goes on where
    it stopped.
    """
    from lifeclef import geo
    from lifeclef.app.answer_summary import predictions_text
    from lifeclef.learn.skipped import skipped_list

    loaded, workers = geo.load(model, device=machines.device), machines.as_workers()
    done = loaded.write_suitability(
        points, out, rasters=rasters, crs=crs, workers=workers, overwrite=overwrite
    )
    print(predictions_text(done, "point"))
    finish(out, done.skipped, skipped_list(out), "point")


def draw_map(
    model: options.Model,
    species: Annotated[str, argument("SPECIES", "One of the model's.")],
    out: Annotated[Path, option("FILE.tif", "The GeoTIFF to write. A PNG goes beside it.")],
    cell_km: Annotated[
        float | None, option("KM", "The side of a cell; by default, a 300th of the region.")
    ] = None,
    date: answers.Date = None,
    rasters: _Rasters = None,
    workers: options.Workers = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Map a species' suitability."""
    from lifeclef import geo

    paths = geo.write_map(
        geo.load(model, device=device),
        species,
        out,
        cell_km=cell_km,
        date=answers.day(date),
        rasters=rasters,
        workers=workers,
        overwrite=overwrite,
    )
    finish(" and ".join(map(str, paths)))

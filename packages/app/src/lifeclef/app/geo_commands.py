"""`lifeclef geo`: the species of a place."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lifeclef.app import options
from lifeclef.common.errors import counted

if TYPE_CHECKING:
    from lifeclef.geo.layers import Kind
    from lifeclef.learn.unfinished import Written

log = logging.getLogger(__name__)

_METHODS = (
    "blend (the default: the best mix of stack, mlp, maxent, trees and knn), stack (a network on "
    "top of gp), gp (a Gaussian process), mlp, cnn (on patches of the rasters), maxent, trees "
    "(boosted), knn and frequency."
)
_TRAIN_EXAMPLE = "Example: lifeclef geo train occurrences.csv --rasters rasters/ --out model"

commands = typer.Typer(
    help="Rank the species of a place, from occurrences and rasters.",
    epilog=_TRAIN_EXAMPLE,
    no_args_is_help=True,
)


def _names(description: str) -> object:
    return typer.Option(metavar="A,B", help=description)


Occurrences = Annotated[
    list[Path],
    typer.Argument(metavar="OCCURRENCES...", help="Tables, or GBIF, iNaturalist or eBird files."),
]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A folder that train wrote.")]
Points = Annotated[Path, typer.Argument(metavar="POINTS", help="A table of ids and positions.")]
OutFile = Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")]
OtherRasters = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The layers to read, in place of the model's own."),
]
Crs = Annotated[
    str | None, typer.Option(metavar="CODE", help="The system of x and y, such as EPSG:2154.")
]
BlockKm = Annotated[
    float | None,
    typer.Option(metavar="KM", help="The side of a held-out block; 10, or less in a small region."),
]


def _listed(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip() not in ("", "none")]


@commands.command(epilog=f"Methods: {_METHODS}\n\n{_TRAIN_EXAMPLE}")
def train(
    occurrences: Occurrences,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model folder to write.")],
    rasters: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder of layers.")] = None,
    method: Annotated[str | None, typer.Option(metavar="NAME", help="See below.")] = None,
    covariates: Annotated[
        str | None, _names("The columns to learn from, or none. Inferred if there are no rasters.")
    ] = None,
    categorical: Annotated[str | None, _names("Layers or columns that hold classes.")] = None,
    ordinal: Annotated[str | None, _names("Those that hold ordered classes.")] = None,
    quantitative: Annotated[str | None, _names("Those that hold measurements.")] = None,
    crs: Crs = None,
    other_taxa: Annotated[
        list[Path] | None,
        typer.Option(metavar="OCCURRENCES", help="Taxa that networks also learn. Repeatable."),
    ] = None,
    balance: Annotated[
        float,
        typer.Option(min=0, max=1, metavar="POWER", help="Weigh rare species up, in mlp and cnn."),
    ] = 0.0,
    block_km: BlockKm = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Learn where species are, and say how well."""
    from lifeclef import geo
    from lifeclef.app.geo_summary import training_text
    from lifeclef.app.report.training import write_training_report
    from lifeclef.geo.methods import find_method

    options.as_usage_error(find_method, method)
    stated: dict[Kind, str | None] = {
        "categorical": categorical,
        "ordinal": ordinal,
        "quantitative": quantitative,
    }
    model = geo.train(
        occurrences,
        out,
        rasters=rasters,
        method=method,
        covariates=None if covariates is None else _listed(covariates),
        kinds={name: kind for kind, names in stated.items() for name in _listed(names)},
        crs=crs,
        other_taxa=other_taxa or None,
        balance=balance,
        block_km=block_km,
        seed=seed,
        workers=workers,
        overwrite=overwrite,
    )
    print(training_text(model, out))
    write_training_report(model, out)
    log.info("Wrote %s.", out)


@commands.command(epilog="Example: lifeclef geo predict model points.csv --out predictions.csv")
def predict(
    model: Model,
    points: Points,
    out: OutFile,
    top: options.Top = 100,
    rasters: OtherRasters = None,
    crs: Crs = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Rank the species at each point."""
    from lifeclef import geo

    done = geo.load(model).write_predictions(
        points,
        out,
        top=top,
        rasters=rasters,
        crs=crs,
        workers=options.workers(workers, cluster),
        overwrite=overwrite,
    )
    _finish(done, out)


@commands.command(epilog="Example: lifeclef geo suitability model sites.csv --out suitability.csv")
def suitability(
    model: Model,
    points: Points,
    out: OutFile,
    rasters: OtherRasters = None,
    crs: Crs = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Give each species' chance of being recorded at each point, a column a species."""
    from lifeclef import geo

    done = geo.load(model).write_suitability(
        points,
        out,
        rasters=rasters,
        crs=crs,
        workers=options.workers(workers, cluster),
        overwrite=overwrite,
    )
    _finish(done, out)


def _finish(done: "Written", out: Path) -> None:
    from lifeclef.learn.skipped import skipped_list

    log.info("Wrote %s.", out)
    if done.skipped:
        log.warning("Skipped %s: see %s.", counted(len(done.skipped), "point"), skipped_list(out))
        raise typer.Exit(options.SOME_FILES_SKIPPED)


@commands.command(epilog="Example: lifeclef geo auc suitability.csv surveys.csv")
def auc(
    suitability: Annotated[
        Path, typer.Argument(metavar="SUITABILITY", help="What geo suitability wrote.")
    ],
    surveys: Annotated[
        Path, typer.Argument(metavar="SURVEYS", help="Ids, and a column of 0 and 1 a species.")
    ],
    as_json: options.AsJson = False,
) -> None:
    """Score suitability against presence-absence surveys."""
    from lifeclef import geo
    from lifeclef.app.geo_summary import aucs_text

    print(aucs_text(geo.survey_aucs(suitability, surveys), as_json))


@commands.command("map", epilog='Example: lifeclef geo map model "Quercus ilex" --out ilex.tif')
def draw_map(
    model: Model,
    species: Annotated[str, typer.Argument(metavar="SPECIES", help="One of the model's.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The GeoTIFF. A PNG goes beside it.")],
    cell_km: Annotated[
        float | None, typer.Option(metavar="KM", help="By default, a 300th of the region.")
    ] = None,
    date: Annotated[str | None, typer.Option(metavar="DAY", help="By default, no season.")] = None,
    rasters: OtherRasters = None,
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Map a species' suitability."""
    from lifeclef import geo

    loaded = geo.load(model).with_rasters(rasters)
    paths = geo.write_map(
        loaded, species, out, cell_km=cell_km, date=date, workers=workers, overwrite=overwrite
    )
    log.info("Wrote %s and %s.", *paths)


@commands.command(
    epilog="Example: lifeclef geo prepare PL_trusted.csv --min-confidence 0.98 --out clean.csv"
)
def prepare(
    occurrences: Occurrences,
    out: OutFile,
    min_confidence: Annotated[
        float | None, typer.Option(metavar="P", help="Of an automatic identification.")
    ] = None,
    max_uncertainty: Annotated[
        float | None, typer.Option(min=0, metavar="METRES", help="Of the position.")
    ] = None,
    reference: Annotated[
        Path | None, typer.Option(metavar="LIST", help="The species to keep, and their spelling.")
    ] = None,
    names: options.Names = None,
    within: Annotated[
        Path | None, typer.Option(metavar="POLYGON", help="A GeoJSON or WKT file.")
    ] = None,
    buffer: Annotated[
        float, typer.Option(min=0, metavar="METRES", help="Kept around the polygon.")
    ] = 30.0,
    crs: Crs = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Filter occurrences as GeoLifeCLEF 2019 did, and list what each step removes."""
    from lifeclef import geo
    from lifeclef.app.geo_summary import preparation_text
    from lifeclef.common.outputs import refuse_input

    refuse_input(out, *occurrences)
    prepared = geo.prepare(
        occurrences,
        min_confidence=min_confidence,
        max_uncertainty=max_uncertainty,
        reference=reference,
        names=names,
        within=within,
        buffer=buffer,
        crs=crs,
    )
    prepared.write(out, overwrite=overwrite)
    print(preparation_text(prepared))
    log.info("Wrote %s.", out)

"""From occurrences to a model with an honest score."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np

from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.runs import class_ids
from lifeclef.common.tables import Data, PathLike
from lifeclef.common.taxa import Taxa
from lifeclef.geo.covariates import likely_covariates
from lifeclef.geo.coverage import report_bare
from lifeclef.geo.features import Describer
from lifeclef.geo.layers import Kind
from lifeclef.geo.methods import METHODS, find_method
from lifeclef.geo.methods.base import Method
from lifeclef.geo.methods.blend import Blend, Mixture
from lifeclef.geo.methods.cnn import Cnn
from lifeclef.geo.methods.mlp import Mlp
from lifeclef.geo.model import TASK, GeoModel, Summary
from lifeclef.geo.occurrences import prepare
from lifeclef.geo.point_arrays import Seen, as_occurrences
from lifeclef.geo.points import Points
from lifeclef.geo.raster_copies import refuse_overlap
from lifeclef.geo.rasters import Rasters
from lifeclef.geo.survey import Survey, gather_visits
from lifeclef.geo.validation import cross_validate, summarise
from lifeclef.geo.variables import (
    Variable,
    column_variables,
    find_column,
    layer_variables,
    open_layers,
)
from lifeclef.learn.model_folder import FORMAT_VERSION, Card
from lifeclef.learn.progress import track
from lifeclef.learn.starting import training_run
from lifeclef.learn.validation import Validation
from lifeclef.learn.workers import map_threads

log = logging.getLogger(__name__)

_LEAST_OTHER_RECORDS = 10  # of a taxon, for a network to learn anything from it
_MOST_OTHER_TAXA = 1000
_SITES_FOR_USUAL = 2000


def train(
    occurrences: Seen,
    out: PathLike | None = None,
    *,
    rasters: PathLike | None = None,
    method: str | Method | Blend | None = None,
    covariates: Sequence[str] | None = None,
    kinds: Mapping[str, Kind] | None = None,
    crs: str | None = None,
    other_taxa: Seen | None = None,
    balance: float = 0.0,
    block_km: float | None = None,
    seed: int = 0,
    workers: int | None = None,
    overwrite: bool = False,
    device: str = "auto",
) -> GeoModel:
    """Cross-validate a method by spatial block, then fit it on all the occurrences.

    `covariates` names the columns to learn from. By default there are none beside `rasters`, and
    else they are the columns of numbers that describe the place. `kinds` says of a layer or a
    column that it is quantitative, ordinal or categorical. Networks also learn to predict
    `other_taxa`, and with a `balance` of up to 1 they weigh rare species up. They are trained on
    `device`: auto, cpu, cuda or cuda:N.
    """
    occurrences = as_occurrences(occurrences, is_xy=bool(crs))
    with training_run(out, overwrite, seed, device):
        method = _configured(method, balance)
        members = method.members if isinstance(method, Blend) else (method,)
        if other_taxa is not None and not any(member.learns_other_taxa for member in members):
            raise LifeclefError(f"Only networks learn from other taxa, and {method.name} has none.")
        kinds = kinds or {}
        layers = None if rasters is None else Rasters(rasters, kinds)
        if layers and out is not None:
            refuse_overlap(layers, Path(out))
        prepared = prepare(
            occurrences, crs=crs, rasters=layers, covariates=[*(covariates or ()), *kinds]
        )
        species = tuple(sorted(prepared.species.unique()))
        visits, presence = gather_visits(prepared.points, species)
        blocks, block_km = visits.positions.blocks(block_km)
        if len(species) < 2 or blocks.max() < 1:
            raise LifeclefError(
                f"{visits.table.source} has {len(species)} species in {blocks.max() + 1} blocks of "
                f"{block_km:g} km. It takes two of each: the other species show where people "
                "looked."
            )
        variables = _variables(prepared.points, visits, layers, covariates, kinds)
        describer = Describer.fit(variables, visits, open_layers(variables, rasters or ""))
        survey = Survey(describer(visits), presence, blocks)
        report_bare(visits[survey.sites.is_bare], "site")
        if other_taxa is not None:
            others = as_occurrences(other_taxa, is_xy=bool(crs))
            survey = replace(survey, others=_others(others, species, describer))
        mixture, validation = _fit(members, survey, species, seed, workers)
        usual = _usual_probabilities(mixture, survey, seed)
    card = Card(
        format_version=FORMAT_VERSION,
        task=TASK,
        method=method.name,
        settings={member.name: msgspec.to_builtins(member) for member in members},
        backbones=(),
        seed=seed,
        species=species,
        class_ids=class_ids(prepared.points.rows),
        view_weights={},
        validation=validation,
        parts={},
    )
    summary = Summary(len(survey), block_km, dict(mixture.weights), usual)
    model = GeoModel(card, summary, describer, mixture, prepared.removed)
    if out is not None:
        model.save(out, overwrite=overwrite)
    return model


def _fit(
    members: Sequence[Method],
    survey: Survey,
    species: Sequence[str],
    seed: int,
    workers: int | None,
) -> tuple[Mixture, Validation]:
    """Weigh the members on held-out blocks, and fit those that count on all the sites."""
    held_out = cross_validate(members, survey, seed, workers)
    weights = {one: float(w) for one, w in zip(members, held_out.weights(), strict=True) if w}
    jobs = [partial(member.fit, survey, seed) for member in weights]
    fitted = list(track(map_threads(jobs, workers), len(jobs), "Fitting"))
    shares = {member.name: weight for member, weight in weights.items()}
    mixture = Mixture(dict(zip(shares, fitted, strict=True)), shares)
    return mixture, summarise(held_out, survey, species, seed)


def _usual_probabilities(mixture: Mixture, survey: Survey, seed: int) -> tuple[float, ...]:
    """Give p(species), as the model has it. A sample may miss the few sites of a rare species."""
    rates = mixture.rates(survey.at_most(_SITES_FOR_USUAL, seed).sites).mean(axis=0)
    usual = np.maximum(rates, survey.frequencies)
    return tuple((usual / usual.sum()).tolist())


def _configured(method: str | Method | Blend | None, balance: float) -> Method | Blend:
    if method is None or isinstance(method, str):
        method = find_method(method or next(iter(METHODS)))
    if not balance:
        return method
    if not isinstance(method, Mlp | Cnn) or not 0 < balance <= 1:
        raise LifeclefError("The balance lies between 0 and 1, and is for the methods mlp and cnn.")
    return replace(method, training=replace(method.training, balance=balance))


def _variables(
    records: Points,
    visits: Points,
    rasters: Rasters | None,
    covariates: Sequence[str] | None,
    kinds: Mapping[str, Kind],
) -> list[Variable]:
    layers = rasters.names if rasters else ()
    for name, kind in kinds.items():
        if kind not in get_args(Kind) or not (name in layers or find_column(records, name)):
            raise LifeclefError(
                f"'{name}' cannot be {kind}: name a layer or a column, and one of "
                f"{list_some(get_args(Kind))}."
            )
    if covariates is None:
        covariates = [] if rasters else likely_covariates(records)
    of_columns = {find_column(records, n) or n: k for n, k in kinds.items() if n not in layers}
    columns = dict.fromkeys(find_column(records, n) or n for n in (*covariates, *of_columns))
    if columns.keys() & {"species", "class_id"}:
        raise LifeclefError("The species is what is learned, and cannot be a covariate.")
    variables = list(column_variables(visits, list(columns), of_columns))
    if rasters is None:
        return variables
    positions = visits.positions
    on_rasters = list(layer_variables(rasters, visits))
    swapped = rasters.covers(positions.swapped()).mean() > 2 * rasters.covers(positions).mean()
    if swapped or not on_rasters:
        raise LifeclefError(
            f"The points of {visits.table.source} do not lie on the rasters of {rasters.folder}."
            + " Are latitude and longitude swapped?" * bool(swapped)
        )
    if empty := sorted(set(layers) - {variable.name for variable in on_rasters}):
        log.warning("Left out the layers that have no value at any point: %s.", list_some(empty))
    return [*on_rasters, *variables]


def _others(data: Data, species: Sequence[str], describer: Describer) -> Survey:
    """Read other taxa. The model's own species are left out: they would leak into every fold."""
    prepared = prepare(data, crs=describer.layout.crs, rasters=describer.rasters)
    if prepared.points.positions.on_globe != describer.layout.on_globe:
        raise LifeclefError("The other taxa need the same kind of coordinates as the occurrences.")
    counts = prepared.species.value_counts()
    taxa = Taxa([*species, *counts.index])
    is_other = ~np.isin(taxa.numbers(counts.index), taxa.numbers(species))
    names = sorted(counts.index[is_other & (counts >= _LEAST_OTHER_RECORDS)][:_MOST_OTHER_TAXA])
    if not names:
        raise LifeclefError(
            f"{prepared.points.table.source} has no other taxon with "
            f"{_LEAST_OTHER_RECORDS} records."
        )
    visits, presence = gather_visits(
        prepared.points[prepared.species.isin(names).to_numpy()], names
    )
    log.info("Also learning %d other taxa, at %s sites.", len(names), f"{len(visits):,}")
    return Survey(describer(visits), presence, np.zeros(len(visits), dtype=np.int64))

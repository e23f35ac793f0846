"""What the geo commands print."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from lifeclef.app.columns import columns
from lifeclef.app.display import as_json
from lifeclef.app.training_summary import FIGURES, held_out_line, weakest_lines
from lifeclef.common.errors import counted, list_some
from lifeclef.geo import GeoModel
from lifeclef.geo.occurrences import Occurrences
from lifeclef.learn.model_folder import REJECTED

_LEAST_RECORDS = 10  # any rarer species is weak for that reason alone


def training_text(model: GeoModel, folder: Path) -> str:
    validation, summary = model.validation, model.summary
    lines = [
        f"Trained on {len(model.species):,} species: {counted(validation.records, 'record')} at "
        f"{counted(summary.sites, 'site')}.",
        *_variable_lines(model),
    ]
    if len(model.removed):
        lines.append(f"Removed {counted(len(model.removed), 'row')}: see {folder / REJECTED}.")
    if model.card.method not in summary.weights:
        shares = (f"{name} {weight:.0%}" for name, weight in summary.weights.items())
        lines.append(f"The blend: {', '.join(shares)}.")
    return "\n".join([*lines, *_score_lines(model)])


def _variable_lines(model: GeoModel) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    for variable in model.describer.layout.variables:
        label = f"{variable.kind.title()} {'columns' if variable.is_column else 'layers'}"
        groups.setdefault(label, []).append(variable.name)
    yield from (f"{label}: {list_some(names, 30)}." for label, names in groups.items())


def _score_lines(model: GeoModel) -> Iterator[str]:
    validation = model.validation
    blocks = f"{counted(validation.observations, 'block')} of {model.summary.block_km:g} km"
    yield held_out_line(validation, blocks, f"the {blocks}")
    telling = (name for name in validation.figures if len(model.species) > 30 or "30" not in name)
    yield columns([(FIGURES[name], validation.figures[name]) for name in telling], "  ")
    common = [score for score in validation.weakest if score.records >= _LEAST_RECORDS]
    scores = [
        (s.species, s.mrr or 0.0, counted(s.records, "record"))
        for s in common or validation.weakest
    ]
    yield from weakest_lines(scores, f" with {_LEAST_RECORDS} records or more" * bool(common))


def preparation_text(prepared: Occurrences) -> str:
    kept, reasons = len(prepared.points), prepared.removed["reason"].value_counts(sort=False)
    rows = [
        (f"{kept + len(prepared.removed):,}", "rows read"),
        *((f"{count:,}", f"removed: {reason}") for reason, count in reasons.items()),
        (f"{kept:,}", f"kept, of {prepared.species.nunique():,} species"),
    ]
    return columns((count.rjust(len(rows[0][0])), what) for count, what in rows)


def aucs_text(aucs: pd.DataFrame, in_json: bool) -> str:
    """A species that the surveys found everywhere or nowhere has no AUC."""
    scored = aucs.dropna()
    if in_json:
        mean = scored["auc"].mean() if len(scored) else None
        return as_json({"auc": mean, "species": scored.to_dict("records")})
    shown = aucs.assign(auc=aucs["auc"].map("{:.3f}".format, na_action="ignore").fillna("none"))
    table = columns([list(shown), *shown.to_numpy().tolist()])
    return f"{table}\nMean AUC of {len(scored):,} species: {scored['auc'].mean():.3f}"

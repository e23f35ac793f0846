"""What a model folder is, for any task."""

from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from lifeclef.app.columns import columns
from lifeclef.app.tasks import TASKS
from lifeclef.app.training_summary import FIGURES
from lifeclef.common.errors import counted, list_some
from lifeclef.common.figures import Estimate
from lifeclef.common.tables import PathLike
from lifeclef.learn.model_folder import NewerModelError, part_path, printable, read_card

_NAMES_SHOWN = 12


def model_info(folder: PathLike) -> dict[str, Any]:
    """Open a model with all the checks of `load`, and describe it in values that JSON can hold."""
    folder = Path(folder)
    card = read_card(folder)
    if card.task not in TASKS:
        raise NewerModelError(folder, f"the task '{card.task}'")
    model = import_module(f"lifeclef.{card.task}").load(folder, device="cpu")
    info: dict[str, Any] = asdict(card) | {
        "parts": {name: part_path(folder, name).stat().st_size for name in card.parts}
    }
    if card.task == "fish":
        info["detector"] = model.detector and model.detector.card
    if card.task == "geo":
        summary = model.summary
        info |= {"sites": summary.sites, "block_km": summary.block_km, "members": summary.weights}
        info["variables"] = model.describer.layout.variables
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(info))
    return plain


def info_text(info: dict[str, Any]) -> str:
    """Give the main facts of `model_info`, a line each."""
    validation, is_geo = info["validation"], info["task"] == "geo"
    groups = (
        f"at {counted(info['sites'], 'site')}"
        if is_geo
        else f"of {counted(validation['observations'], 'observation')}"
    )
    megabytes = sum(info["parts"].values()) / 1e6
    rows = [
        ("task", info["task"]),
        ("method", info["method"]),
        *_backbone_rows(info),
        ("species", f"{len(info['species']):,}: {list_some(info['species'], _NAMES_SHOWN)}"),
        ("trained on", f"{counted(validation['records'], 'record')} {groups}"),
        *(_geo_rows(info) if is_geo else ()),
        *_score_rows(validation, f"blocks of {info['block_km']:g} km" if is_geo else "observation"),
        *(_detector_rows(info["detector"]) if "detector" in info else ()),
        ("seed", info["seed"]),
        ("format", info["format_version"]),
        ("files", f"{len(info['parts'])}, of {megabytes:,.1f} MB in all; none has changed"),
    ]
    return columns([printable(str(cell)) for cell in row] for row in rows)


def _backbone_rows(info: dict[str, Any]) -> list[tuple[str, str]]:
    return [("backbone", "{name} (licence: {licence})".format_map(b)) for b in info["backbones"]]


def _geo_rows(info: dict[str, Any]) -> list[tuple[str, str]]:
    shares = (f"{name} {weight:.0%}" for name, weight in info["members"].items())
    rows = [("members", ", ".join(shares))] if len(info["members"]) > 1 else []
    for label, is_column in ("layers", False), ("columns", True):
        if names := [one["name"] for one in info["variables"] if one["is_column"] == is_column]:
            rows.append((label, list_some(names, _NAMES_SHOWN)))
    return rows


def _score_rows(validation: dict[str, Any], by: str) -> list[tuple[str, str]]:
    if not validation["figures"]:
        return [("scored", "no: nothing could be held out")]
    how = f"in {validation['folds']} folds" if validation["folds"] > 1 else "on one hold-out"
    figures = validation["figures"].items()
    rows = [(f"  {FIGURES.get(name, name)}", _estimate(*one.values())) for name, one in figures]
    if (auroc := validation["unknown_auroc"]) is not None:
        rows.append(("  AUROC of unknowns", f"{auroc:.3f}"))
    return [("scored", f"{how}, by {by}, with 95% intervals"), *rows]


def _detector_rows(detector: dict[str, Any] | None) -> list[tuple[str, str]]:
    if detector is None:
        return [("detector", "none: fish are found by their motion")]
    boxes = counted(detector["boxes"], "box", "boxes")
    learned = f"from {boxes} in {counted(detector['recordings'], 'recording')}"
    held = f"; {detector['held_out']} held out, at IoU 0.5" if detector["figures"] else ""
    figures = [(f"  {name}", _estimate(*one)) for name, one in detector["figures"].items()]
    return [("detector", learned + held), *figures]


def _estimate(*numbers: float | None) -> str:
    value, low, high, *_ = (float("nan") if n is None else n for n in (*numbers, *[None] * 3))
    return str(Estimate(value, low, high))

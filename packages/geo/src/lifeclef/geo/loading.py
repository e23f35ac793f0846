"""Opening a geo model's folder."""

from pathlib import Path

import msgspec
import numpy as np

from lifeclef.common.tables import PathLike
from lifeclef.geo.features import Describer
from lifeclef.geo.methods import METHODS
from lifeclef.geo.methods.base import Method
from lifeclef.geo.methods.blend import Mixture
from lifeclef.geo.model import SUMMARY, TASK, GeoModel, Summary
from lifeclef.geo.points import Points
from lifeclef.geo.raster_checks import check_copies, check_system
from lifeclef.learn.model_folder import Card, NewerModelError
from lifeclef.learn.opening import open_model
from lifeclef.learn.weights import listed


def load(folder: PathLike, *, device: str = "auto") -> GeoModel:
    """Open a model folder, with its networks on `device`. That runs none of it as code."""
    return open_model(Path(folder), TASK, device, _read, _try_out)


def _read(folder: Path, card: Card) -> GeoModel:
    summary = msgspec.json.decode(listed(folder / SUMMARY).read_bytes(), type=Summary)
    members = {}
    for name in summary.weights:
        if not isinstance(method := METHODS.get(name), Method):
            raise NewerModelError(folder, f"the method '{name}'")
        members[name] = method.predictor.load(folder / name)
    check_copies(folder, card.parts)
    describer = Describer.load(folder)
    check_system(describer.layout.crs or "")
    return GeoModel(card, summary, describer, Mixture(members, summary.weights), source=str(folder))


def _try_out(model: GeoModel) -> None:
    """Answer one training site, which fails unless the parts fit each other."""
    describer, species = model.describer, len(model.species)
    site = describer.known_positions[:1]
    describer.kilometres_away(site, 1)
    rates = model.mixture.rates(describer(Points.at(site, np.zeros(1, "datetime64[D]"))))
    if rates.shape != (1, species) or len(model.summary.usual) != species:
        raise ValueError(f"it names {species} species, and scores {rates.shape[-1]}")
    if not 0 < rates.sum() < float("inf"):
        raise ValueError("its probabilities are not numbers")

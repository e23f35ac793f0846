"""The species of a place, from occurrences and rasters: `train`, `load`, and `model.predict`."""

from lifeclef.geo.aucs import survey_aucs
from lifeclef.geo.coordinates import Positions
from lifeclef.geo.leaks import audit
from lifeclef.geo.loading import load
from lifeclef.geo.maps import write_map
from lifeclef.geo.methods import METHODS
from lifeclef.geo.model import GeoModel
from lifeclef.geo.occurrences import prepare
from lifeclef.geo.rasters import Rasters
from lifeclef.geo.splits import split
from lifeclef.geo.training import train

__all__ = [
    "METHODS",
    "GeoModel",
    "Positions",
    "Rasters",
    "audit",
    "load",
    "prepare",
    "split",
    "survey_aucs",
    "train",
    "write_map",
]

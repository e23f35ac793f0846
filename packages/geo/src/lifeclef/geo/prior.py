"""A geo model as evidence for the other tasks."""

from collections.abc import Sequence

import numpy as np

from lifeclef.common.arrays import Floats
from lifeclef.common.errors import LifeclefError
from lifeclef.geo.coordinates import Positions
from lifeclef.geo.coverage import reach_km
from lifeclef.geo.features import Describer
from lifeclef.geo.methods.blend import Mixture
from lifeclef.geo.points import Points
from lifeclef.learn.prior import Places, Prior


class GeoPrior(Prior):
    """Its ratios fade to 1 between one and two reaches from the nearest training site."""

    def __init__(
        self, species: Sequence[str], describer: Describer, mixture: Mixture, usual: Floats
    ) -> None:
        if not describer.layout.on_globe:
            raise LifeclefError(
                "The geo model was trained on x and y in an unknown coordinate system, so it "
                "cannot place a latitude and a longitude. Train it again with --crs."
            )
        self._species, self._describer, self._mixture = species, describer, mixture
        self._usual = usual

    @property
    def species(self) -> Sequence[str]:
        return self._species

    def ratios(self, places: Places) -> Floats:
        positions, reach = Positions(places.longitudes, places.latitudes), reach_km(self._describer)
        trust = (2 - self._describer.kilometres_away(positions, 2 * reach) / reach).clip(0, 1)
        ratios = np.full((len(places), len(self._species)), np.nan)
        if (known := trust > 0).any():
            rates = self._mixture.rates(self._describer(Points.at(positions, places.days)[known]))
            probabilities = rates / rates.sum(axis=1, keepdims=True)
            ratios[known] = (probabilities / self._usual) ** trust[known, None]
        return ratios

"""`ensemble`: a closer look by the backbone, and the classical methods wherever they help it."""

from dataclasses import dataclass

from lifeclef.learn.ensemble import Ensemble
from lifeclef.plant.cnn import FineTuned
from lifeclef.plant.fisher import Fisher
from lifeclef.plant.framing import Framing
from lifeclef.plant.frozen import FrozenBackbone
from lifeclef.plant.shape import Shape

# More views than these three gained nothing in cross-validation on the leaf training set.
_VIEWS = (Framing(336), Framing(224, squash=0, turn="mirror"), Framing(224, turn="diagonal"))


@dataclass(frozen=True)
class PlantEnsemble(Ensemble):
    frozen: FrozenBackbone = FrozenBackbone(views=_VIEWS, drop_patches=False)
    shape: Shape = Shape()
    fisher: Fisher = Fisher()
    cnn: FineTuned | None = None  # it makes training five times as long

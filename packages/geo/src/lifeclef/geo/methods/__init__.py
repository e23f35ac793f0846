"""The ways to learn where species are. A new one is a file here and a line in `METHODS`."""

from lifeclef.common.errors import LifeclefError
from lifeclef.geo.methods.base import Method
from lifeclef.geo.methods.blend import Blend
from lifeclef.geo.methods.cnn import Cnn
from lifeclef.geo.methods.frequency import Frequency
from lifeclef.geo.methods.gaussian_process import GaussianProcess
from lifeclef.geo.methods.maxent import Maxent
from lifeclef.geo.methods.mlp import Mlp
from lifeclef.geo.methods.neighbours import Neighbours
from lifeclef.geo.methods.stack import Stack
from lifeclef.geo.methods.trees import Trees

_SINGLE = (Frequency(), Neighbours(), Trees(), Maxent(), Mlp(), Cnn(), GaussianProcess(), Stack())

METHODS: dict[str, Method | Blend] = {
    Blend.name: Blend((Stack(), Mlp(), Maxent(), Trees(), Neighbours())),  # the default
    **{method.name: method for method in _SINGLE},
}


def find_method(name: str) -> Method | Blend:
    if name not in METHODS:
        raise LifeclefError(f"There is no geo method '{name}': choose from {', '.join(METHODS)}.")
    return METHODS[name]

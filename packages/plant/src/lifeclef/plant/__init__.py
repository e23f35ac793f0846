"""Plant species from photographs and scans: `train`, `load`, and the model's `predict`."""

from lifeclef.common.media import PICTURES
from lifeclef.learn.task import Task
from lifeclef.plant.cnn import FineTuned
from lifeclef.plant.ensemble import PlantEnsemble
from lifeclef.plant.fisher import Fisher
from lifeclef.plant.frozen import FrozenBackbone
from lifeclef.plant.shape import Shape

__all__ = ["METHODS", "TASK", "configure", "load", "train"]

TASK = Task(
    "plant",
    PICTURES,
    {
        "frozen": FrozenBackbone(),
        "cnn": FineTuned(),
        "shape": Shape(),
        "fisher": Fisher(),
        "ensemble": PlantEnsemble(),
        "ensemble-cnn": PlantEnsemble(cnn=FineTuned()),
    },
)
METHODS = TASK.methods
train = TASK.train
load = TASK.load
configure = TASK.configure

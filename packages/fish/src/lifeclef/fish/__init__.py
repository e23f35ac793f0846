"""Fish in underwater video: `train`, `load`, the model's `detect` and `predict`, and `motion`."""

from lifeclef.common.media import PICTURES
from lifeclef.fish.colour import Colour
from lifeclef.fish.crops import Glance
from lifeclef.fish.frames import Excerpt
from lifeclef.fish.frozen import FrozenCentre
from lifeclef.fish.masks import motion
from lifeclef.fish.task import FishTask

__all__ = ["METHODS", "TASK", "Excerpt", "configure", "load", "motion", "train"]

TASK = FishTask(
    "fish",
    PICTURES,
    {
        "frozen": FrozenCentre(),
        # Tuned on a few recordings, the head favours rare species, and misnames many common fish.
        "quick": FrozenCentre(glances=(Glance(70, 0.64),), blocks=(5, 6, 7), tune_head=False),
        "colour": Colour(),
    },
)
METHODS = TASK.methods
train = TASK.train
load = TASK.load
configure = TASK.configure

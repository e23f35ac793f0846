"""Bird species from sound recordings: `train`, `load`, and the model's `predict`."""

from lifeclef.bird.baseline import MfccBaseline
from lifeclef.bird.patches import PeakPatches
from lifeclef.common.media import SOUNDS
from lifeclef.learn.task import Task

TASK = Task("bird", SOUNDS, {"mfcc": PeakPatches(), "mfcc-baseline": MfccBaseline()})
train = TASK.train
load = TASK.load

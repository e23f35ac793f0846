"""Bird species from sound: `train`, `load`, and the model's `predict` and `detect`."""

from lifeclef.bird.baseline import MfccBaseline
from lifeclef.bird.birdnet import Birdnet
from lifeclef.bird.cnn import Cnn
from lifeclef.bird.encoder import OwnEncoder
from lifeclef.bird.fused import FusedSongs
from lifeclef.bird.patches import MFCC
from lifeclef.bird.task import BirdTask
from lifeclef.common.media import SOUNDS

__all__ = ["METHODS", "TASK", "configure", "load", "train"]

TASK = BirdTask(
    "bird",
    SOUNDS,
    {
        "fused": FusedSongs(),
        "cnn": Cnn(),
        "mfcc": MFCC,
        "mfcc-baseline": MfccBaseline(),
        "birdnet": Birdnet(),
        "encoder": OwnEncoder(),
    },
)
METHODS = TASK.methods
train = TASK.train
load = TASK.load
configure = TASK.configure

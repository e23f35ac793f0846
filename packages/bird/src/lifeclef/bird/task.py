"""What the bird task adds to every task's `train` and `load`.

Every worker imports this, so the heavy modules are imported only when called.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from lifeclef.bird.birdnet_files import NAME, find_birdnet
from lifeclef.bird.listening import Listener
from lifeclef.learn.task import Request, Task

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    import pandas as pd

    from lifeclef.bird.model import BirdModel
    from lifeclef.common.tables import Data, PathLike
    from lifeclef.learn.method import Features
    from lifeclef.learn.model import Model
    from lifeclef.learn.model_folder import Card
    from lifeclef.learn.stand_ins import StandIns
    from lifeclef.learn.workers import Workers


class BirdTask(Task):
    def stand_ins(self, workers: Workers) -> AbstractContextManager[StandIns]:
        from lifeclef.bird.sound_arrays import write_samples
        from lifeclef.learn.stand_ins import stand_ins

        return stand_ins(write_samples, write_samples, workers=workers)

    def fit(self, request: Request) -> BirdModel:
        from lifeclef.bird.lessons import read_unknown_sound
        from lifeclef.bird.model import BirdModel

        if (unknowns := request.unknowns) is not None:
            request = replace(request, unknowns=read_unknown_sound(unknowns, request.workers))
        return BirdModel.trained(super().fit(request))

    def read_labelled(self, data: Data) -> pd.DataFrame:
        from lifeclef.bird.lessons import read_labelled_sound

        return read_labelled_sound(data)

    def load(self, folder: PathLike, *, device: str = "auto") -> BirdModel:
        """Open a model folder, or BirdNET as it comes: `birdnet`, or a folder that holds it."""
        from lifeclef.bird.ready import own_birdnet, ready_birdnet
        from lifeclef.learn.devices import using
        from lifeclef.learn.model_folder import CARD

        if not (Path(folder) / CARD).exists():
            files = own_birdnet(Path(folder)) or (str(folder).lower() == NAME and find_birdnet())
            if files:
                with using(device):
                    return ready_birdnet(self, files, str(folder))
        return Task.load(self, folder, device=device)

    def read_model(self, folder: Path, card: Card) -> BirdModel:
        from lifeclef.bird.model import BirdModel

        return BirdModel.loaded(super().read_model(folder, card), folder)

    def try_out(self, model: BirdModel) -> None:
        super().try_out(model)
        zeros = np.zeros(len(model.species))
        model.presence.probabilities(model.presence.contest(zeros, np.arange(len(zeros)), zeros))

    def made_up_features(self, model: Model) -> Features:
        """Give those of a second of noise."""
        listener = cast(Listener, model.extractor)
        return listener.describe([np.random.default_rng(0).random(listener.rate, np.float32) - 0.5])

"""What the bird task adds to every task's `train` and `load`.

Every worker imports this, so the heavy modules are imported only when called.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from lifeclef.bird.birdnet_files import NAME, files_in, find_birdnet
from lifeclef.learn.task import Task

if TYPE_CHECKING:
    import pandas as pd

    from lifeclef.bird.model import BirdModel
    from lifeclef.common.tables import Data, PathLike
    from lifeclef.learn.method import Method


class BirdTask(Task):
    def train(
        self,
        data: Data,
        out: PathLike | None = None,
        *,
        method: str | Method | None = None,
        backbone: PathLike | None = None,
        noisy: Data | None = None,
        unknowns: Data | None = None,
        seed: int = 0,
        overwrite: bool = False,
        workers: int | None = None,
    ) -> BirdModel:
        """Train as any task does, on labelled recordings or timed annotations."""
        from lifeclef.bird.lessons import read_unknown_sound
        from lifeclef.bird.model import BirdModel
        from lifeclef.common.outputs import require_free_folder

        require_free_folder(out, overwrite)
        model = BirdModel.trained(
            super().train(
                data,
                method=method,
                backbone=backbone,
                noisy=noisy,
                unknowns=None if unknowns is None else read_unknown_sound(unknowns, workers),
                seed=seed,
                workers=workers,
            )
        )
        if out is not None:
            model.save(out, overwrite=overwrite)
        return model

    def read_labelled(self, data: Data) -> pd.DataFrame:
        from lifeclef.bird.lessons import read_labelled_sound

        return read_labelled_sound(data)

    def load(self, folder: PathLike) -> BirdModel:
        """Open a model folder, or BirdNET as it comes: `birdnet`, or a folder that holds it."""
        from lifeclef.bird.model import BirdModel
        from lifeclef.bird.ready import ready_birdnet
        from lifeclef.learn.model_folder import CARD

        path = Path(folder)
        if not (path / CARD).exists():
            files = files_in(path) or (str(folder).lower() == NAME and find_birdnet())
            if files:
                return ready_birdnet(self, files)
        return BirdModel.loaded(super().load(path), path)

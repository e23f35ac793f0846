"""The fish task trains on crops, on annotated videos, or on both.

Every worker imports this, so the heavy modules are imported only when called.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lifeclef.learn.method import Method
from lifeclef.learn.schedule import Schedule
from lifeclef.learn.task import Task

if TYPE_CHECKING:
    from lifeclef.common.tables import Data, PathLike
    from lifeclef.fish.model import FishModel

# An epoch shows the detector one patch for each annotated box.
DETECTOR_SCHEDULE = Schedule(epochs=12, least_steps=1500, batch=24, rate=0.04)
_FOR_VIDEOS = "quick"  # naming tracks must keep up with finding them


@dataclass(frozen=True)
class FishTask(Task):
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
        steps: int | None = None,
    ) -> FishModel:
        """Train as any task does. Annotated videos also teach a detector, in `steps` steps."""
        from dataclasses import replace

        from lifeclef.common.errors import LifeclefError
        from lifeclef.common.outputs import require_free_folder
        from lifeclef.fish.lessons import read_lessons
        from lifeclef.fish.model import FishModel

        if steps is not None and steps < 2:
            raise LifeclefError("steps must be at least 2.")
        require_free_folder(out, overwrite)
        lessons = read_lessons(data, unknowns, workers)
        namer = super().train(
            lessons.crops,
            method=method or (_FOR_VIDEOS if lessons.clips else None),
            backbone=backbone,
            noisy=noisy,
            unknowns=lessons.unknowns or None,
            seed=seed,
            workers=workers,
        )
        detector = None
        if lessons.clips:
            from lifeclef.fish.detector.training import train_detector  # imports torch

            schedule = DETECTOR_SCHEDULE
            schedule = replace(schedule, epochs=0, least_steps=steps) if steps else schedule
            detector = train_detector(lessons, schedule, seed, workers)
        findings = replace(namer.findings, skipped=[*lessons.skipped, *namer.findings.skipped])
        model = FishModel(**vars(replace(namer, findings=findings)), detector=detector)
        if out is not None:
            model.save(out, overwrite=overwrite)
        return model

    def load(self, folder: PathLike) -> FishModel:
        from lifeclef.fish.model import Detector, FishModel

        model = super().load(folder)
        return FishModel(**vars(model), detector=Detector.load(Path(folder), model.card.parts))

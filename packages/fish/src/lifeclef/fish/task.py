"""The fish task trains on crops, on annotated videos, or on both.

Every worker imports this, so the heavy modules are imported only when called.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lifeclef.common.errors import LifeclefError
from lifeclef.learn.schedule import Schedule
from lifeclef.learn.task import Request, Task

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from lifeclef.fish.model import FishModel
    from lifeclef.learn.model_folder import Card
    from lifeclef.learn.stand_ins import StandIns
    from lifeclef.learn.workers import Workers

# An epoch shows the detector one patch for each annotated box.
DETECTOR_SCHEDULE = Schedule(epochs=12, least_steps=1500, batch=24, rate=0.04)
_FOR_VIDEOS = "quick"  # naming tracks must keep up with finding them


class FishTask(Task):
    def stand_ins(self, workers: Workers) -> AbstractContextManager[StandIns]:
        from lifeclef.fish.frame_arrays import write_frames
        from lifeclef.learn.picture_arrays import write_picture
        from lifeclef.learn.stand_ins import stand_ins

        return stand_ins(write_picture, write_frames, workers=workers)

    def fit(self, request: Request) -> FishModel:
        """Annotated videos also teach a detector."""
        from lifeclef.fish.lessons import read_lessons
        from lifeclef.fish.model import FishModel

        lessons = read_lessons(request.data, request.unknowns, request.workers)
        method = request.method or (_FOR_VIDEOS if lessons.clips else None)
        unknowns = lessons.unknowns or None
        if request.steps and not lessons.clips:
            raise LifeclefError("--steps is for the detector, which only annotated videos teach.")
        namer = super().fit(
            replace(request, data=lessons.crops, method=method, unknowns=unknowns, steps=None)
        )
        detector = None
        if lessons.clips:
            from lifeclef.fish.detector.training import train_detector  # imports torch

            steps = request.steps
            schedule = DETECTOR_SCHEDULE.lasting(steps) if steps else DETECTOR_SCHEDULE
            detector = train_detector(lessons, schedule, request.seed, request.workers)
        findings = replace(namer.findings, skipped=[*lessons.skipped, *namer.findings.skipped])
        return FishModel(**vars(replace(namer, findings=findings)), detector=detector)

    def read_model(self, folder: Path, card: Card) -> FishModel:
        from lifeclef.fish.model import Detector, FishModel

        model = super().read_model(folder, card)
        return FishModel(**vars(model), detector=Detector.load(folder, card.parts))

    def try_out(self, model: FishModel) -> None:
        from lifeclef.fish.finders import NetworkFinder

        super().try_out(model)
        if isinstance(finder := model.finder, NetworkFinder):
            finder.try_out()

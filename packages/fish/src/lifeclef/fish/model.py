"""A fish model: a species identifier and, if it was trained on videos, a detector."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self, Unpack

import msgspec
import numpy as np
import pandas as pd

from lifeclef.common.errors import counted
from lifeclef.common.figures import Estimate
from lifeclef.common.tables import PathLike
from lifeclef.fish.finders import Finder, MotionFinder, NetworkFinder
from lifeclef.fish.survey_files import Counted, write_detections
from lifeclef.fish.surveys import SurveyOptions, survey
from lifeclef.learn.in_memory import Media
from lifeclef.learn.model import Model
from lifeclef.learn.model_folder import damaged
from lifeclef.learn.onnx_network import OnnxNetwork
from lifeclef.learn.skipped import joined

_NETWORK, _CARD = "detector.onnx", "detector.json"


@dataclass(frozen=True)
class DetectorCard:
    pixels: int  # in a frame, as it is analysed
    boxes: int  # that it was trained on
    recordings: int
    held_out: int  # of the recordings, to give the figures
    # Precision, recall and f1 at IoU 0.5: the value and its interval, or None where undefined.
    figures: dict[str, tuple[float | None, ...]]


@dataclass(frozen=True)
class Detector:
    network: OnnxNetwork
    card: DetectorCard

    @classmethod
    def load(cls, folder: Path, parts: dict[str, str]) -> Self | None:
        """Open a model's detector, if its checked `parts` include one."""
        if not {_NETWORK, _CARD} <= parts.keys():
            return None
        try:
            card = msgspec.json.decode((folder / _CARD).read_bytes(), type=DetectorCard)
        except msgspec.DecodeError as error:
            raise damaged(folder, f"{_CARD}: {error}") from error
        return cls(OnnxNetwork(folder / _NETWORK), card)

    def save(self, folder: Path) -> None:
        self.network.save(folder / _NETWORK)
        (folder / _CARD).write_bytes(msgspec.json.format(msgspec.json.encode(self.card)) + b"\n")


@dataclass(frozen=True, repr=False, kw_only=True)
class FishModel(Model):
    detector: Detector | None

    @property
    def finder(self) -> Finder:
        if self.detector is None:
            return MotionFinder()
        return NetworkFinder(self.detector.network, self.detector.card.pixels)

    def detect(self, videos: Media, **options: Unpack[SurveyOptions]) -> pd.DataFrame:
        """Give the detections table. Bad videos are logged, and listed in `attrs["skipped"]`.

        The options are those of `lifeclef.fish.surveys.survey`, which also gives the counts.
        """
        surveys = list(survey(videos, self, **options))
        return joined((one.boxes for one in surveys), (one.skipped for one in surveys))

    def write_detections(
        self,
        videos: Media,
        out: PathLike,
        *,
        overwrite: bool = False,
        **options: Unpack[SurveyOptions],
    ) -> Counted:
        """Write what `detect` returns as a CSV file, with the tracks and the counts beside it.

        The table is never held in memory, and an interrupted call goes on where it stopped.
        """
        return write_detections(videos, out, self, overwrite=overwrite, **options)

    def save_parts(self, folder: Path) -> None:
        super().save_parts(folder)
        if self.detector:
            self.detector.save(folder)

    def remarks(self) -> list[str]:
        if self.detector is None:
            return []
        card = self.detector.card
        recordings = counted(card.recordings, "recording")
        learned = (
            f"The detector learned from {counted(card.boxes, 'box', 'boxes')} in {recordings}."
        )
        if not card.figures:
            return [learned, "It is not scored, for want of another recording to hold out."]
        return [
            learned,
            f"With {card.held_out} of them held out, and a third of its training done, it scored "
            "at IoU 0.5:",
            *(
                f"  {name:9}  {Estimate(*np.array(figure, float))}"
                for name, figure in card.figures.items()
            ),
        ]

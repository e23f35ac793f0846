"""`cnn`: a convolutional network, fine-tuned on the user's pictures, under the shared head."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lifeclef.common.arrays import Array, Floats, Ints
from lifeclef.learn.backbones import Frozen, kept_in_cache
from lifeclef.learn.encoders import Encoder, EncoderMethod
from lifeclef.learn.method import Credit, Examples, Extractor, Features
from lifeclef.learn.onnx_network import OnnxNetwork
from lifeclef.learn.schedule import Schedule
from lifeclef.plant.augmentation import Subject, augment
from lifeclef.plant.framing import read_subject, sheet_colour

_TUNED = "tuned.onnx"
_QUARTER_TURNS = 4


@dataclass(frozen=True)
class SubjectReader(Extractor):
    short_side: int = 288

    def __call__(self, path: Path) -> Features:
        picture = read_subject(path, self.short_side)
        sheet = sheet_colour(picture)
        longest = self.short_side * min(2, max(picture.size) / min(picture.size))
        picture.thumbnail((longest, longest))
        return {"pixels": np.asarray(picture), "sheet": sheet}


@dataclass(frozen=True)
class TunedEncoder(Encoder):
    tuned: Frozen
    size: int

    def encode(self, features: Features) -> Floats:
        view = Subject(**features).view(self.size).astype(np.uint8)
        turned = (np.ascontiguousarray(np.rot90(view, turns)) for turns in range(_QUARTER_TURNS))
        vector: Floats = np.mean([self.tuned.network(pixels) for pixels in turned], axis=0)
        return vector

    def save(self, folder: Path) -> None:
        self.tuned.network.save(folder / _TUNED)

    def credits(self) -> list[Credit]:
        return self.tuned.credits()


@dataclass(frozen=True)
class FineTuned(EncoderMethod):
    """The settings were chosen on hold-outs of the leaf training set, to fit two cores."""

    backbone: str = "efficientnet_b0.ra_in1k"
    preprocessing: SubjectReader = SubjectReader()
    schedule: Schedule = Schedule(epochs=18, least_steps=100, batch=16, rate=5e-3)
    tuning_size: int = 192
    size: int = 256  # tuning zooms in, so a whole view needs more pixels for the same scale

    @property
    def is_slow(self) -> bool:
        return True

    def extractor(self, model: Path | None = None) -> SubjectReader:
        return self.preprocessing

    def fit_encoder(self, examples: Examples, seed: int) -> TunedEncoder:
        from lifeclef.learn.networks.fine_tuning import fine_tune  # imports torch
        from lifeclef.learn.networks.trainer import Lessons

        is_photograph = np.array([not features["sheet"].size for features in examples])

        def plain(row: int) -> Array:
            return Subject(**examples[row]).view(self.tuning_size).transpose(2, 0, 1)

        def augmented(row: int, taught: Ints, random: np.random.Generator) -> Array:
            def photograph() -> Subject | None:
                rows = taught[is_photograph[taught]]
                return Subject(**examples[random.choice(rows)]) if len(rows) else None

            view = augment(Subject(**examples[row]), self.tuning_size, photograph, random)
            return view.transpose(2, 0, 1)

        lessons = Lessons(examples.labels, examples.groups, plain, augmented)
        tuned = kept_in_cache(
            self.backbone,
            (self, seed, examples.fingerprint()),
            lambda path: fine_tune(self.backbone, lessons, self.schedule, seed, self.size, path),
        )
        return TunedEncoder(tuned, self.size)

    def load_encoder(self, folder: Path) -> TunedEncoder:
        return TunedEncoder(Frozen(OnnxNetwork(folder / _TUNED)), self.size)

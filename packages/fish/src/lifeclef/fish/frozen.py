"""`frozen` and `quick`: a pretrained network's view of the fish, under the shared head."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from lifeclef.fish.crops import CropExtractor, Glance
from lifeclef.learn.backbones import DINOV2, Frozen, freeze_centre
from lifeclef.learn.encoders import EmbeddingMethod
from lifeclef.learn.method import Credit, Features
from lifeclef.learn.onnx_network import OnnxNetwork
from lifeclef.learn.vectors import unit


def _file_name(number: int) -> str:
    return f"backbone-{number}.onnx"


@dataclass(frozen=True)
class Embedder(CropExtractor):
    """Gives the mean embedding of some glances at a crop."""

    is_frozen_network = True

    glances: tuple[Glance, ...]
    backbones: tuple[Frozen, ...]  # one for each

    def describe(self, crop: Image.Image) -> Features:
        pairs = zip(self.glances, self.backbones, strict=True)
        vectors = [backbone.network(glance.at(crop)) for glance, backbone in pairs]
        return {"vector": unit(unit(np.array(vectors)).sum(axis=0))}

    def save(self, folder: Path) -> None:
        for number, backbone in enumerate(self.backbones):
            backbone.network.save(folder / _file_name(number))

    def credits(self) -> list[Credit]:
        return [credit for backbone in self.backbones for credit in backbone.credits()]


@dataclass(frozen=True)
class FrozenCentre(EmbeddingMethod):
    """The defaults were chosen by cross-validation on the Fish4Knowledge training crops."""

    backbone: str = DINOV2
    glances: tuple[Glance, ...] = (Glance(112, 0.65), Glance(168, 1.0, mirror=True))
    blocks: tuple[int, ...] = (5, 6, 7, 8)  # from 0
    spread: float = 0.115  # of the crop's side: patches farther from its centre count little
    tune_head: bool = True

    @property
    def tunes_head(self) -> bool:
        return self.tune_head

    def extractor(self, model: Path | None = None) -> Embedder:
        backbones = (
            Frozen(OnnxNetwork(model / _file_name(number)))
            if model
            else freeze_centre(self.backbone, glance.size, self.blocks, self.spread / glance.share)
            for number, glance in enumerate(self.glances)
        )
        return Embedder(self.glances, tuple(backbones))

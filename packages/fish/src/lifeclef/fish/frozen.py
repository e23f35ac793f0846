"""`frozen` and `quick`: a pretrained network's view of the fish, under the shared head."""

from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from lifeclef.fish.crops import CropExtractor, Glance
from lifeclef.learn.backbones import DINOV2, Embedder, freeze_centre, stored_backbone
from lifeclef.learn.encoders import EmbeddingMethod
from lifeclef.learn.method import Features


@dataclass(frozen=True)
class CropEmbedder(Embedder, CropExtractor):
    """It has a backbone for each glance."""

    glances: tuple[Glance, ...]

    def describe(self, crop: Image.Image) -> Features:
        return self.embed(enumerate(glance.at(crop) for glance in self.glances))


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

    def extractor(self, model: Path | None = None) -> CropEmbedder:
        backbones = (
            stored_backbone(model, number)
            if model
            else freeze_centre(self.backbone, glance.size, self.blocks, self.spread / glance.share)
            for number, glance in enumerate(self.glances)
        )
        return CropEmbedder(dict(enumerate(backbones)), self.glances)

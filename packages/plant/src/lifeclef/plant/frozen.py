"""`frozen`, the default: a pretrained network's embedding of the picture, under the shared head."""

from dataclasses import dataclass
from pathlib import Path

from lifeclef.learn.backbones import DINOV2, Embedder, freeze, stored_backbone
from lifeclef.learn.encoders import EmbeddingMethod
from lifeclef.learn.method import Features
from lifeclef.plant.framing import Framing, read_subject


@dataclass(frozen=True)
class PictureEmbedder(Embedder):
    """It has a backbone for each size of view."""

    views: tuple[Framing, ...]

    def __call__(self, path: Path) -> Features:
        picture = read_subject(path, max(self.backbones))
        return self.embed((view.size, view.apply(picture)) for view in self.views)


@dataclass(frozen=True)
class FrozenBackbone(EmbeddingMethod):
    backbone: str = DINOV2
    views: tuple[Framing, ...] = (Framing(),)
    drop_patches: bool = True

    def extractor(self, model: Path | None = None) -> PictureEmbedder:
        backbones = {
            size: stored_backbone(model, size)
            if model
            else freeze(self.backbone, size, drop_patches=self.drop_patches)
            for size in sorted({view.size for view in self.views})
        }
        return PictureEmbedder(backbones, self.views)

"""`frozen`, the default: a pretrained network's embedding of the picture, under the shared head."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lifeclef.learn.backbones import DINOV2, Frozen, freeze
from lifeclef.learn.encoders import EmbeddingMethod
from lifeclef.learn.method import Credit, Extractor, Features
from lifeclef.learn.onnx_network import OnnxNetwork
from lifeclef.learn.vectors import unit
from lifeclef.plant.framing import Framing, read_subject


def _file_name(size: int) -> str:
    return f"backbone-{size}.onnx"


@dataclass(frozen=True)
class Embedder(Extractor):
    """Gives the mean embedding of a picture's views."""

    is_frozen_network = True

    views: tuple[Framing, ...]
    backbones: Mapping[int, Frozen]  # for each size of view

    def __call__(self, path: Path) -> Features:
        picture = read_subject(path, max(self.backbones))
        vectors = [self.backbones[view.size].network(view.apply(picture)) for view in self.views]
        return {"vector": unit(unit(np.array(vectors)).sum(axis=0))}

    def save(self, folder: Path) -> None:
        for size, backbone in self.backbones.items():
            backbone.network.save(folder / _file_name(size))

    def credits(self) -> list[Credit]:
        return [credit for backbone in self.backbones.values() for credit in backbone.credits()]


@dataclass(frozen=True)
class FrozenBackbone(EmbeddingMethod):
    backbone: str = DINOV2
    views: tuple[Framing, ...] = (Framing(),)
    drop_patches: bool = True

    def extractor(self, model: Path | None = None) -> Embedder:
        backbones = {
            size: Frozen(OnnxNetwork(model / _file_name(size)))
            if model
            else freeze(self.backbone, size, drop_patches=self.drop_patches)
            for size in sorted({view.size for view in self.views})
        }
        return Embedder(self.views, backbones)

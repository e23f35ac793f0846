"""Picture networks, frozen into ONNX files that are kept in the cache."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np

from lifeclef.common.arrays import Array
from lifeclef.common.media import is_data
from lifeclef.learn.cache import cache_folder, digest, file_state, is_whole, sealed
from lifeclef.learn.method import Credit, Extractor, Features
from lifeclef.learn.onnx_network import OnnxNetwork
from lifeclef.learn.vectors import unit

DINOV2 = "vit_small_patch14_dinov2.lvd142m"


@dataclass(frozen=True)
class Frozen:
    """A network from (size, size, 3) RGB bytes to an embedding."""

    network: OnnxNetwork
    credit: Credit | None = field(default=None, repr=False)  # a saved model has it in its card

    def credits(self) -> list[Credit]:
        return [self.credit] if self.credit else []


@dataclass(frozen=True)
class Embedder(Extractor):
    """Gives the mean embedding of several views of a picture."""

    is_frozen_network = True

    backbones: Mapping[int, Frozen]  # by a number, which also names each one's file

    def embed(self, views: Iterable[tuple[int, Array]]) -> Features:
        """Each view comes with the number of its backbone."""
        vectors = [self.backbones[number].network(pixels) for number, pixels in views]
        return {"vector": unit(unit(np.array(vectors)).sum(axis=0))}

    def save(self, folder: Path) -> None:
        for number, backbone in self.backbones.items():
            backbone.network.save(_file(folder, number))

    def credits(self) -> list[Credit]:
        return [credit for backbone in self.backbones.values() for credit in backbone.credits()]


def stored_backbone(model: Path, number: int) -> Frozen:
    """Open one that an `Embedder` saved."""
    return Frozen(OnnxNetwork(_file(model, number)))


def _file(model: Path, number: int) -> Path:
    return model / f"backbone-{number}.onnx"


def freeze(name: str, size: int, *, drop_patches: bool) -> Frozen:
    """Export a backbone, given by its timm or hub name or its folder."""

    def export(path: Path) -> Credit:
        from lifeclef.learn.networks.export import export_backbone  # imports torch

        return export_backbone(name, size, path, drop_patches)

    return kept_in_cache(name, (size, drop_patches), export)


def freeze_centre(name: str, size: int, blocks: tuple[int, ...], spread: float) -> Frozen:
    """Export a backbone for crops: `spread` is the share of the side that it attends to most."""

    def export(path: Path) -> Credit:
        from lifeclef.learn.networks.export import export_centre

        return export_centre(name, size, path, blocks, spread)

    return kept_in_cache(name, (size, blocks, spread), export)


def kept_in_cache(
    backbone: str, recipe: object, export: Callable[[Path], Credit | None], beside: str = ""
) -> Frozen:
    """Have a network made from a backbone by a recipe, unless the cache already holds it whole.

    `beside` names another file, which `export` seals in the same folder.
    """
    import filelock

    local_files = sorted(path for path in Path(backbone).glob("*") if is_data(path.name))
    key = digest(repr([backbone, recipe, *map(file_state, local_files)]))
    folder = cache_folder() / "networks" / key
    folder.mkdir(parents=True, exist_ok=True)
    network, credit = folder / "network.onnx", folder / "credit.json"
    with filelock.FileLock(folder / "lock"):  # a second run waits, and then takes the first's
        if not (
            is_whole(network) and is_whole(credit) and (not beside or is_whole(folder / beside))
        ):
            with sealed(credit) as note, sealed(network) as file:
                note.write_bytes(msgspec.json.encode(export(file)))
    made_by: Credit | None = msgspec.json.decode(credit.read_bytes(), type=Credit | None)
    return Frozen(OnnxNetwork(network), made_by)

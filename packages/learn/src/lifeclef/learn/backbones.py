"""Picture networks, frozen into ONNX files that are kept in the cache."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from lifeclef.common.outputs import staged_file
from lifeclef.learn.cache import cache_folder, digest, file_state
from lifeclef.learn.method import Credit
from lifeclef.learn.onnx_network import OnnxNetwork
from lifeclef.learn.weights import checksum

DINOV2 = "vit_small_patch14_dinov2.lvd142m"
_NETWORK, _NOTE = "network.onnx", "note.json"


@dataclass(frozen=True)
class Frozen:
    """A network from (size, size, 3) RGB bytes to an embedding."""

    network: OnnxNetwork
    credit: Credit | None = field(default=None, repr=False)  # a saved model has it in its card

    def credits(self) -> list[Credit]:
        return [self.credit] if self.credit else []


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


@dataclass(frozen=True)
class _Note:
    credit: Credit | None
    checksums: dict[str, str]  # of the network, and of whatever was written beside it


def kept_in_cache(backbone: str, recipe: object, export: Callable[[Path], Credit | None]) -> Frozen:
    """Have a network made from a backbone by a recipe, unless the cache already holds it whole."""
    import filelock

    local_files = sorted(Path(backbone).glob("*")) if Path(backbone).is_dir() else []
    key = digest(repr((_NOTE, backbone, recipe, *map(file_state, local_files))))
    folder = cache_folder() / "networks" / key
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder / ".lock"):  # a second run waits, and then takes the first's
        note = _note_if_whole(folder) or _make(folder, export)
    return Frozen(OnnxNetwork(folder / _NETWORK), note.credit)


def _note_if_whole(folder: Path) -> _Note | None:
    with suppress(OSError, ValueError, msgspec.DecodeError):
        note = msgspec.json.decode((folder / _NOTE).read_bytes(), type=_Note)
        if all(checksum(folder / name) == saved for name, saved in note.checksums.items()):
            return note
    return None


def _make(folder: Path, export: Callable[[Path], Credit | None]) -> _Note:
    (folder / _NOTE).unlink(missing_ok=True)
    with staged_file(folder / _NETWORK, overwrite=True) as file:
        credit = export(file)
    note = _Note(credit, {path.name: checksum(path) for path in folder.glob("[!.]*")})
    with staged_file(folder / _NOTE, overwrite=True) as file:
        file.write_bytes(msgspec.json.encode(note))
    return note

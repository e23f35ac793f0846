"""Loading a pretrained picture network that was saved by timm, OpenCLIP or Transformers."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import timm
import torch
from huggingface_hub.errors import RemoteEntryNotFoundError
from torch import Tensor, nn

from lifeclef.common.errors import LifeclefError, first_line
from lifeclef.learn.method import Credit

_UNUSED = re.compile("pooler|mask_token|num_batches_tracked")  # weights that a checkpoint may lack
_OPEN_CLIP, _CONFIG = "open_clip_config.json", "config.json"


class PictureNetwork(nn.Module):
    """From (batch, 3, height, width) levels of 0 to 255, to an embedding for each picture."""

    mean: Tensor
    deviation: Tensor

    def __init__(
        self, body: nn.Module, mean: Sequence[float], deviation: Sequence[float], size: int = 0
    ):
        super().__init__()
        self.body = body
        self.size = size  # the only one that the body takes, or 0 for any
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, -1, 1, 1))
        self.register_buffer("deviation", 255 * torch.tensor(deviation).view(1, -1, 1, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        if self.size and pictures.shape[-1] != self.size:
            pictures = nn.functional.interpolate(pictures, (self.size, self.size), mode="bilinear")
        embeddings: Tensor = self.body((pictures - self.mean) / self.deviation)
        return embeddings


@dataclass(frozen=True)
class _Source:
    """A folder, or a repository of the Hugging Face hub."""

    place: str
    is_local: bool

    def file(self, name: str) -> Path | None:
        if self.is_local:
            return Path(self.place, name) if Path(self.place, name).exists() else None
        try:
            return Path(huggingface_hub.hf_hub_download(self.place, name))
        except RemoteEntryNotFoundError:
            return None

    @property
    def address(self) -> str:
        return f"{'local-dir' if self.is_local else 'hf-hub'}:{self.place}"


def load_pretrained(name: str, size: int) -> tuple[PictureNetwork, Credit]:
    """Load a timm name, a hub name such as `imageomics/bioclip`, or a folder saved from the hub."""
    source = _find(name)
    try:
        if source.place.startswith("timm/") or not (path := _optional(source, _OPEN_CLIP)):
            path = source.file(_CONFIG)
        if path is None:
            raise LifeclefError(f"The backbone {name} has no {_CONFIG} or {_OPEN_CLIP}.")
        config = json.loads(path.read_bytes())
        if path.name == _OPEN_CLIP:
            network = _load_open_clip(source)
        elif "architecture" in config:
            network = _load_timm(source, size)
        else:
            network = _load_transformers(source)
    except LifeclefError:
        raise
    except Exception as error:  # three libraries and their HTTP client each have their own
        cause = first_line(error)
        advice = (
            ""
            if source.is_local
            else f" Without a network, copy the files of huggingface.co/{source.place} into a "
            "folder, and pass --backbone FOLDER."
        )
        raise LifeclefError(f"The backbone {name} cannot be loaded ({cause}).{advice}") from error
    revision = "" if source.is_local else path.parent.name
    # The model card is kept up to date; a config keeps the licence of the first upload.
    licence = _licence(source) or config.get("pretrained_cfg", {}).get("license", "not stated")
    return network.eval(), Credit(
        Path(name).absolute().name if source.is_local else source.place, revision, licence
    )


def _find(name: str) -> _Source:
    if Path(name).is_dir():
        return _Source(name, is_local=True)
    if Path(name).is_file():
        raise LifeclefError(
            f"The backbone {name} is a file. Give the folder with it and its config."
        )
    if re.fullmatch(r"(hf[-_]hub:)?\w[\w.-]*/[\w.-]+", name):
        return _Source(name.rpartition(":")[2], is_local=False)
    known = timm.get_pretrained_cfg(name) if name in _timm_names() else None
    if known is None or not known.hf_hub_id:
        raise LifeclefError(f"The backbone {name} is not a folder, a timm name or a hub name.")
    return _Source(known.hf_hub_id, is_local=False)


def _timm_names() -> set[str]:
    tagged = timm.list_pretrained()
    return {*tagged, *(name.partition(".")[0] for name in tagged)}


def _optional(source: _Source, name: str) -> Path | None:
    """Offline, the hub's cache cannot tell a file that is absent from one never fetched."""
    try:
        return source.file(name)
    except OSError:
        return None


def _licence(source: _Source) -> str:
    card = _optional(source, "README.md")
    stated = card and re.search(
        r"^license: *(\S+)", card.read_text("utf-8", "replace"), re.MULTILINE
    )
    return stated[1] if stated else ""


def _load_timm(source: _Source, size: int) -> PictureNetwork:
    try:
        body = timm.create_model(source.address, pretrained=True, num_classes=0, img_size=size)
    except TypeError:  # convolutional networks take any size
        body = timm.create_model(source.address, pretrained=True, num_classes=0)
    return PictureNetwork(body, body.pretrained_cfg["mean"], body.pretrained_cfg["std"])


def _load_open_clip(source: _Source) -> PictureNetwork:
    import open_clip

    model = open_clip.create_model(source.address, require_pretrained=True)
    settings = open_clip.get_model_preprocess_cfg(model)
    size = settings["size"] if isinstance(settings["size"], int) else settings["size"][0]
    return PictureNetwork(model.visual, settings["mean"], settings["std"], size)


class _Pooled(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pictures: Tensor) -> Tensor:
        states: Tensor = self.model(pixel_values=pictures).last_hidden_state
        return states[:, 0] if states.ndim == 3 else states.mean(dim=(2, 3))


def _load_transformers(source: _Source) -> PictureNetwork:
    import transformers

    transformers.logging.set_verbosity_error()  # it lists the classifier that we leave out
    transformers.logging.disable_progress_bar()
    processor = transformers.AutoImageProcessor.from_pretrained(
        source.place, trust_remote_code=False
    )
    model, report = transformers.AutoModel.from_pretrained(
        source.place, trust_remote_code=False, attn_implementation="eager", output_loading_info=True
    )
    if lacking := sorted(key for key in report["missing_keys"] if not _UNUSED.search(key)):
        raise ValueError(f"its weights do not fit its config: {lacking[0]} is missing")
    model = getattr(model, "vision_model", model)
    crop = getattr(processor, "crop_size", None) or processor.size
    return PictureNetwork(
        _Pooled(model), processor.image_mean, processor.image_std, crop.get("height") or 0
    )

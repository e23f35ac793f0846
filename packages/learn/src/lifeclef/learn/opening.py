"""Opening a model folder that may be a stranger's, for any task."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from lifeclef.common.errors import LifeclefError, first_line
from lifeclef.learn import devices, model_folder
from lifeclef.learn.model_folder import Card
from lifeclef.learn.onnx_checks import check_network
from lifeclef.learn.weights import only_listed

Loaded = TypeVar("Loaded")

# The settings that memory grows with, by their names, and limits far above any that is of use.
_LIMITS = {
    "size|side|short_side|long_side": 4096,
    "bands|patch_bands|patch_frames|zones|coefficients": 1024,
    "scales|levels": 64,
    "frames|window": 2**17,
    "rate": 2_000_000,
}


def open_model(
    folder: Path,
    task: str,
    device: str,
    read: Callable[[Path, Card], Loaded],
    try_out: Callable[[Loaded], None],
) -> Loaded:
    """Check a folder and `read` it. One that is new to this machine is searched and tried first."""
    card = model_folder.open_card(folder, task)
    is_new = not model_folder.is_known(folder)
    with devices.using(device), only_listed(folder / name for name in card.parts):
        try:
            if is_new:
                _check_sizes(card.settings)
                _check_networks(folder, card)
            model = read(folder, card)
            if is_new:
                with np.errstate(all="ignore"):
                    try_out(model)
                model_folder.note_as_known(folder)
        except (devices.DeviceError, model_folder.UnusableModelError, ImportError):
            raise
        except Exception as error:  # any library may be the one that meets the damage
            raise model_folder.damaged(folder, _cause(error)) from error
    return model


def _cause(error: Exception) -> str:
    text = first_line(error)
    is_plain = isinstance(error, LifeclefError | ValueError | OSError) and text
    return text if is_plain else f"{type(error).__name__}: {text}"


def _check_networks(folder: Path, card: Card) -> None:
    for name in (name for name in card.parts if name.endswith(".onnx")):
        check_network(folder / name)


def _check_sizes(value: object, name: str = "") -> None:
    if isinstance(value, dict):
        for key, inner in value.items():
            _check_sizes(inner, key)
    elif isinstance(value, list):
        for inner in value:
            _check_sizes(inner, name)
    elif isinstance(value, int):
        for names, most in _LIMITS.items():
            if re.fullmatch(names, name) and not 0 <= value <= most:
                raise ValueError(f"its setting {name} is {value:,}, outside 0 to {most:,}")

"""A model on disk: `model.json`, and the weights that it names."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from lifeclef.common.errors import LifeclefError
from lifeclef.common.outputs import refuse_existing, staged_folder
from lifeclef.learn.method import Credit
from lifeclef.learn.validation import Validation

FORMAT_VERSION = 2  # format 1 lacks only what has a default: its models open as they are
_WEIGHTS = (".safetensors", ".onnx", ".tflite")
CARD = "model.json"
SKIPPED, SUSPECTS, REJECTED = "skipped.csv", "suspects.csv", "rejected.csv"
REPORT = "report.html"


@dataclass(frozen=True)
class Card:
    """The contents of `model.json`."""

    format_version: int
    task: str
    method: str
    settings: dict[str, Any]  # the method's, preprocessing included
    backbones: tuple[Credit, ...]
    seed: int
    species: tuple[str, ...]
    class_ids: dict[str, str]
    view_weights: dict[str, float]
    validation: Validation
    parts: dict[str, str]  # each file of weights, and its SHA-256
    lineages: dict[str, dict[str, str]] = field(
        default_factory=dict
    )  # genus and family, by species


@dataclass(frozen=True)
class _Version:
    format_version: int


def write_model(
    folder: Path,
    card: Card,
    write_parts: Callable[[Path], None],
    write_lists: Callable[[Path], None],
    overwrite: bool,
) -> None:
    """Write a model folder. Overwriting replaces a model's files, and leaves all others."""
    refuse_existing(folder, overwrite)
    outdated = own_files(folder)
    with staged_folder(folder, overwrite) as scratch:
        write_parts(scratch)
        write_card(replace(card, parts=checksums(scratch)), scratch)
        write_lists(scratch)
        outdated -= {folder / path.relative_to(scratch) for path in scratch.rglob("*")}
    for path in outdated:
        path.unlink(missing_ok=True)
        for parent in path.relative_to(folder).parents[:-1]:
            with suppress(OSError):  # it goes only if it is empty
                (folder / parent).rmdir()


def open_card(folder: Path, task: str) -> Card:
    """Read the card of a model that is whole, and of this task."""
    card = read_card(folder)
    if card.task != task:
        raise LifeclefError(f"{folder} is a {card.task} model, not a {task} model.")
    check_parts(card, folder)
    return card


def checksums(folder: Path) -> dict[str, str]:
    """Give the SHA-256 of each file below a folder."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): _checksum(path) for path in files}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_card(card: Card, folder: Path) -> None:
    (folder / CARD).write_bytes(msgspec.json.format(msgspec.json.encode(card)) + b"\n")


def read_card(folder: Path) -> Card:
    """Read `model.json`, without looking at the weights."""
    if not (folder / CARD).is_file():
        raise LifeclefError(f"{folder} is not a model: there is no {CARD} in it.")
    content = (folder / CARD).read_bytes()
    try:
        version = msgspec.json.decode(content, type=_Version).format_version
        if version > FORMAT_VERSION:
            raise LifeclefError(
                f"{folder} has model format {version}, and this lifeclef reads up to "
                f"{FORMAT_VERSION}: upgrade lifeclef."
            )
        return msgspec.json.decode(content, type=Card)
    except msgspec.DecodeError as error:
        raise damaged(folder, f"{CARD}: {error}") from error


def check_parts(card: Card, folder: Path) -> None:
    """Fail unless the weights are those that were saved, and nothing leads out of the folder."""
    links = (path for path in folder.rglob("*") if path.is_symlink())
    if link := next((path for path in links if path.suffix in _WEIGHTS or path.is_dir()), None):
        raise damaged(folder, f"{link.name} is a link")
    for name, checksum in card.parts.items():
        if not _is_inside(name, folder) or _checksum(folder / name) != checksum:
            raise damaged(folder, f"{name} is missing or has changed")


def own_files(folder: Path) -> set[Path]:
    """List the files of the model in `folder`, if there is one: those that a new one replaces."""
    with suppress(LifeclefError):
        names = [*read_card(folder).parts, SKIPPED, SUSPECTS, REJECTED, REPORT]
        return {folder / name for name in names if _is_inside(name, folder)}
    return set()


def _is_inside(name: str, folder: Path) -> bool:
    path = (folder / name).resolve()
    return path.is_relative_to(folder.resolve()) and path.is_file()


def damaged(folder: Path, how: object) -> LifeclefError:
    return LifeclefError(f"The model {folder} is damaged ({how}): copy or train it again.")

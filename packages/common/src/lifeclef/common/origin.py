"""The note beside a table that says which model made it, and from which DATA."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from lifeclef.common.errors import LifeclefError
from lifeclef.common.paths import relative_path
from lifeclef.common.tables import PathLike


@dataclass(frozen=True)
class Origin:
    """On disk its paths are relative to the table, so a project's folder can move as a whole."""

    model: str = ""  # a folder, or the name of a ready-made model
    data: tuple[str, ...] = ()
    digest: str = ""  # of the model as it was: its folder may since have been trained over


def origin_file(table: PathLike) -> Path:
    """Name the note.

    >>> origin_file("may.csv").name
    'may.origin.json'
    """
    return Path(table).with_suffix(".origin.json")


def model_digest(model: PathLike) -> str:
    """Digest a model's card, which holds its weights' checksums. It is "" if there is none."""
    card = Path(model) / "model.json"
    return hashlib.sha256(card.read_bytes()).hexdigest()[:8] if card.is_file() else ""


def origin_bytes(table: PathLike, model: PathLike, data: Iterable[PathLike]) -> bytes:
    """Give the note to leave beside a table."""
    folder, is_folder = Path(table).parent.resolve(), model and Path(model).is_dir()
    name = f"./{relative_path(model, folder)}" if is_folder else str(model)
    paths = tuple(relative_path(path, folder) for path in data)
    origin = Origin(name, paths, model_digest(model) if is_folder else "")
    return msgspec.json.format(msgspec.json.encode(origin)) + b"\n"


def read_origin(table: PathLike) -> Origin:
    """Read the note, if there is one. Paths are absolute, and DATA that is gone is left out."""
    path, folder = origin_file(table), Path(table).parent.resolve()
    if not path.is_file():
        return Origin()
    try:
        origin = msgspec.json.decode(path.read_bytes(), type=Origin)
    except msgspec.DecodeError as error:
        raise LifeclefError(f"{path} is damaged ({error}). Delete it, and pass --data.") from error
    model = origin.model
    if model.startswith("./"):
        model = os.path.normpath(folder / model.removeprefix("./"))
    data = (os.path.normpath(folder / name) for name in origin.data)
    return Origin(model, tuple(name for name in data if Path(name).exists()), origin.digest)

"""The note beside a table that says which model made it, and from which DATA."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from lifeclef.common.errors import LifeclefError
from lifeclef.common.outputs import staged_file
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


def write_origin(table: PathLike, model: PathLike, data: Iterable[PathLike]) -> None:
    """Leave the note beside a table that has just been written."""
    folder = Path(table).parent.resolve()

    def relative(path: PathLike) -> str:
        whole = Path(path).absolute()
        whole = whole.parent.resolve() / whole.name  # a linked table's files lie beside the link
        with suppress(ValueError):  # on another drive
            return Path(os.path.relpath(whole, folder)).as_posix()
        return str(whole)

    name = f"./{relative(model)}" if Path(model).is_dir() else str(model)
    text = msgspec.json.encode(Origin(name, tuple(map(relative, data)), model_digest(model)))
    with staged_file(origin_file(table), overwrite=True) as scratch:
        scratch.write_bytes(msgspec.json.format(text) + b"\n")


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

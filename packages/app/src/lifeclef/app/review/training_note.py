"""What a model was trained on, noted in the cache, since a model's folder may be passed on."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from lifeclef.common.outputs import staged_file
from lifeclef.learn.cache import cache_folder, digest
from lifeclef.learn.model_folder import CARD

if TYPE_CHECKING:
    from lifeclef.learn.model import Model

_EXAMPLES = 6  # of each species


@dataclass(frozen=True)
class TrainingNote:
    data: tuple[str, ...] = ()
    options: tuple[tuple[str, ...], ...] = ()  # of the command, each with its values
    examples: dict[str, list[str]] = field(default_factory=dict)  # files, by species


def note_training(
    model: "Model", folder: Path, data: Sequence[Path], options: Mapping[str, object]
) -> None:
    """Note the DATA and options of a model just saved, and a few records of each species."""
    if not model.findings.training:
        return
    records, words = model.findings.training.records, []
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given] if given else []:
            parts = value if isinstance(value, tuple) else [value]
            words.append((f"--{name}", *map(_from_anywhere, parts)))
    known = records[~records["is_unknown"] & ~records["is_noisy"]].sample(frac=1, random_state=0)
    chosen = known.groupby("species").head(_EXAMPLES).groupby("species")["path"]
    examples = {str(species): paths.tolist() for species, paths in chosen}
    note = TrainingNote(tuple(map(_from_anywhere, data)), tuple(words), examples)
    with staged_file(_file(folder), overwrite=True) as scratch:
        scratch.write_bytes(msgspec.json.encode(note))


def read_note(model: str) -> TrainingNote:
    """The note is empty for a model that was trained elsewhere."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_file(Path(model)).read_bytes(), type=TrainingNote)
    return TrainingNote()


def _from_anywhere(value: object) -> str:
    return str(value.absolute() if isinstance(value, Path) else value)


def _file(model: Path) -> Path:
    """A model is known by its card, so it may be moved."""
    return cache_folder() / "trainings" / f"{digest((model / CARD).read_text('utf-8'))}.json"

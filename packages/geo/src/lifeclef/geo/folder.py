"""Writing and opening a model folder."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from lifeclef.common.errors import LifeclefError
from lifeclef.common.outputs import refuse_existing, staged_folder
from lifeclef.learn import model_folder
from lifeclef.learn.model_folder import Card

Writer = Callable[[Path], None]


def write_model(folder: Path, card: Card, parts: Writer, lists: Writer, overwrite: bool) -> None:
    refuse_existing(folder, overwrite)
    outdated = model_folder.own_files(folder)
    with staged_folder(folder, overwrite) as scratch:
        parts(scratch)
        model_folder.write_card(replace(card, parts=model_folder.checksums(scratch)), scratch)
        lists(scratch)
        outdated -= {folder / path.relative_to(scratch) for path in scratch.rglob("*")}
    for path in outdated:
        path.unlink(missing_ok=True)


def open_card(folder: Path, task: str) -> Card:
    card = model_folder.read_card(folder)
    if card.task != task:
        raise LifeclefError(f"{folder} is a {card.task} model, not a {task} model.")
    model_folder.check_parts(card, folder)
    return card

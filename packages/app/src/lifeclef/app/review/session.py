"""Everything that one review needs, put together."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from lifeclef.app.review.desk import Desk, open_desk
from lifeclef.app.review.exhibits import Exhibits
from lifeclef.app.review.likeness import Likeness
from lifeclef.app.review.queues import Queues
from lifeclef.app.review.retraining import Retraining
from lifeclef.app.review.training_note import read_note
from lifeclef.common.errors import LifeclefError
from lifeclef.common.media import is_data
from lifeclef.common.tables import Data, PathLike
from lifeclef.learn.cache import digest, file_state
from lifeclef.learn.model_folder import CARD, read_card

log = logging.getLogger(__name__)

_TASKS = {"picture": ("plant", "fish"), "sound": ("bird",), "video": ("fish",)}
_BIRDNET, _MOTION = "birdnet", "motion"


@dataclass(frozen=True)
class Session:
    desk: Desk
    queues: Queues
    exhibits: Exhibits
    likeness: Likeness
    retraining: Retraining
    species: list[str]  # that the table, the model and the examples know
    edition: str  # changes whenever a number could come to mean another claim

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for part in (self.retraining, self.likeness, self.exhibits):
            part.close()


def open_session(
    table: PathLike,
    data: Data | None = None,
    examples: Sequence[PathLike] = (),
    model: PathLike | None = None,
    decisions: PathLike | None = None,
) -> Session:
    desk = open_desk(table, data, decisions)
    name = _model(desk, model)
    card = read_card(Path(name)) if (Path(name) / CARD).exists() and name else None
    tasks = _TASKS[desk.medium]
    if card and card.task not in tasks:
        raise LifeclefError(f"{name} is a {card.task} model, and {table} is not of its kind.")
    task, note = card.task if card else tasks[0], read_note(name if card else "")
    labelled = [Path(source) for source in examples]
    exhibits = Exhibits(desk, labelled, note.examples)
    desk.store.create()
    known = {*desk.listed_species, *exhibits.species, *(card.species if card else ())}
    files = sorted(file for file in desk.source.rglob("*") if is_data(file.name)) or [desk.source]
    edition = digest(f"{[file_state(file) for file in files]} {desk.store.path} {labelled} {name}")
    return Session(
        desk,
        Queues(desk),
        exhibits,
        Likeness(exhibits, task, name),
        Retraining(desk, task, note, labelled),
        sorted(known),
        edition[:16],
    )


def _model(desk: Desk, given: PathLike | None) -> str:
    """Give a model's folder, the name of a ready-made one, or ""."""
    name = desk.sightings.origin.model if given is None else str(given)
    is_birdnet = desk.medium == "sound" and name.lower() == _BIRDNET
    if is_birdnet or (name and Path(name).is_dir()):
        return name
    if given is not None:
        raise LifeclefError(f"{given} is not a model.")
    if name not in ("", _MOTION):
        log.info("The model %s is gone. Give it with --model, for a better search.", name)
    return ""

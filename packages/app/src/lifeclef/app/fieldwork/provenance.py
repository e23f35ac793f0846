"""Saying which model gave a table's answers."""

from dataclasses import dataclass
from pathlib import Path

from lifeclef.app.fieldwork.naming import first_table
from lifeclef.common.origin import Origin, model_digest
from lifeclef.common.sightings import Sightings
from lifeclef.learn.model_folder import read_card


@dataclass(frozen=True)
class Maker:
    name: str = ""
    task: str = ""
    species: tuple[str, ...] = ()


def maker_of(found: Sightings) -> Maker:
    """Go by the note beside a table, or else by the name that BirdNET-Analyzer gives its own."""
    table = None if found.origin.model else first_table(found)
    is_birdnet = table is not None and "BirdNET" in table.name
    return Maker("BirdNET-Analyzer", "bird") if is_birdnet else describe_maker(found.origin)


def describe_maker(origin: Origin) -> Maker:
    """Describe the model if it is still as it was, and else only name it. No path is given away."""
    if not origin.digest:
        return Maker(f"lifeclef {Path(origin.model).name}" if origin.model else "")
    if origin.digest != model_digest(origin.model):
        return Maker(f"lifeclef model {origin.digest}")
    card = read_card(Path(origin.model))
    parts = ", ".join([card.method, *(Path(one.name).name for one in card.backbones)])
    return Maker(f"lifeclef {card.task} model {origin.digest} ({parts})", card.task, card.species)

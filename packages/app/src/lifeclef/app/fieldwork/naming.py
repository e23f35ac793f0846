"""What kind of names a table has: scientific ones, common ones, or sounds that are no wildlife."""

import logging
import re
from dataclasses import replace
from pathlib import Path

from lifeclef.bird.bouts import is_noise
from lifeclef.common import media
from lifeclef.common.columns import EVENTS, column_key, find_columns
from lifeclef.common.errors import counted, list_some
from lifeclef.common.names import fold, split_authority
from lifeclef.common.sightings import Sightings
from lifeclef.common.sound.events import has_events
from lifeclef.common.tables import read_header

log = logging.getLogger(__name__)

_COMMON = column_key("Common name")
# BirdNET's. They are whole names here, since a dog rose is a plant.
_OTHER_SOUNDS = {
    *("dog", "environmental", "fireworks", "gun", "power tools", "siren"),
    *("human", "human vocal", "human non-vocal", "human whistle"),
}
_AS_IN_LATIN = re.compile(
    r"(\N{MULTIPLICATION SIGN} ?)?[A-Z][a-zë]+( [a-zë.\-\N{MULTIPLICATION SIGN}]+)*"
)
# Data sets also write "Chromis Chrysura" and "quercus ilex", but so is "Great Tit" written.
_ENDS_AS_LATIN = re.compile(r"(?i)[a-z]{2,} [a-z]{2,}(a|ae|i|is|us|um|as|ns|ex|ix|ax|ps|or)")


def as_scientific(name: str) -> str:
    """Write a name as GBIF parses it, or give "" if it does not look scientific.

    >>> list(map(as_scientific, ["Chromis Chrysura", "Acer_opalus Mill.", "Great Tit", "gretit1"]))
    ['Chromis chrysura', 'Acer opalus Mill.', '', '']
    """
    name = " ".join(name.replace("_", " ").split())
    if _ENDS_AS_LATIN.fullmatch(name):
        return name.capitalize()
    return name if _AS_IN_LATIN.fullmatch(split_authority(name)[0]) else ""


def first_table(found: Sightings) -> Path | None:
    """Give the file of sound events that was read or, of a folder of them, the first."""
    if found.kind != "events" or found.source is None:
        return None
    if not found.source.is_dir():
        return found.source
    names = media.list_files(found.source)
    tables = (found.source / name for name in names if name.lower().endswith((".txt", ".csv")))
    return next(filter(has_events, tables), None)


def common_names(found: Sightings) -> dict[str, str]:
    """Give the species' common names, if the table states them. It may have no others."""
    table = found.table.drop_duplicates("species")
    if column := next((name for name in table if column_key(str(name)) == _COMMON), None):
        return {name: own for name, own in zip(table["species"], table[column], strict=True) if own}
    header = read_header(path, EVENTS) if (path := first_table(found)) else []
    used = find_columns(header, EVENTS).get("species", [])
    is_common = any(column_key(header[place]) == _COMMON for place in used)
    return {name: name for name in table["species"] if is_common}


def only_wildlife(found: Sightings) -> Sightings:
    """Leave out engines and people, whose voices must not reach a page that is mailed."""
    rows = found.rows[found.rows["medium"] == "sound"]
    others = [name for name in rows["species"].unique() if is_other_sound(name)]
    if not others:
        return found
    ids = rows["id"][rows["species"].isin(others)]
    log.info("Left out %s of no wildlife: %s.", counted(len(ids), "sound"), list_some(others))
    return replace(found, table=found.table[~found.table["id"].isin(ids)])


def is_other_sound(name: str) -> bool:
    return is_noise(name) or fold(name) in _OTHER_SOUNDS

"""A model on disk: `model.json`, and the weights that it names."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from lifeclef.common.errors import LifeclefError
from lifeclef.common.media import list_files, locator
from lifeclef.common.outputs import refuse_existing, staged_folder
from lifeclef.learn.cache import checksum, digest
from lifeclef.learn.cache_space import cache_root
from lifeclef.learn.method import Credit
from lifeclef.learn.validation import Validation

FORMAT_VERSION = 2  # format 1 lacks only what has a default: its models open as they are
CARD = "model.json"
SKIPPED, SUSPECTS, REJECTED = "skipped.csv", "suspects.csv", "rejected.csv"
REPORT = "report.html"
_MOST_JSON_BYTES = 50_000_000  # 10,000 species take 2 MB
_LEADS_OUT = re.compile(r"(^|/)\.{0,2}(/|$)|^.:|\\|\x00")  # on any system
_CHECKS = 1  # raise it when they get stricter, so that known models go through them again


class UnusableModelError(LifeclefError):
    """Its message is whole: it names the folder and the way out."""


class NewerModelError(UnusableModelError):
    def __init__(self, folder: Path, what: str) -> None:
        told = printable(what)[:100]
        super().__init__(f"{folder} has {told}, which this lifeclef lacks: upgrade lifeclef.")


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
    lineages: dict[str, dict[str, str]] = field(default_factory=dict)  # genus and family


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
        written = {folder / path.relative_to(scratch) for path in scratch.rglob("*")}
    note_as_known(folder)
    for path in filter(Path.exists, outdated - written):
        if any(map(path.samefile, written)):  # most laptops ignore a name's case
            continue
        path.unlink()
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
    return {name: checksum(folder / name) for name in list_files(folder)}


def write_card(card: Card, folder: Path) -> None:
    (folder / CARD).write_bytes(msgspec.json.format(msgspec.json.encode(card)) + b"\n")


def read_card(folder: Path) -> Card:
    """Read `model.json`, without looking at the weights."""
    if not (folder / CARD).is_symlink() and not (folder / CARD).is_file():
        below = min(folder.glob(f"*/{CARD}"), default=None)  # as unpacking a zip often leaves it
        hint = f" Is it {printable(str(below.parent))}?" if below else ""
        raise LifeclefError(f"{folder} is not a model: there is no {CARD} in it.{hint}")
    check_plain_files(folder, [CARD])
    content = (folder / CARD).read_bytes()
    try:
        version = msgspec.json.decode(content, type=_Version).format_version
        if version > FORMAT_VERSION:
            raise NewerModelError(folder, f"model format {version}")
        card = msgspec.json.decode(content, type=Card)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise damaged(folder, f"{CARD}: {error}") from error
    if not card.species or len(set(card.species)) < len(card.species):
        raise damaged(folder, f"{CARD} names no species, or one twice")
    return card


def check_parts(card: Card, folder: Path) -> None:
    """Fail unless the parts are those that were saved, and none leads out of the folder."""
    check_plain_files(folder, card.parts)
    for name, saved in card.parts.items():
        if checksum(part_path(folder, name)) != saved:
            raise damaged(folder, f"{name} has changed")


def part_path(folder: Path, name: str) -> Path:
    """Find a part, whose accents may have changed their form on the way through a Mac."""
    return Path(locator(folder)(name))


def check_plain_files(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        if fault := _fault(name, folder):
            raise damaged(folder, fault)


def own_files(folder: Path) -> set[Path]:
    """List the files of the model in `folder`, if there is one: those that a new one replaces."""
    with suppress(LifeclefError):
        names = [*read_card(folder).parts, SKIPPED, SUSPECTS, REJECTED, REPORT]
        return {part_path(folder, name) for name in names if not _fault(name, folder)}
    return set()


def _fault(name: str, folder: Path) -> str:
    """Say why a name is not that of a plain file in the folder, without following it out."""
    if _LEADS_OUT.search(name):
        return f"{name} lies outside it"
    path = folder
    try:
        for step in name.split("/"):
            if (path := part_path(path, step)).is_symlink():
                return f"{step} is a link"
        if not path.is_file():
            return f"{name} is missing"
    except OSError as error:
        return f"{name}: {error.strerror}"
    is_huge = path.suffix == ".json" and path.stat().st_size > _MOST_JSON_BYTES
    return f"{name} is larger than {_MOST_JSON_BYTES // 10**6} MB" if is_huge else ""


def is_known(folder: Path) -> bool:
    """Say whether this machine wrote the model, or has already searched and tried it."""
    with suppress(OSError):
        return _note(folder).exists()
    return False


def note_as_known(folder: Path) -> None:
    with suppress(OSError):  # without a cache, it is checked each time
        _note(folder).parent.mkdir(parents=True, exist_ok=True)
        _note(folder).touch()


def _note(folder: Path) -> Path:
    """The card holds the checksums of all the parts, and so stands for them."""
    return cache_root() / "inspected" / digest(f"{checksum(folder / CARD)} {_CHECKS}")


def damaged(folder: Path, how: object) -> UnusableModelError:
    told = printable(str(how))[:300]
    return UnusableModelError(f"The model {folder} is damaged ({told}): copy or train it again.")


def printable(text: str) -> str:
    r"""Keep a stranger's text from giving orders to a terminal.

    >>> printable("Parus\x1b[2J major")
    'Parus?[2J major'
    """
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", text)

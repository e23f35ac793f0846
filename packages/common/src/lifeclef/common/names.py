"""Which spellings name the same species."""

import difflib
import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from lifeclef.common.errors import list_some

log = logging.getLogger(__name__)

_RANK = re.compile(r"(subsp|ssp|var|subvar|f|forma|fo|cv)\.?")
_OPEN_NAME = re.compile(r"(sp|spp|cf|aff|nr|agg|gr|s\.l|s\.s|s\.str)\.?")
_WHOLE_NUMBER = re.compile(r"^(\d+)\.0+$")  # as pandas writes the ids of a column with gaps
_PARTICLES = frozenset({"de", "du", "da", "del", "la", "le", "van", "von", "der", "den", "ex"})
_EPITHET = re.compile(r"[^\W\d]+(-[^\W\d]+)*")
# An abbreviated name ("L.", "DC."), a year after a name, or names joined by "&".
_SURE_AUTHORITY = re.compile(r"[^\W\d]\.|[^\W\d],? (17|18|19|20)\d\d\b|&")


def fold(text: str) -> str:
    """Set aside letter case, spacing, underscores and the Unicode form.

    >>> fold(" Quercus_ILEX ")
    'quercus ilex'
    """
    if text.isascii() and text.isalnum():  # ids come by the thousand
        return text.lower()
    return _WHOLE_NUMBER.sub(r"\1", " ".join(_words(text)).casefold())


def plain_text(text: str) -> str:
    """Write alike what looks alike: accents in their two Unicode forms, and no-break spaces."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text)
    return text.replace("_", " ").replace("\N{MULTIPLICATION SIGN}", " x ").split()


def split_authority(name: str) -> tuple[str, str]:
    """Split a scientific name from what may be its authority.

    >>> split_authority("Quercus ilex L. subsp. rotundifolia (Lam.) O.Schwarz")
    ('Quercus ilex subsp. rotundifolia', 'L. (Lam.) O.Schwarz')
    >>> split_authority("Great Spotted Woodpecker")
    ('Great Spotted Woodpecker', '')
    """
    words = _words(name)
    size = 3 if "x" in map(str.lower, words[:2]) else 2
    kept, rest = words[:size], words[size:]
    if not rest or not all(map(_EPITHET.fullmatch, kept)) or _OPEN_NAME.fullmatch(kept[-1]):
        return " ".join(words), ""
    authority: list[str] = []
    while rest:
        word = rest.pop(0)
        if _RANK.fullmatch(word.lower()) and rest and rest[0].islower() and rest[0] != "ex":
            kept += [word, rest.pop(0)]
        elif word[0] in "'\"\N{LEFT SINGLE QUOTATION MARK}" or word == "x":  # cultivar, or cross
            kept, rest = [*kept, word, *rest], []
        elif authority or (_starts_authority(word, rest) and not _OPEN_NAME.fullmatch(word)):
            authority.append(word)
        else:
            kept.append(word)
    tail = " ".join(authority)
    is_latin = kept[0].istitle() and kept[size - 1].islower()
    if _SURE_AUTHORITY.search(tail) or (is_latin and len(tail) > 1):
        return " ".join(kept), tail
    return " ".join(words), ""


def _starts_authority(word: str, rest: list[str]) -> bool:
    if word in _PARTICLES:
        return bool(rest)
    is_initial = len(word) == 2 and word.endswith(".")
    return is_initial or word.lstrip("(")[:1].isupper() or word.startswith("d'")


def species_keys(names: Iterable[str]) -> dict[str, str]:
    """Give each spelling a key, which is shared by the spellings of one species.

    A bare capitalised word may be an author ("Acer opalus Chaix") or not ("Parus major Song").
    It is dropped, unless the name also comes with another such word. Nor are authorities dropped
    that have no initial in common, such as "L." and "auct.".

    >>> keys = species_keys(["Quercus ilex L.", "quercus_ilex", "007", "7"])
    >>> list(keys.values())
    ['quercus ilex', 'quercus ilex', '007', '7']
    """
    folded = {name: fold(name) for name in names}
    stems: dict[str, str] = {}
    authorities: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for name, whole in folded.items():
        stem, authority = split_authority(name) if whole.count(" ") >= 2 else (name, "")
        if authority:
            stems[whole] = fold(stem)
            authorities[stems[whole]][whole] = authority
    for rivals in authorities.values():
        bare = [whole for whole, text in rivals.items() if not _SURE_AUTHORITY.search(text)]
        initials = (set(re.findall(r"\b[^\W\d]", text.lower())) for text in rivals.values())
        apart = bare * (len(bare) > 1) if set.intersection(*initials) else list(rivals)
        stems.update({whole: whole for whole in apart})
    return {name: stems.get(whole, whole) for name, whole in folded.items()}


def usual_spellings(names: Iterable[str] | Mapping[Any, int]) -> dict[str, str]:
    """Map each spelling to the commonest spelling of its species. Names may come counted."""
    counts = Counter(names)
    keys = species_keys(counts)
    usual: dict[str, str] = {}
    for name, _ in counts.most_common():
        usual.setdefault(keys[name], plain_text(name))
    spellings = {name: usual[keys[name]] for name in counts}
    if merged := [f"{a} is {b}" for a, b in spellings.items() if a != b and fold(a) != fold(b)]:
        log.info("Taking the last words for an authority, %s.", list_some(merged))
    return spellings


def full_name(genus: str, species: str, class_id: str = "") -> str:
    """Tables give an epithet beside its genus, a name with its authority, or only an id.

    >>> full_name("Parus", "major"), full_name("Parus", "Parus major"), full_name("", "", "7")
    ('Parus major', 'Parus major', '7')
    """
    genus = genus.partition(" ")[0]
    starts_with_genus = species.lower().replace("_", " ").startswith(f"{genus.lower()} ")
    is_epithet = species[:1].islower() and (" " not in species or species.startswith("x "))
    if genus and is_epithet and not starts_with_genus:
        return f"{genus} {species}"
    if not species or class_id == split_authority(species)[0]:
        return class_id
    return species


def near_spellings(name: str, candidates: Collection[str]) -> list[str]:
    """Find the candidates that look like a misspelling of `name`.

    >>> near_spellings("Chaetodon lunulatus", ["Chaetodon Lununatus", "Zebrasoma scopas"])
    ['Chaetodon Lununatus']
    """
    if name.isdigit():  # ids are not misspelt, but spreadsheets drop their leading zeros
        return [other for other in candidates if other.lstrip("0") == name.lstrip("0")]
    by_fold = {fold(candidate): candidate for candidate in candidates}
    return [by_fold[near] for near in difflib.get_close_matches(fold(name), by_fold, cutoff=0.8)]


def split_list(cell: str) -> list[str]:
    """Split a cell that lists species, as tables, sidecars, Xeno-canto and Kaggle write it.

    >>> split_list("Parus major; Sitta europaea"), split_list("['eurrob1', 'gretit1']")
    (['Parus major', 'Sitta europaea'], ['eurrob1', 'gretit1'])
    >>> split_list("Parus major Linnaeus, 1758,Pica pica")
    ['Parus major Linnaeus, 1758', 'Pica pica']
    """
    separator = r"[;|]" if re.search(r"[;|]", cell) else r",(?! \d{4}\)?(?:,|$))"
    if cell.startswith("["):
        cell, separator = cell.strip("[]"), ","
    names = (name.strip().strip("'\"") for name in re.split(separator, cell))
    return [name for name in names if name]

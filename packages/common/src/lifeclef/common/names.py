"""Which spellings name the same species."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

_RANK = re.compile(r"(subsp|ssp|var|subvar|f|forma|fo|cv)\.?")
_OPEN_NAME = re.compile(r"(sp|spp|cf|aff|nr|agg|gr|s\.l|s\.s|s\.str)\.?")
_PARTICLES = frozenset({"de", "du", "da", "del", "la", "le", "van", "von", "der", "den", "ex"})
_EPITHET = re.compile(r"[^\W\d]+(-[^\W\d]+)*")
# An abbreviated name ("L.", "DC."), a year after a name, or names joined by "&".
_SURE_AUTHORITY = re.compile(r"[^\W\d]\.|[^\W\d],? (17|18|19|20)\d\d\b|&")


def fold(text: str) -> str:
    """Set aside letter case, spacing, underscores and the Unicode form.

    >>> fold(" Quercus_ILEX ")
    'quercus ilex'
    """
    return " ".join(_words(text)).casefold()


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
    It is dropped unless it is what tells two of the names apart.

    >>> keys = species_keys(["Quercus ilex L.", "quercus_ilex", "007", "7"])
    >>> list(keys.values())
    ['quercus ilex', 'quercus ilex', '007', '7']
    """
    folded = {name: fold(name) for name in names}
    stems: dict[str, str] = {}
    doubtful: defaultdict[str, set[str]] = defaultdict(set)
    for name, whole in folded.items():
        if whole.count(" ") < 2:
            continue
        stem, authority = split_authority(name)
        if authority:
            stems[whole] = fold(stem)
            if not _SURE_AUTHORITY.search(authority):
                doubtful[stems[whole]].add(whole)
    for wholes in doubtful.values():
        if len(wholes) > 1:
            stems.update({whole: whole for whole in wholes})
    return {name: stems.get(whole, whole) for name, whole in folded.items()}


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """Map each spelling to the commonest spelling of its species."""
    counts = Counter(names)
    keys = species_keys(counts)
    usual: dict[str, str] = {}
    for name, _ in counts.most_common():
        usual.setdefault(keys[name], name)
    return {name: usual[keys[name]] for name in counts}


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

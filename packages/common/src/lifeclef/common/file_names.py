"""Which names, written by different programs in different folders, mean one recording."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile

from lifeclef.common import media
from lifeclef.common.errors import LifeclefError
from lifeclef.common.queries import plain_path

_RECORDINGS = media.SOUNDS | media.VIDEOS
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


def without_suffix(name: str) -> str:
    """Drop a recording's extension. An id keeps its dots.

    >>> without_suffix("a/b.1.WAV"), without_suffix("a/b.1")
    ('a/b.1', 'a/b.1')
    """
    stem, suffix = media.split_suffix(name)
    return stem if suffix in _RECORDINGS else name


def is_absolute(name: str) -> bool:
    """Tell whether a path is absolute on any system."""
    return bool(_ABSOLUTE.match(plain_path(name)))


def match_files(
    ours: Sequence[str],
    theirs: Sequence[str],
    *,
    across_folders: bool = True,
    are_ids: bool = False,
) -> dict[str, str]:
    """Pair names one to one, with or without their extensions.

    Whole paths decide. Only if none is shared does a path match one that it ends, and only then
    a name in another folder. A name that could mean two files is an error. With `are_ids`, one of
    `ours` may be only the beginning of a name, as Kaggle leaves the date out.

    >>> match_files(["north/1.wav", "south/1.wav"], ["D:/2024/south/1.WAV"])
    {'south/1.wav': 'D:/2024/south/1.WAV'}
    """
    same = set(ours).intersection(theirs)
    parts = {name: without_suffix(plain_path(name)).split("/") for name in {*ours, *theirs} - same}
    by_stem = defaultdict(list)
    for name in theirs:
        if name not in same:
            by_stem[parts[name][-1]].append(name)
    whole, ends, namesakes = [(name, name) for name in ours if name in same], [], {}
    for one in ours:
        for other in () if one in same else by_stem[parts[one][-1]]:
            shared = _shared_end(parts[one], parts[other])
            if parts[one] == parts[other]:
                whole.append((one, other))
            elif shared == min(len(parts[one]), len(parts[other])):
                ends.append((one, other))
            elif across_folders:
                namesakes[one, other] = shared
    if whole:  # an absolute path had no way to match whole
        taken = {name for pair in whole for name in pair}
        ends = [pair for pair in ends if taken.isdisjoint(pair) and any(map(is_absolute, pair))]
    pairs = whole + ends or _closest(namesakes)
    if are_ids:
        taken = {name for pair in pairs for name in pair}
        spare = [name for name in theirs if name not in taken]
        for one in (name for name in ours if name not in taken):
            pairs += [
                (one, name) for name in spare if parts[name][-1].startswith(f"{parts[one][-1]}_")
            ]
    return _one_to_one(pairs)


def _shared_end(one: list[str], other: list[str]) -> int:
    pairs = zip(reversed(one), reversed(other), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _closest(shared: dict[tuple[str, str], int]) -> list[tuple[str, str]]:
    """Keep the pairs that share as many folders as either name does with any."""
    most: Counter[str] = Counter()
    for (a, b), count in shared.items():
        most[a], most[b] = max(most[a], count), max(most[b], count)
    return [(a, b) for (a, b), count in shared.items() if count == most[a] == most[b]]


def _one_to_one(pairs: list[tuple[str, str]]) -> dict[str, str]:
    for side in (pairs, [(other, one) for one, other in pairs]):
        partners: dict[str, str] = {}
        for name, partner in side:
            if partners.setdefault(name, partner) != partner:
                raise LifeclefError(
                    f"'{name}' could be '{partners[name]}' or '{partner}': the file name is not "
                    "unique. Give both sides the same paths."
                )
    return dict(pairs)

"""Which names, written by different programs in different folders, mean one recording."""

import re
from collections import defaultdict
from collections.abc import Sequence

from lifeclef.common import media
from lifeclef.common.errors import LifeclefError
from lifeclef.common.queries import plain_path

_RECORDINGS = media.SOUNDS | media.VIDEOS
_Group = tuple[list[str], list[str]]  # names of ours and of theirs that may be one file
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
    parts = {name: _parts(name) for name in {*ours, *theirs} - same}
    sides = [[name for name in side if name not in same] for side in (ours, theirs)]
    whole = [([name], [name]) for name in ours if name in same] + _shared(sides, parts, None)
    ends, namesakes = [], []
    groups = whole
    for depth in range(max(map(len, parts.values()), default=0), 0, -1):
        sides = _without(sides, groups)
        groups = _shared(sides, parts, depth)
        for group in groups:
            names = [*group[0], *group[1]]
            if all(len(parts[name]) > depth for name in names):
                namesakes.append(group)
            elif not whole or any(map(is_absolute, names)):  # which had no way to match whole
                ends.append(group)
    groups = whole + ends or namesakes * across_folders
    if are_ids:
        ids, spare = _without([list(ours), list(theirs)], groups)
        for one in ids:
            begun = [name for name in spare if parts[name][-1].startswith(f"{parts[one][-1]}_")]
            groups += [([one], begun)] * bool(begun)
    return _one_to_one(groups)


def lie_apart(one: str, other: str) -> bool:
    """Tell whether two names of one file are in folders of different names."""
    folders = [_parts(name)[-2:-1] for name in (one, other)]
    return all(folders) and folders[0] != folders[1]


def _parts(name: str) -> tuple[str, ...]:
    return tuple(without_suffix(plain_path(name)).split("/"))


def _shared(
    sides: list[list[str]], parts: dict[str, tuple[str, ...]], depth: int | None
) -> list[_Group]:
    """Group the names that both sides end alike, to a depth or wholly."""
    groups: dict[tuple[str, ...], _Group] = defaultdict(lambda: ([], []))
    for side, names in enumerate(sides):
        for name in names:
            if len(parts[name]) >= (depth or 0):
                groups[parts[name][-(depth or 0) :]][side].append(name)
    return [group for group in groups.values() if all(group)]


def _without(sides: list[list[str]], groups: list[_Group]) -> list[list[str]]:
    taken = {name for ours, theirs in groups for name in (*ours, *theirs)}
    return [[name for name in side if name not in taken] for side in sides]


def _one_to_one(groups: list[_Group]) -> dict[str, str]:
    for group in groups:
        fewer, more = sorted(group, key=len)
        if len(more) > 1:
            raise LifeclefError(
                f"'{fewer[0]}' could be '{more[0]}' or '{more[1]}': the file name is not unique. "
                "Give both sides the same paths."
            )
    return {ours[0]: theirs[0] for ours, theirs in groups}

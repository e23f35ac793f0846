"""What a frozen network made of a file, kept so that a new head need not decode it again."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from lifeclef.common.errors import LifeclefError
from lifeclef.common.outputs import staged_file
from lifeclef.learn.attempts import CannotWorkError, alive
from lifeclef.learn.cache import files_key, is_stand_in, recipe_key
from lifeclef.learn.cache_space import EMBEDDINGS, cache_root, make_room
from lifeclef.learn.method import Features
from lifeclef.learn.packing import pack, unpack


def remembered(
    recipe: object,
    files: Sequence[Path],
    make: Callable[[], Iterable[Features]],
    is_sound: Callable[[], bool] = lambda: True,
) -> Iterator[Features]:
    """Yield what `make` yields, from the cache if the recipe's `repr` and the files are the same.

    It is kept once all of it has been taken, if it then `is_sound`.
    """
    if any(map(is_stand_in, files)):  # arrays leave nothing behind
        yield from make()
        return
    root, key = cache_root(), files_key(files)
    entry = root / EMBEDDINGS / recipe_key(recipe) / key[:2] / key[2:]
    if parts := _whole_parts(entry):
        for part in parts:
            alive()
            yield unpack(part) or {}
        return
    for features in make():
        parts.append(pack(features, compress=True))
        yield features
    if is_sound():
        _keep(root, entry, msgspec.msgpack.encode(parts))


def _whole_parts(entry: Path) -> list[bytes]:
    with suppress(OSError, msgspec.DecodeError):
        parts = msgspec.msgpack.decode(entry.read_bytes(), type=list[bytes])
        return parts if all(map(unpack, parts)) else []
    return []


def _keep(root: Path, entry: Path, content: bytes) -> None:
    try:
        if make_room(root, len(content)):
            with staged_file(entry, overwrite=True) as scratch:
                scratch.write_bytes(content)
    except CannotWorkError:
        raise
    except (OSError, LifeclefError):
        pass  # a cache that is full or read-only costs time, and no answer

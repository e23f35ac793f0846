"""Lossless files that stand in for arrays during one call.

Workers, the cache and every method then treat an array exactly as they treat a file.
"""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from lifeclef.common import media
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.errors import LifeclefError
from lifeclef.common.tables import Source
from lifeclef.learn.cache import STAND_INS
from lifeclef.learn.in_memory import Listing, Media, is_annotated, list_arrays
from lifeclef.learn.workers import Cluster, Workers

# Checks an array, writes it under a path that lacks its suffix, and gives the file.
Writer = Callable[[Any, str], Path]

_NAMING = ["file", "video", "path"]  # in annotations, the columns that say whose they are
_OF_THE_RECORDING = ["observation", "author", "date", "latitude", "longitude"]
_LONGEST_STEM = 150  # bytes


@dataclass
class StandIns:
    """The files of one call. Its folder is made only when the first array is met."""

    write: Writer
    write_annotated: Writer | None
    workers: Workers
    _stack: ExitStack
    _folders: dict[tuple[str, int], str] = field(default_factory=dict)
    _uses: Counter[tuple[str, str]] = field(default_factory=Counter)

    def files(self, data: Media, *, labelled: bool = False) -> list[Source]:
        """Give DATA that holds no arrays. With `labelled`, arrays need species or annotations."""
        sources: list[Source] = []
        for part in list_arrays(data, labelled=labelled):
            sources += self._written(part, labelled) if isinstance(part, Listing) else [part]
        return sources

    def optional(self, data: Media | None, *, labelled: bool = False) -> list[Source] | None:
        return None if data is None else self.files(data, labelled=labelled)

    def _written(self, listing: Listing, labelled: bool) -> list[Source]:
        if isinstance(self.workers, Cluster):
            raise LifeclefError(
                "A cluster cannot see arrays: give it files on a disk that it shares."
            )
        paths, annotations = {}, []
        for row, (query, one) in enumerate(zip(listing.rows["query"], listing.arrays, strict=True)):
            try:
                if labelled and is_annotated(one):
                    known = listing.rows.iloc[row].filter(_OF_THE_RECORDING)
                    annotations.append(self._annotated(one, self._stem(query), known))
                elif isinstance(one, str | os.PathLike):
                    paths[row] = os.fspath(one)
                else:
                    paths[row] = str(self.write(one, self._stem(query)))
            except LifeclefError as error:
                raise LifeclefError(f"The array '{query}': {error}.") from error
        rows = listing.rows.iloc[list(paths)].assign(path=list(paths.values()))
        return [rows, *annotations] if paths else [*annotations]

    def _annotated(
        self, one: tuple[Any, float, object], stem: str, known: "pd.Series[Any]"
    ) -> Path:
        """Write a recording with its annotations beside it, and give those."""
        if self.write_annotated is None or not isinstance(rows := one[2], pd.DataFrame):
            raise LifeclefError("only sounds and videos have annotations, and in a data frame")
        if (rows.filter(_NAMING).nunique() > 1).any():
            raise LifeclefError("its annotations name several files: give only its own")
        name, table = self.write_annotated(one, stem).name, Path(f"{stem}.csv")
        write_csv(rows.assign(**dict.fromkeys(_NAMING, name), **dict(known)), table)
        return table

    def _stem(self, query: str) -> str:
        """Keep a name and its folder, which tell a recording's time and a video's chapter."""
        parent, _, name = query.replace("\\", "/").rpartition("/")
        stem, suffix = media.split_suffix(name)
        stem = stem if suffix in media.MEDIA | media.VIDEOS else name
        stem = re.sub(r"[^\w #$()+-]", "_", stem or "_")
        stem = stem.encode()[:_LONGEST_STEM].decode(errors="ignore")
        self._uses[parent, stem.casefold()] += 1
        key = parent, self._uses[parent, stem.casefold()]
        if key not in self._folders:
            first = next(iter(self._folders.values()), None)
            self._folders[key] = tempfile.mkdtemp(dir=first) if first else self._scratch()
        return f"{self._folders[key]}/{stem}"

    def _scratch(self) -> str:
        scratch = tempfile.TemporaryDirectory(prefix=STAND_INS, ignore_cleanup_errors=True)
        return self._stack.enter_context(scratch)


@contextmanager
def stand_ins(
    write: Writer, write_annotated: Writer | None = None, *, workers: Workers = None
) -> Iterator[StandIns]:
    """The files are deleted when the block ends, however it ends."""
    with ExitStack() as stack:
        yield StandIns(write, write_annotated, workers, stack)

"""The seam between a task and the shared machinery."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, SupportsIndex

from lifeclef.common.arrays import Array, Floats, Ints

Features = Mapping[str, Array]


class Extractor(Protocol):
    """The work on one file that needs no fitting. It runs in workers, and its result is cached.

    A frozen dataclass: its `repr` is the cache's key, so it must change when the result does.
    """

    def __call__(self, path: Path) -> Features: ...


class FeatureStore(Protocol):
    def __getitem__(self, row: int, /) -> Features: ...


@dataclass(frozen=True)
class Examples:
    """Labelled records. Their features stay on disk until they are asked for."""

    store: FeatureStore
    rows: Ints  # into the store
    labels: Ints  # species, numbered from 0 with no gap
    groups: Ints  # observations: whatever a method holds out, it holds these out whole

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Features]:
        return (self.store[row] for row in self.rows)

    def __getitem__(self, position: SupportsIndex) -> Features:
        return self.store[self.rows[position]]


@dataclass(frozen=True)
class Scored:
    """What a scorer makes of some records."""

    scores: Floats  # (records, species); higher is likelier, on any scale
    embeddings: Floats  # (records, dimensions)


class Scorer(Protocol):
    """A fitted method. A record's scores never depend on the other records."""

    @property
    def extractor(self) -> Extractor: ...

    def score(self, records: Sequence[Features]) -> Scored: ...

    def save(self, folder: Path) -> None: ...


class Method(Protocol):
    """A way to learn species from labelled records.

    A frozen dataclass of settings, which a model folder stores and `load` is called on.
    """

    def extractor(self) -> Extractor: ...

    def fit(self, examples: Examples, seed: int) -> Scorer: ...

    def load(self, folder: Path) -> Scorer: ...

"""The seam between a task and the shared machinery."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import ClassVar, Protocol, SupportsIndex

import numpy as np

from lifeclef.common.arrays import Array, Bools, Floats, Ints

Features = Mapping[str, Array]
NO_SPECIES = -1  # as a label
FOLDS = 5


@dataclass(frozen=True)
class Credit:
    """Whose pretrained weights a model holds."""

    name: str
    revision: str
    licence: str


class Part:
    """Something that goes into a model folder. By default it has no weights."""

    def save(self, folder: Path) -> None:
        """Write the weights."""

    def credits(self) -> list[Credit]:
        return []


class Extractor(Part, ABC):
    """The work on one file that needs no fitting. It runs in workers, and its result is cached.

    A frozen dataclass: its `repr` is the cache's key, so it must change when the result does.
    """

    is_frozen_network: ClassVar[bool] = False  # if so, `predict` and `detect` cache it too

    @abstractmethod
    def __call__(self, path: Path) -> Features: ...


class FeatureStore(Protocol):
    def __getitem__(self, row: int, /) -> Features: ...


@dataclass(frozen=True)
class Examples:
    """Labelled records. Their features stay on disk until they are asked for."""

    store: FeatureStore
    rows: Ints  # into the store
    labels: Ints  # species; a method gets them numbered from 0 with no gap
    groups: Ints  # observations: whatever a method holds out, it holds these out whole
    unknowns: "Examples | None" = None  # in the same store: records of none of the species
    names: Sequence[Sequence[str]] = ()  # by row: a record's species, then those in its background

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Features]:
        return (self.store[row] for row in self.rows)

    def __getitem__(self, position: SupportsIndex) -> Features:
        return self.store[self.rows[position]]

    def background_labels(self) -> list[list[int]]:
        """Give, for each record, the species of these examples that are in its background."""
        names = [self.names[row] if self.names else [""] for row in self.rows]
        labels = {main: int(label) for (main, *_), label in zip(names, self.labels, strict=True)}
        return [[labels[name] for name in others if name in labels] for _, *others in names]

    def fingerprint(self) -> str:
        """Give a key that changes with any feature, label or group."""
        key = hashlib.sha256(self.labels.tobytes() + self.groups.tobytes())
        key.update(repr(self.background_labels()).encode())
        for features in chain(self, self.unknowns or ()):
            for name in sorted(features):
                key.update(features[name].tobytes())
        return key.hexdigest()

    def subset(self, chosen: Bools | Ints) -> "Examples":
        """Keep some, with their species' numbers and the unknowns as they are."""
        rows, labels, groups = self.rows[chosen], self.labels[chosen], self.groups[chosen]
        return replace(self, rows=rows, labels=labels, groups=groups)

    def thinned(self, most: int) -> "Examples":
        """Keep every n-th, so that no more than `most` are left."""
        return self.subset(np.arange(0, len(self), 1 + len(self) // most))

    def joined(self, other: "Examples") -> "Examples":
        """Add examples of the same store and the same numbers for species."""
        return replace(
            self,
            rows=np.concatenate([self.rows, other.rows]),
            labels=np.concatenate([self.labels, other.labels]),
            groups=np.concatenate([self.groups, other.groups]),
        )


@dataclass(frozen=True)
class Scored:
    """What a scorer makes of some records."""

    scores: Floats  # (records, species); higher is likelier, on any scale
    embeddings: Floats  # (records, dimensions); unless the method is slow, no label shaped them


class Scorer(Part, ABC):
    """A fitted method. A record's scores never depend on the other records."""

    @abstractmethod
    def score(self, records: Sequence[Features]) -> Scored: ...


class Method(ABC):
    """A way to learn species from labelled records.

    A frozen dataclass of settings, which a model folder stores and `load` is called on.
    """

    @property
    def is_slow(self) -> bool:
        """A slow method is scored on one hold-out, not on five folds."""
        return False

    @property
    def folds(self) -> int:
        """How many of the five folds it can afford to be scored on."""
        return 1 if self.is_slow else FOLDS

    @property
    def uses_all_cores(self) -> bool:
        """If not, several fits run side by side."""
        return self.is_slow

    @abstractmethod
    def extractor(self, model: Path | None = None) -> Extractor:
        """Make the extractor: from the files of a saved `model`, or else afresh."""

    @abstractmethod
    def fit(self, examples: Examples, seed: int) -> Scorer: ...

    @abstractmethod
    def load(self, folder: Path) -> Scorer: ...

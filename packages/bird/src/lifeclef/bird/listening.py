"""What every bird method's extractor can do, so that any model can scan a soundscape."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path

from lifeclef.common.arrays import Floats
from lifeclef.learn.method import Extractor, Features


class Listener(Extractor):
    """It describes a window of a soundscape just as it does a whole recording."""

    @property
    def window_seconds(self) -> float:
        """BirdCLEF's grid, and about the length of a song."""
        return 5.0

    @property
    @abstractmethod
    def rate(self) -> int: ...

    @property
    def frequencies(self) -> tuple[float, float]:
        """The range that it hears, in Hz."""
        return 0.0, self.rate / 2

    @abstractmethod
    def read(self, path: Path, seconds: float | None = None) -> Iterator[Floats]:
        """Yield mono sound at its rate, in pieces of `seconds` or of a length that suits it."""

    @abstractmethod
    def describe(self, sound: Iterable[Floats]) -> Features: ...

    def describe_window(self, sound: Floats) -> Features:
        return self.describe([sound])

    def __call__(self, path: Path) -> Features:
        return self.describe(self.read(path))

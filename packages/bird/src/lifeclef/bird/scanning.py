"""What a worker does with each recording of a scan. It imports little, to start quickly."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from lifeclef.bird.listening import Listener
from lifeclef.bird.presence import Presence, leaders, rivals_of
from lifeclef.common.arrays import Array, Ints
from lifeclef.learn.embeddings import remembered
from lifeclef.learn.method import Features, Scorer

_WINDOWS_AT_ONCE = 24
_SHORTEST_SHARE = 0.2  # of a window: a shorter end holds too little to measure the noise in


@dataclass(frozen=True)
class Scanner:
    """Scores a recording window by window, and keeps only what may become a detection."""

    listener: Listener
    scorer: Scorer
    presence: Presence
    species: Ints  # those to listen for
    least: float  # probability

    def __call__(self, path: Path) -> dict[str, Array]:
        """Give the `window`, `species` and `probability` of each find, and the file's `seconds`."""
        samples = 0

        def described() -> Iterator[Features]:
            nonlocal samples
            pieces = partial(self._pieces, path)
            is_kept = self.listener.is_frozen_network
            for piece in (
                remembered(("windows", self.listener), [path], pieces) if is_kept else pieces()
            ):
                samples += int(piece["samples"])
                if "sounds" in piece:
                    yield piece

        windows, done, finds, led = described(), 0, [], []
        while batch := list(islice(windows, _WINDOWS_AT_ONCE)):
            scores = self.scorer.score(batch).scores
            sounds = np.array([[features["sounds"]] for features in batch])  # no digital silence
            led.append(leaders(scores * sounds))
            listed = scores[:, self.species]
            rows, columns = np.nonzero(sounds & (self.presence.probabilities(listed) >= self.least))
            finds.append((done + rows, self.species[columns], listed[rows, columns]))
            done += len(batch)
        window, species, scores = map(np.concatenate, zip(*finds, strict=True))
        rivals = rivals_of(window, species, np.concatenate(led))
        return {
            "window": window,
            "species": species,
            "probability": self.presence.probabilities(
                self.presence.contest(scores, species, rivals)
            ),
            "seconds": np.asarray(samples / self.listener.rate),
        }

    def _pieces(self, path: Path) -> Iterator[Features]:
        """Yield each window's number of `samples`, and its features unless it is too short."""
        seconds = self.listener.window_seconds
        shortest = _SHORTEST_SHARE * seconds * self.listener.rate
        for number, sound in enumerate(self.listener.read(path, seconds)):
            piece = {"samples": np.asarray(len(sound))}
            if len(sound) >= shortest or not number:
                piece |= self.listener.describe_window(sound)
                piece["sounds"] = np.asarray(np.ptp(sound) > 0)
            yield piece

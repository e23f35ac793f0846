"""Clips to train on. They are kept in the cache, as files that any method can read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lifeclef.bird.audio import read_pieces, sample_rate
from lifeclef.bird.excerpts import cut, write_sound
from lifeclef.learn.cache import cache_folder, digest, file_state, is_whole, sealed

Span = tuple[float, float]
_WINDOW_SECONDS = 5
_MOST_WINDOWS = 120  # of one recording


def cache_clips(path: Path, spans: Sequence[Span]) -> dict[Span, str]:
    """Give the file of each span that lies within the recording."""
    state, folder = file_state(path), cache_folder().absolute() / "clips"
    files = [folder / f"{digest(f'{state} {start:.3f} {end:.3f}')}.wav" for start, end in spans]
    if not all(map(is_whole, files)):
        rate = sample_rate(path)
        for number, samples in cut(path, spans):
            with sealed(files[number]) as scratch:
                write_sound(samples, rate, scratch)
    return {span: str(file) for span, file in zip(spans, files, strict=True) if file.exists()}


@dataclass(frozen=True)
class SpanCutter:
    spans: Mapping[Path, Sequence[Span]]

    def __call__(self, path: Path) -> dict[Span, str]:
        return cache_clips(path, self.spans[path])


def cache_windows(path: Path) -> dict[Span, str]:
    """Cut windows from all over a long recording; of a short one, none."""
    count = sum(1 for _ in read_pieces(path, sample_rate(path), _WINDOW_SECONDS)) - 1
    if count < 2:
        return {}
    starts = _WINDOW_SECONDS * np.linspace(0, count - 1, min(count, _MOST_WINDOWS)).astype(int)
    return cache_clips(path, [(start, start + _WINDOW_SECONDS) for start in starts.tolist()])

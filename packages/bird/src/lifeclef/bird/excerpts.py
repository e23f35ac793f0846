"""Cutting spans out of recordings, at their own rate."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile

from lifeclef.bird.audio import read_pieces, sample_rate
from lifeclef.common.arrays import Floats

_PIECE_SECONDS = 10


def cut(path: Path, spans: Sequence[tuple[float, float]]) -> Iterator[tuple[int, Floats]]:
    """Yield the position in `spans`, and the mono samples, of each span that holds any sound.

    The file is decoded once, as far as the last span: seeking is not exact in every format.
    """
    rate = sample_rate(path)
    starts, ends = np.rint(np.reshape(spans, (-1, 2)).T * rate).astype(int)
    begun: dict[int, list[Floats]] = {}
    for number, piece in enumerate(read_pieces(path, rate, _PIECE_SECONDS)):
        first = number * _PIECE_SECONDS * rate
        last = first + len(piece)
        for span in np.flatnonzero((starts < last) & (ends > first)).tolist():
            part = piece[max(0, starts[span] - first) : ends[span] - first]
            begun.setdefault(span, []).append(part)
            if ends[span] <= last:
                yield span, np.concatenate(begun.pop(span))
        if last >= ends.max(initial=0):
            break
    yield from ((span, np.concatenate(parts)) for span, parts in begun.items())


def write_sound(samples: Floats, rate: int, path: Path) -> None:
    """Write a WAV file. 24 bits keep the faint sounds of a recorder at low gain."""
    with path.open("wb") as file:
        soundfile.write(file, samples.clip(-1, 1), rate, "PCM_24", format="WAV")

"""A few seconds of a recording, as a spectrogram and as MP3."""

import io
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile
import soxr
from PIL import Image

from lifeclef.bird.audio import read_pieces
from lifeclef.common.arrays import Floats
from lifeclef.common.errors import LifeclefError
from lifeclef.common.limits import check_sound

RATE = 24_000  # shows and plays up to 12 kHz, above nearly all bird song
_LEAST_SECONDS = 3  # a short call is hard to judge without what surrounds it
_SOUGHT_SECONDS = 60  # the loudest part is sought this far into a long span
_WINDOW = 512
_LEAST_DECIBELS, _MOST_DECIBELS = 20, 55  # from white to black
_PAPER, _INK = np.array([252, 251, 247]), np.array([16, 28, 44])


def excerpt(path: Path, span: tuple[float, float] | None, seconds: float) -> Floats:
    """Give mono samples of a span, or of the file, at `RATE`. They last `seconds` at most."""
    start, end = span or (0, _SOUGHT_SECONDS)
    length = min(max(end - start, min(_LEAST_SECONDS, seconds)), max(seconds, _SOUGHT_SECONDS))
    start = max(0, min(start, (start + end - length) / 2))
    samples = _read(path, start, start + length)
    if len(samples) < _WINDOW:
        raise LifeclefError(f"it holds no sound after {start:g} s")
    size = round(seconds * RATE)
    if len(samples) > size:
        energy = np.cumsum(np.diff(samples, prepend=0) ** 2, dtype=float)  # deaf to rumble
        first = int(np.argmax(energy[size:] - energy[:-size]))
        samples = samples[first : first + size]
    return samples - float(samples.mean())


def _read(path: Path, start: float, end: float) -> Floats:
    """Seek where libsndfile can, so that the last hour of a night comes as fast as the first."""
    with path.open("rb") as file, suppress(soundfile.LibsndfileError):
        with soundfile.SoundFile(file.fileno(), closefd=False) as sound:
            check_sound(rate := sound.samplerate, sound.channels)
            sound.seek(round(start * rate))
            frames = sound.read(round((end - start) * rate), "float32", always_2d=True)
        if len(frames):
            mono: Floats = soxr.resample(np.nan_to_num(frames.mean(axis=1)), rate, RATE, "MQ")
            return mono
    whole_seconds = islice(read_pieces(path, RATE, 1), int(start), int(end) + 1)
    samples = np.concatenate([np.zeros(0, np.float32), *whole_seconds])
    return samples[round(start % 1 * RATE) :][: round((end - start) * RATE)]


def spectrogram(samples: Floats, size: tuple[int, int]) -> Image.Image:
    """Draw dark on light, from 0 Hz to half of `RATE`, with the steady background left white."""
    starts = np.linspace(0, len(samples) - _WINDOW, max(size[0], 2 * len(samples) // _WINDOW))
    frames = samples[starts.astype(int)[:, None] + np.arange(_WINDOW)] * np.hanning(_WINDOW)
    power = np.abs(np.fft.rfft(frames)).T[::-1].astype(np.float32) ** 2
    power = np.asarray(Image.fromarray(power).resize(size, Image.Resampling.BILINEAR))
    decibels = 10 * np.log10(power + 1e-12)
    # A band's own median would also erase a steady trill, so it is held near that of all.
    usual = np.median(decibels)
    floor = np.median(decibels, axis=1, keepdims=True).clip(usual - 3, usual + 12)
    above = decibels - np.maximum(floor, decibels.max() - _MOST_DECIBELS)
    darkness = (above / max(np.quantile(above, 0.999), _LEAST_DECIBELS)).clip(0, 1)[..., None]
    shade = darkness**1.6  # fades the speckle of noise
    return Image.fromarray((_PAPER + (_INK - _PAPER) * shade).astype(np.uint8))


def mp3(samples: Floats) -> bytes:
    """Encode at a level that can be heard: recorders leave distant birds very faint."""
    file = io.BytesIO()
    level = 0.7 / max(float(np.abs(samples).max()), 1e-3)
    soundfile.write(file, samples * level, RATE, format="MP3", compression_level=0.75)
    return file.getvalue()

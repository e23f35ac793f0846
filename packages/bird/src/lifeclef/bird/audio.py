"""Decoding recordings of any format and length into mono pieces at one rate."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile
import soxr

from lifeclef.common.arrays import Floats
from lifeclef.common.errors import LifeclefError

Channel = Literal["mix", "right"]
Blocks = Iterator[tuple[int, Floats]]  # the rate, and (frames, channels) samples

# Left to itself, FFmpeg also opens playlists, and whatever files and addresses they name.
CONTAINERS = {"format_whitelist": "mov,aac,mp3,ogg,flac,wav,w64,aiff,caf,asf,matroska"}
_BLOCK_FRAMES = 65_536


def read_pieces(
    path: Path, rate: int, seconds: float, channel: Channel = "mix"
) -> Iterator[Floats]:
    """Yield float32 mono samples at `rate` Hz, `seconds` at a time; the last piece is shorter."""
    size = round(rate * seconds)
    waiting: list[Floats] = []
    count, total = 0, 0
    for block in _resample(_decode(path), rate, channel):
        waiting.append(block)
        count, total = count + len(block), total + len(block)
        while count >= size:
            samples = np.concatenate(waiting)
            yield samples[:size]
            waiting, count = [samples[size:]], count - size
    if not total:
        raise LifeclefError("it holds no sound")
    if count:
        yield np.concatenate(waiting)


def _resample(
    blocks: Iterable[tuple[int, Floats]], rate: int, channel: Channel
) -> Iterator[Floats]:
    for source_rate, same_rate in groupby(blocks, key=lambda block: block[0]):
        mono = (_to_mono(samples, channel) for _, samples in same_rate)
        if source_rate == rate:
            yield from mono
            continue
        stream = soxr.ResampleStream(source_rate, rate, 1)
        yield from map(stream.resample_chunk, mono)
        yield stream.resample_chunk(np.empty(0, np.float32), last=True)


def _to_mono(samples: Floats, channel: Channel) -> Floats:
    count = samples.shape[1]
    if count == 1 or channel == "right":
        mono = np.ascontiguousarray(samples[:, min(1, count - 1)])
    else:
        mono = samples @ np.full(count, 1 / count, np.float32)
    is_finite = np.isfinite(mono)  # float files can hold anything
    return mono if is_finite.all() else np.where(is_finite, mono, 0)


class _ForwardOnly(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after every read, which is slow and puts clicks into MP3."""

    def seekable(self) -> bool:
        return False


def _decode(path: Path) -> Blocks:
    try:
        file = _ForwardOnly(path)
    except (soundfile.LibsndfileError, TypeError):
        yield from _decode_with_ffmpeg(path)
        return
    with file:
        if not file.frames:  # a recorder that loses power never writes the length
            yield from _decode_with_ffmpeg(path)
        try:
            while len(samples := file.read(_BLOCK_FRAMES, "float32", always_2d=True)):
                yield file.samplerate, samples
        except soundfile.LibsndfileError as error:
            raise LifeclefError(f"it is damaged ({error.error_string.rstrip('.')})") from error


def _decode_with_ffmpeg(path: Path) -> Blocks:
    """For what libsndfile does not read, such as M4A."""
    import av

    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", options=CONTAINERS, metadata_errors="ignore") as container,
        ):
            if not container.streams.audio:
                raise LifeclefError("it has no sound track")
            to_float = av.AudioResampler("flt", frame_size=_BLOCK_FRAMES)
            for frame in chain(container.decode(audio=0), [None]):
                for block in to_float.resample(frame):
                    samples = np.asarray(block.to_ndarray(), np.float32)
                    yield block.sample_rate, samples.reshape(block.samples, -1)
    except av.FFmpegError as error:
        raise LifeclefError("it is not a recording, or is damaged") from error

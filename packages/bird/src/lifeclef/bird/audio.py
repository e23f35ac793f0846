"""Decoding recordings of any format and length into mono pieces at one rate."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO, Literal, TypeVar

import numpy as np
import soundfile
import soxr

from lifeclef.common.arrays import Floats
from lifeclef.common.errors import LifeclefError
from lifeclef.common.limits import check_sound
from lifeclef.learn.attempts import alive

Frame = TypeVar("Frame")
Channel = Literal["mix", "right"]
Blocks = Iterator[tuple[int, Floats]]  # the rate, and (frames, channels) samples

# Left to itself, FFmpeg also opens playlists, and whatever files and addresses they name.
CONTAINERS = {"format_whitelist": "mov,aac,mp3,ogg,flac,wav,w64,aiff,caf,asf,matroska"}
_BLOCK_FRAMES = 65_536
_TRAILER_BYTES = 4096  # of tags, which may follow the sound


def read_pieces(
    path: Path, rate: int, seconds: float, channel: Channel = "mix"
) -> Iterator[Floats]:
    """Yield float32 mono samples at `rate` Hz, `seconds` at a time; the last piece is shorter."""
    size = round(rate * seconds)
    waiting: list[Floats] = []
    count, total = 0, 0
    for block in _resample(_decode(path), rate, channel):
        alive()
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


def sample_rate(path: Path) -> int:
    """Give the rate at which a recording begins."""
    for rate, _ in _decode(path):
        return rate
    raise LifeclefError("it holds no sound")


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
    """libsndfile is the faster, but for Ogg. Where it gives up or stops short, FFmpeg goes on."""
    done, size = 0, path.stat().st_size
    with path.open("rb", buffering=0) as file, suppress(soundfile.LibsndfileError):
        kind, stated = file.read(4), int.from_bytes(file.read(4), "little")
        file.seek(0)
        # A recorder that loses power leaves a length that is too short.
        is_unclosed = kind == b"RIFF" and stated + _TRAILER_BYTES < size
        if kind != b"OggS" and not is_unclosed:
            with _ForwardOnly(file.fileno(), closefd=False) as sound:
                check_sound(sound.samplerate, sound.channels)
                while len(samples := sound.read(_BLOCK_FRAMES, "float32", always_2d=True)):
                    done += len(samples)
                    yield sound.samplerate, samples
                if done and size - file.tell() < _TRAILER_BYTES:
                    return
    for rate, samples in _decode_with_ffmpeg(path, size, is_unclosed):
        if len(samples) > done:
            yield rate, samples[done:]
        done = max(0, done - len(samples))


def _decode_with_ffmpeg(path: Path, size: int, ignore_length: bool) -> Blocks:
    import av

    options = CONTAINERS | {"ignore_length": str(int(ignore_length))}
    with path.open("rb") as file:
        try:
            with av.open(file, "r", options=options, metadata_errors="ignore") as container:
                if not container.streams.audio:
                    raise LifeclefError("it has no sound track")
                to_float, waiting = av.AudioResampler("fltp"), av.AudioFifo()
                for frame in _until_the_end(container.decode(audio=0), file, size):
                    if not waiting.samples:  # it refuses frames that differ from these
                        check_sound(frame.sample_rate, frame.layout.nb_channels)
                    frame.pts = None  # gaps are of no concern
                    waiting.write(frame)
                    if waiting.samples >= _BLOCK_FRAMES:
                        yield from _as_blocks(to_float.resample(waiting.read()))
                if waiting.samples:
                    yield from _as_blocks(to_float.resample(waiting.read()))
        except (av.FFmpegError, ValueError) as error:
            raise LifeclefError("it is not a recording, or is damaged") from error


def _as_blocks(frames: Iterable[Any]) -> Blocks:
    return ((frame.sample_rate, frame.to_ndarray().T) for frame in frames)


def _until_the_end(frames: Iterator[Frame], file: BinaryIO, size: int) -> Iterator[Frame]:
    """Forgive an error in the file's last bytes: a tag, or a frame that was cut off."""
    import av

    try:
        yield from frames
    except av.FFmpegError:
        if file.tell() < size:
            raise

"""The events that the default bird model finds among noise."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from benchmarks import inputs
from benchmarks.inputs import real_data
from lifeclef import bird
from lifeclef.bird.audio import read_pieces
from lifeclef.common.evaluation import evaluate
from lifeclef.common.records import read_records

RATE, GAP_SECONDS, NOISE_DB = 32_000, (10, 20), -20


def whole(path: Path) -> np.ndarray:
    sound = np.concatenate(list(read_pieces(path, RATE, 60)))
    return (sound - sound.mean()) / sound.std()


def lay_into_noise(kind: str, path: Path) -> pd.DataFrame:
    """Write the test recordings, in random order and off the grid, into a track of noise."""
    random, data = np.random.default_rng(0), real_data() / "bird"
    clips = [whole(clip) for clip in sorted((data / "noise").glob("*.ogg"))]
    rows, seconds = [], 0.0
    with soundfile.SoundFile(path, "w", RATE, 1, "FLOAT") as file:
        for record in (
            read_records(data / "xc/test.csv").sample(frac=1, random_state=0).itertuples()
        ):
            song, gap = whole(Path(record.path)), int(random.uniform(*GAP_SECONDS) * RATE)
            size = gap + len(song)
            if kind == "pink noise":
                hertz = np.fft.rfftfreq(size, 1 / RATE).clip(50)
                noise = np.fft.irfft(np.fft.rfft(random.normal(size=size)) / hertz**0.5, size)
            else:
                drawn = random.integers(len(clips), size=size // RATE)
                noise = np.concatenate([clips[number] for number in drawn])[:size]
            sound = noise / noise.std() * 10 ** (NOISE_DB / 20)
            sound[gap:] += song
            file.write(0.02 * sound)
            start, seconds = seconds + gap / RATE, seconds + size / RATE
            rows.append((path.name, start, seconds, record.species))
    return pd.DataFrame(rows, columns=["file", "start", "end", "species"])


def events(model: Path, scratch: Path) -> None:
    for kind in ("pink noise", "the noise clips"):
        truth = lay_into_noise(kind, scratch / "track.wav")
        found = bird.load(model).detect(scratch / "track.wav")
        scores = evaluate(found, truth)
        print(
            f"{len(truth)} recordings in {kind}: {scores['recall']:.1%} found, and "
            f"{scores['precision']:.1%} of {len(found)} events right"
        )
    found = bird.load(model).detect(real_data() / "bird/noise")
    print(f"Noise clips that get a species: {found['file'].unique().tolist()}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        events(inputs.model("bird"), Path(scratch))

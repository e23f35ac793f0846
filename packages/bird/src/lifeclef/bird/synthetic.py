"""Synthetic songs of made-up birds, for the demo and the tests."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from lifeclef.common.arrays import Floats

RATE = 22_050


@dataclass(frozen=True)
class Song:
    """A repeated note that glides between two pitches, in Hz, with vibrato."""

    start: float
    end: float
    note_seconds: float
    notes_per_second: float
    vibrato: float = 0

    def sing(self, random: np.random.Generator, seconds: float = 3.0) -> Floats:
        """Give one individual's version, at some distance, in wind."""
        pitch, tempo = random.normal(1, 0.05), random.normal(1, 0.08)
        time = np.arange(round(seconds * RATE)) / RATE
        progress = (
            (time * tempo + random.random()) % (1 / self.notes_per_second) / self.note_seconds
        )
        hertz = pitch * (self.start + (self.end - self.start) * progress.clip(0, 1))
        hertz += self.vibrato * np.sin(2 * np.pi * 30 * time)
        voice = np.sin(2 * np.pi * np.cumsum(hertz) / RATE) * np.sin(np.pi * progress.clip(0, 1))
        hiss = random.normal(size=len(time))
        wind = np.convolve(hiss, np.hanning(random.integers(5, 40)), "same")
        song: Floats = random.uniform(0.02, 0.2) * voice + 0.01 * hiss + 0.03 * wind / wind.std()
        return song


SONGS = {
    "Avis ascendens": Song(2500, 4500, 0.15, 3),
    "Avis descendens": Song(4500, 2500, 0.15, 3),
    "Avis gravis": Song(1200, 1000, 0.30, 2),
    "Avis rapida": Song(5500, 4000, 0.04, 12),
    "Avis similis": Song(2700, 4400, 0.13, 3.4),
    "Avis tremula": Song(3500, 3500, 0.40, 1.5, vibrato=400),
}


def write_species_folders(folder: Path, each: int = 15, seed: int = 0) -> None:
    """Write `each` recordings of every made-up species."""
    random = np.random.default_rng(seed)
    for number, (species, song) in enumerate(SONGS.items()):
        (folder / species).mkdir(parents=True)
        for take in range(each):
            name = f"synthetic-{number * each + take:03}.flac"
            soundfile.write(folder / species / name, song.sing(random), RATE)


def write_soundscape(path: Path, seconds: int = 180, seed: int = 1) -> None:
    """Write a recording in which each species sings in turn, and Audacity labels beside it."""
    random, names, labels = np.random.default_rng(seed), list(SONGS), []
    sound = 0.01 * random.normal(size=seconds * RATE)
    for turn, slot in enumerate(range(0, seconds - 15, 20)):
        species, start = names[turn % len(names)], slot + int(random.integers(1, 10))
        sound[start * RATE :][: 4 * RATE] += SONGS[species].sing(random, 4)
        labels.append(f"{start}\t{start + 4}\t{species}\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound, RATE)
    path.with_suffix(".txt").write_text("".join(labels), "utf-8")

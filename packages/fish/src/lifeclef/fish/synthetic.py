"""Synthetic fish of made-up species over a made-up reef, for the demo and the tests."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from PIL import Image

from lifeclef.common.arrays import Array, Floats
from lifeclef.fish.crops import cut
from lifeclef.fish.encoding import write_video

SIZE = (192, 144)
RATE = 10  # frames a second
_Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Fish:
    body: _Colour
    marks: _Colour
    bars: int
    depth: float  # as a share of its length

    def draw(self, pixels: Array, centre: Floats, length: float, heading: int) -> Floats:
        """Paint one, facing right (1) or left (-1), and give its x, y, width and height."""
        half = np.array([length, length * self.depth]) / 2

        def at(*points: tuple[float, float]) -> Array:
            return np.array(np.rint(centre + np.array(points) * half * (heading, 1)), np.int32)

        angles = np.linspace(0, 2 * np.pi, 24)
        body = zip(0.22 + 0.78 * np.cos(angles), np.sin(angles), strict=True)
        cv2.fillPoly(pixels, [at((-0.4, 0), (-1, 0.7), (-1, -0.7))], self.marks, cv2.LINE_AA)
        cv2.fillPoly(pixels, [at(*body)], self.body, cv2.LINE_AA)
        for across in np.linspace(-0.4, 0.85, self.bars + 2)[1:-1]:
            cv2.polylines(pixels, [at((across, -0.8), (across, 0.8))], False, self.marks, 2)
        return np.concatenate([centre - half, 2 * half])


FISH = {
    "Piscis aureus": Fish((245, 205, 40), (250, 240, 170), 0, 0.7),
    "Piscis fasciatus": Fish((235, 235, 230), (20, 20, 25), 3, 0.6),
    "Piscis niger": Fish((25, 25, 40), (70, 70, 90), 0, 0.45),
    "Piscis ruber": Fish((225, 70, 35), (250, 245, 240), 1, 0.5),
    "Piscis violaceus": Fish((150, 60, 200), (240, 200, 60), 0, 0.4),
    "Piscis viridis": Fish((130, 235, 70), (20, 90, 30), 2, 0.55),
}


def _reef(random: np.random.Generator) -> Array:
    width, height = SIZE
    water = np.add((50, 140, 170), random.integers(-20, 21, 3))
    down = np.linspace(0, 1, height)[:, None, None]
    skyline = cv2.resize(random.uniform(0.55, 0.9, (1, 7)), (width, 1))[..., None]
    rock = cv2.resize(random.uniform(0.6, 1.3, (24, 32)), SIZE)[..., None] * (125, 105, 85)
    return np.where(down > skyline, rock, water * (1.1 - 0.4 * down)).astype(np.uint8)


def _filmed(pixels: Array, random: np.random.Generator) -> Array:
    """Add a flicker and a sensor's noise."""
    noise = random.normal(0, 2, (*pixels.shape[:2], 1))
    filmed: Array = (pixels * random.normal(1, 0.015) + noise).clip(0, 255).astype(np.uint8)
    return filmed


def write_species_folders(folder: Path, each: int = 15, seed: int = 0) -> None:
    """Write `each` crops of every made-up species."""
    random = np.random.default_rng(seed)
    for number, (species, fish) in enumerate(FISH.items()):
        (folder / species).mkdir(parents=True)
        for take in range(each):
            pixels, centre = _reef(random), random.uniform(0.25, 0.75, 2) * SIZE
            box = fish.draw(pixels, centre, random.uniform(24, 40), random.choice([-1, 1]))
            crop = _filmed(cut(pixels, box / np.tile(SIZE, 2)), random)
            Image.fromarray(crop).save(
                folder / species / f"synthetic-{number * each + take:03}.png"
            )


def write_videos(
    folder: Path, count: int = 4, frames: int = 100, seed: int = 0, *, is_calm: bool = False
) -> None:
    """Write videos in which fish swim past, each with its FishCLEF XML.

    In a calm one, each species passes once, and no fish meets another.
    """
    random = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        path, truth = folder / f"synthetic-{seed}-{number}.mp4", ElementTree.Element("video")
        write_video(path, _swim(frames, truth, random, is_calm), SIZE)
        ElementTree.ElementTree(truth).write(path.with_suffix(".xml"))


def _swim(
    frames: int, truth: ElementTree.Element, random: np.random.Generator, is_calm: bool
) -> Iterator[tuple[float, Array]]:
    """Yield each frame's time and pixels, and note its fish in `truth`."""
    reef, (width, height) = _reef(random), SIZE
    names = [*FISH, *random.choice(list(FISH), frames // 25)]
    entries = random.permutation(np.linspace(-20, frames - 20, len(names)))
    lengths, speeds = random.uniform((24, 3.5), (38, 6), (len(names), 2)).T
    lanes, headings = random.uniform(0.15, 0.85, len(names)), random.choice([-1, 1], len(names))
    if is_calm:  # they come in turn, all from the left
        names, entries = list(FISH), np.linspace(0, frames - 45, len(FISH))
        lanes, speeds = np.resize([0.18, 0.5, 0.82], len(FISH)), np.full(len(FISH), 5.0)
        headings = np.ones(len(FISH), int)
    for frame in range(frames):
        pixels, listed = reef.copy(), ElementTree.SubElement(truth, "frame", id=str(frame))
        for track, name in enumerate(names):
            swum = (frame - entries[track]) * speeds[track]
            across = width / 2 + headings[track] * (swum - width / 2)
            centre = np.array([across, lanes[track] * height + 8 * np.sin(swum / 30)])
            box = FISH[name].draw(pixels, centre, lengths[track], headings[track])
            left, right = np.clip([box[0], box[0] + box[2]], 0, width)
            if (shown := (right - left) / box[2]) > 0.1:
                cells = np.rint([left, box[1], right - left, box[3], track, shown < 0.6]).astype(
                    int
                )
                keys = ("x", "y", "w", "h", "trackingId", "optional")
                attributes = dict(zip(keys, map(str, cells), strict=True))
                ElementTree.SubElement(listed, "object", attributes, fish_species=name)
        yield frame / RATE, _filmed(pixels, random)

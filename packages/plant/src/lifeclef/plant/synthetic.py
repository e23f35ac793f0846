"""Synthetic leaves of made-up plants, for the demo and the tests."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

_SIDE = 512


@dataclass(frozen=True)
class Leaf:
    width: float  # as a share of the length
    lobes: int
    teeth: int
    green: tuple[int, int, int]

    def draw(self, random: np.random.Generator) -> Image.Image:
        """Give one leaf, laid at some angle on a sheet."""
        angles = np.linspace(-np.pi, np.pi, 720)
        radii = 1 + 0.25 * np.cos(self.lobes * angles) + 0.04 * np.cos(self.teeth * angles)
        width = self.width * random.normal(1, 0.07)
        margin = radii * (np.cos(angles) + 1j * width * np.sin(angles)) / radii.max()
        placing = _SIDE * random.uniform(0.22, 0.33) * np.exp(1j * random.normal(-np.pi / 2, 0.4))

        def on_sheet(points: list[complex]) -> list[tuple[float, float]]:
            return [(z.real, z.imag) for z in np.array(points) * placing + _SIDE / 2 * (1 + 1j)]

        colour = np.add(self.green, random.integers(-12, 13, 3))
        picture = Image.new("RGB", (_SIDE, _SIDE), tuple(random.integers(235, 256, 3)))
        pen = ImageDraw.Draw(picture)
        pen.polygon(on_sheet(margin.tolist()), tuple(colour))
        pen.line(on_sheet([-1.3, margin[360]]), tuple(colour + 35), width=4)
        for tip in margin[60:-1:60]:
            pen.line(on_sheet([0.6 * tip.real - 0.2, 0.9 * tip]), tuple(colour + 25), width=2)
        return picture.reduce(2)


LEAVES = {
    "Folium angustum": Leaf(0.22, 0, 0, (90, 130, 90)),
    "Folium dentatum": Leaf(0.55, 0, 36, (40, 100, 50)),
    "Folium lobatum": Leaf(0.65, 9, 0, (90, 110, 30)),
    "Folium ovatum": Leaf(0.55, 0, 0, (60, 130, 40)),
    "Folium palmatum": Leaf(1.0, 5, 30, (130, 70, 40)),
    "Folium rotundum": Leaf(0.95, 0, 0, (130, 150, 50)),
}


def write_species_folders(folder: Path, each: int = 15, seed: int = 0) -> None:
    """Write `each` pictures of every made-up species."""
    random = np.random.default_rng(seed)
    for number, (species, leaf) in enumerate(LEAVES.items()):
        (folder / species).mkdir(parents=True)
        for take in range(each):
            leaf.draw(random).save(folder / species / f"synthetic-{number * each + take:03}.jpg")

"""A small run of each command that can resume, and its undisturbed result."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lifeclef import geo
from lifeclef.app.cli import main
from lifeclef.bird.synthetic import write_soundscape
from lifeclef.fish.synthetic import write_videos
from lifeclef.geo.synthetic import write_country


@dataclass
class LongRun:
    arguments: list[str]  # all but --out
    undisturbed: Path  # the folder of its run.csv


def make_long_runs(folder, bird_model, songs):
    for seed in range(8):
        write_soundscape(folder / f"recorders/{seed}.wav", seconds=30, seed=seed)
    (folder / "recorders/3-broken.wav").write_text("no sound")
    write_videos(folder / "videos", count=6, frames=30)
    write_country(folder, sites=80)
    geo.train(folder / "occurrences.csv", folder / "geo", method="knn")
    places = pd.read_csv(folder / "occurrences.csv")[["latitude", "longitude"]]
    places = places.sample(110_000, replace=True, random_state=0, ignore_index=True)  # 3 batches
    places += np.random.default_rng(0).integers(0, 5, places.shape) / 100
    places.round(4).to_csv(folder / "many.csv", index_label="id")
    runs = {}
    for name, arguments in {
        "bird predict": (bird_model, songs, "--unknown-share", "auto"),
        "bird detect": (bird_model, folder / "recorders", "--windows"),
        "fish detect": ("motion", folder / "videos"),
        "geo predict": (folder / "geo", folder / "many.csv", "--top", 2),
    }.items():
        runs[name] = LongRun([*name.split(), *map(str, arguments)], folder / name)
        with suppress(SystemExit):
            main([*runs[name].arguments, "--out", str(folder / name / "run.csv")])
    return runs


def assert_same_tables(folder, undisturbed):
    assert sorted(path.name for path in folder.iterdir()) == sorted(
        path.name for path in undisturbed.iterdir()
    )
    assert len((undisturbed / "run.csv").read_text().splitlines()) > 10
    for table in undisturbed.glob("*.csv"):
        is_same = (folder / table.name).read_bytes() == table.read_bytes()
        assert is_same, f"{folder / table.name} is not {table}"

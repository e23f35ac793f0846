"""How soon the review page shows the first of many synthetic predictions, and each next one."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.programs import Program, call, lifeclef, start
from benchmarks.table import Check, Row
from benchmarks.timing import Bench, benchmark, duration
from lifeclef.bird.synthetic import write_soundscape
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.origin import origin_bytes, origin_file
from lifeclef.fish.synthetic import write_videos
from lifeclef.plant.synthetic import LEAVES

SPECIES = np.array([f"Genus species{number}" for number in range(1000)])
KEYS, PAUSE = 12, 0.5  # seconds between keys: quicker than anyone judges
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# From the key going down to the frame in which the next record is drawn, by the page's own clock.
STOPWATCH = """() => {
  const stage = document.getElementById("stage");
  window.waits = [];
  addEventListener("keydown", (event) => (window.pressed = event.timeStamp), true);
  new MutationObserver(() =>
    requestAnimationFrame(() => waits.push(performance.now() - pressed))
  ).observe(stage, { childList: true });
}"""


def copies(original: Path, count: int) -> np.ndarray:
    """Link a file under many names, a thousand to a folder."""
    names = [f"{number // 1000}/{number}{original.suffix}" for number in range(count)]
    for number, name in enumerate(names):
        path = original.parent / "media" / name
        if number % 1000:
            os.link(original.parent / "media" / names[number // 1000 * 1000], path)
        else:
            path.parent.mkdir(parents=True)
            shutil.copy(original, path)
    return np.array(names)


def photos(folder: Path, count: int, random: np.random.Generator) -> pd.DataFrame:
    """Photos of 12 megapixels, with five species each."""
    leaf = np.asarray(next(iter(LEAVES.values())).draw(random).resize((4000, 3000)))
    grain = random.integers(0, 16, leaf.shape, np.uint8)
    Image.fromarray(np.maximum(leaf, grain) - grain).save(folder / "leaf.jpg", quality=90)
    ranks = np.tile(np.arange(1, 6), count)
    return pd.DataFrame(
        {
            "query": copies(folder / "leaf.jpg", count).repeat(5),
            "rank": ranks,
            "species": SPECIES[random.integers(995, size=count).repeat(5) + ranks - 1],
            "probability": random.uniform(0.1, 0.6, count).repeat(5) / ranks**2,
            "unknown": random.uniform(0, 0.1, count).repeat(5),
            "accepted": False,
        }
    )


def sounds(folder: Path, count: int, random: np.random.Generator) -> pd.DataFrame:
    """Recordings of ten minutes, with a hundred detections each."""
    write_soundscape(folder / "dawn.wav", seconds=600)
    starts = np.arange(count) % 100 * 5.0
    return pd.DataFrame(
        {
            "file": copies(folder / "dawn.wav", count // 100).repeat(100),
            "start": starts,
            "end": starts + 5,
            "species": random.choice(SPECIES, count),
            "probability": random.uniform(0.1, 1, count),
        }
    )


def tracks(folder: Path, count: int, random: np.random.Generator) -> pd.DataFrame:
    """Boxes, twenty to a track."""
    write_videos(folder, count=1)
    row, fish = np.arange(count), count // 20
    return pd.DataFrame(
        {
            "video": copies(next(folder.glob("*.mp4")), count // 1000).repeat(1000),
            "frame": row % 100,
            "track": row // 20,
            "x": random.integers(100, size=fish).repeat(20) + row % 20,
            "y": random.integers(80, size=fish).repeat(20),
            "width": 30,
            "height": 20,
            "score": 0.8,
            "species": random.choice(SPECIES[:20], fish).repeat(20),
            "probability": random.uniform(0.1, 1, fish).repeat(20),
        }
    )


@contextmanager
def opened(browser: Browser, server: Program, folder: Path) -> Iterator[tuple[Page, float]]:
    """Give the page, and the seconds from the program's start to the first record."""
    page, began = browser.new_page(), time.perf_counter()
    with start(server, folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            page.goto(process.stdout.readline().decode())
            page.wait_for_function("() => document.querySelector('#stage img')")
            yield page, time.perf_counter() - began
        finally:
            page.close()
            process.terminate()


def key_waits(page: Page, keys: int) -> list[float]:
    """Give the milliseconds from each key to the next record."""
    page.click("#queues :text('Sample')")  # here each key also brings a new estimate
    page.wait_for_selector("body[aria-busy=false]")
    page.evaluate(STOPWATCH)
    for number in range(keys):
        time.sleep(PAUSE)
        page.keyboard.press("yyn"[number % 3])
        page.wait_for_function("count => waits.length > count", arg=number)
    return page.evaluate("waits")


@benchmark("review")
def page(bench: Bench):
    large = bench.size(100_000, 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        for make, count in (sounds, 100), (sounds, large), (photos, large), (tracks, large):
            table = bench.folder() / "run.csv"
            write_csv(make(table.parent, count, np.random.default_rng(0)), table)
            origin_file(table).write_bytes(origin_bytes(table, "", [table.parent / "media"]))
            python = call(
                "app.review",
                "review({}, decisions='own.sqlite', port=0, browser=False)",
                table,
            )
            with opened(browser, python, bench.folder()) as (_, in_python):
                pass
            command = lifeclef("review", table, "--no-browser", "--port", 0)
            with opened(browser, command, bench.folder()) as (shown, first):
                waits = key_waits(shown, bench.size(KEYS, 1))
            checks = [
                Check(first, " s", most=2),
                Check(statistics.median(waits), " ms for the median key", most=100),
                Check(max(waits), " ms for the slowest"),
            ]
            job = f"`review`, the first of {count:,} predictions of {make.__name__}"
            yield Row(job, duration(first), duration(in_python), checks=checks)

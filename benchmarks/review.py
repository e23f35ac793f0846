"""How soon the review page shows the first of 100,000 synthetic predictions, and each next one."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import Browser, sync_playwright

from benchmarks.timing import LIFECLEF
from lifeclef.bird.synthetic import write_soundscape
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.origin import write_origin
from lifeclef.fish.synthetic import write_videos
from lifeclef.plant.synthetic import LEAVES

COUNT, SPECIES = 100_000, np.array([f"Genus species{number}" for number in range(1000)])
KEYS, PAUSE = 30, 0.5  # seconds between keys: quicker than anyone judges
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


def photos(folder: Path, random: np.random.Generator) -> pd.DataFrame:
    """Photos of 12 megapixels, with five species each."""
    leaf = np.asarray(next(iter(LEAVES.values())).draw(random).resize((4000, 3000)))
    grain = random.integers(0, 16, leaf.shape, np.uint8)
    Image.fromarray(np.maximum(leaf, grain) - grain).save(folder / "leaf.jpg", quality=90)
    ranks = np.tile(np.arange(1, 6), COUNT)
    return pd.DataFrame(
        {
            "query": copies(folder / "leaf.jpg", COUNT).repeat(5),
            "rank": ranks,
            "species": SPECIES[random.integers(995, size=COUNT).repeat(5) + ranks - 1],
            "probability": random.uniform(0.1, 0.6, COUNT).repeat(5) / ranks**2,
            "unknown": random.uniform(0, 0.1, COUNT).repeat(5),
            "accepted": False,
        }
    )


def sounds(folder: Path, random: np.random.Generator) -> pd.DataFrame:
    """Recordings of ten minutes, with a hundred detections each."""
    write_soundscape(folder / "dawn.wav", seconds=600)
    starts = np.arange(COUNT) % 100 * 5.0
    return pd.DataFrame(
        {
            "file": copies(folder / "dawn.wav", COUNT // 100).repeat(100),
            "start": starts,
            "end": starts + 5,
            "species": random.choice(SPECIES, COUNT),
            "probability": random.uniform(0.1, 1, COUNT),
        }
    )


def tracks(folder: Path, random: np.random.Generator) -> pd.DataFrame:
    """Boxes, twenty to a track."""
    write_videos(folder, count=1)
    row, count = np.arange(COUNT), COUNT // 20
    return pd.DataFrame(
        {
            "video": copies(next(folder.glob("*.mp4")), COUNT // 1000).repeat(1000),
            "frame": row % 100,
            "track": row // 20,
            "x": random.integers(100, size=count).repeat(20) + row % 20,
            "y": random.integers(80, size=count).repeat(20),
            "width": 30,
            "height": 20,
            "score": 0.8,
            "species": random.choice(SPECIES[:20], count).repeat(20),
            "probability": random.uniform(0.1, 1, count).repeat(20),
        }
    )


def measure(browser: Browser, table: Path) -> tuple[float, list[float]]:
    """Give the seconds from the command to the first record, and the milliseconds of each key."""
    page = browser.new_page()
    command = [*LIFECLEF, "review", str(table), "--no-browser", "--port", "0"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            page.goto(server.stdout.readline().decode())
            page.wait_for_function("() => document.querySelector('#stage img')")
            first = time.perf_counter() - start
            page.click("#queues :text('Sample')")  # here each key also brings a new estimate
            page.wait_for_selector("body[aria-busy=false]")
            page.evaluate(STOPWATCH)
            for number in range(KEYS):
                time.sleep(PAUSE)
                page.keyboard.press("yyn"[number % 3])
                page.wait_for_function("count => waits.length > count", arg=number)
            return first, page.evaluate("waits")
        finally:
            page.close()
            server.terminate()


def main() -> None:
    if not (chromium := shutil.which("chromium")):
        sys.exit("There is no chromium on PATH.")
    chosen = [make for make in (photos, sounds, tracks) if make.__name__ in sys.argv[1:]]
    print(f"{COUNT:,} predictions   first record   next record: median   slowest")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        for make in chosen or (photos, sounds, tracks):
            table = Path(scratch, make.__name__, "run.csv")
            table.parent.mkdir()
            write_csv(make(table.parent, np.random.default_rng(0)), table)
            write_origin(table, "", [table.parent / "media"])
            first, waits = measure(browser, table)
            usual, slowest = statistics.median(waits), max(waits)
            print(
                f"  {make.__name__:18}{first:11.2f} s{usual:19.0f} ms{slowest:7.0f} ms", flush=True
            )


if __name__ == "__main__":
    main()

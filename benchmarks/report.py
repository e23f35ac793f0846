"""The report and the exports of a synthetic season: 1,000 species at 60 sites, without media."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.programs import call, lifeclef
from benchmarks.timing import Bench, benchmark

SPECIES, SITES, DAYS = 1000, 60, 100


def write_season(folder: Path, count: int) -> None:
    random, sites = np.random.default_rng(0), [f"site{number}" for number in range(SITES)]
    days = pd.date_range("2024-03-01 05:00", periods=DAYS)
    files = pd.DataFrame([(f"{site}/{day:%j}.wav", day) for site in sites for day in days])
    files = files.set_axis(["file", "time"], axis="columns").assign(duration=3600)
    files.assign(time=files["time"].map(pd.Timestamp.isoformat)).to_csv(
        folder / "season.files.csv", index=False
    )
    names = ["Avis " + "".join(chr(97 + int(d)) for d in f"{n:03}") for n in range(SPECIES)]
    starts = random.integers(720, size=count) * 5
    rows = {"file": random.choice(files["file"], count), "start": starts, "end": starts + 5}
    rows |= {"species": random.choice(names, count), "probability": random.uniform(0.5, 1, count)}
    pd.DataFrame(rows).to_csv(folder / "season.csv", index=False)
    places = {"latitude": random.uniform(44, 49, SITES), "longitude": random.uniform(0, 6, SITES)}
    pd.DataFrame({"folder": sites, **places, "timezone": "Europe/Paris"}).to_csv(
        folder / "sites.csv", index=False
    )


@benchmark("report", "export")
def season(bench: Bench):
    for count in bench.sizes(1000, 100_000):
        write_season(folder := bench.folder(), count)
        table, sites = folder / "season.csv", folder / "sites.csv"
        given = table, "--deployments", sites, "--out"
        yield bench.time(
            f"`report`, {count:,} detections",
            lifeclef("report", *given, "report.html"),
            call("app.report", "write_report({}, 'report.html', deployments={})", table, sites),
        )
        for layout, out in ("darwin-core", "gbif.zip"), ("parquet", "all.parquet"):
            yield bench.time(
                f"`export --format {layout}`, {count:,} detections",
                lifeclef("export", *given, out, "--format", layout),
                call(
                    "app.exports", "export({}, {}, {}, deployments={})", table, layout, out, sites
                ),
            )

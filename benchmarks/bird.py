"""The bird front end against librosa, and the commands, on the real recordings."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.peers import librosa_features
from benchmarks.timing import LIFECLEF, peak_megabytes, process, race, real_data
from lifeclef import bird
from lifeclef.bird.audio import read_pieces
from lifeclef.bird.mfcc import mfcc_with_deltas

FOLDER_TO_FEATURES = """
import sys
from pathlib import Path
from lifeclef.bird.baseline import MfccStatistics
from lifeclef.learn.workers import map_files
print(len(list(map_files(MfccStatistics(), sorted(map(str, Path(sys.argv[1]).rglob("*.*")))))))
"""


def front_end(recordings: Path) -> None:
    clips = [next(read_pieces(path, 44_100, 600)) for path in sorted(recordings.rglob("*.*"))]
    for title, sounds in (
        ("the clips", clips),
        ("one 10-minute file", [np.concatenate(clips)[:26_460_000]]),
    ):
        with threadpool_limits(1):
            race(
                f"MFCC and deltas of {title}, on one core",
                {
                    name: lambda compute=compute, sounds=sounds: [compute(s) for s in sounds]
                    for name, compute in (
                        ("lifeclef", mfcc_with_deltas),
                        ("librosa", librosa_features.mfcc_with_deltas),
                    )
                },
            )


def folder_to_features(recordings: Path, scratch: Path) -> None:
    for copies in (1, 5):
        folder = scratch / f"copies{copies}"
        for copy in range(copies):
            shutil.copytree(recordings, folder / str(copy))
        one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # which suits its pool
        race(
            f"A folder of {len(list(folder.rglob('*.*')))} recordings to features, on all cores",
            {
                "lifeclef": process(sys.executable, "-c", FOLDER_TO_FEATURES, folder),
                "librosa script": process(
                    sys.executable, librosa_features.__file__, folder, **one_thread
                ),
            },
            rounds=2,
        )


def commands(xc: Path, scratch: Path) -> None:
    model, out = scratch / "model", ("--out", scratch / "run.csv", "--overwrite")
    train = (*LIFECLEF, "bird", "train", xc / "train.csv", "--out", model, "--overwrite")
    train += ("--method", "mfcc")
    one_file = next((xc / "test").rglob("*.ogg"))

    def cold() -> None:
        process(*train, LIFECLEF_CACHE=tempfile.mkdtemp(dir=scratch))()

    for title, run in {
        "lifeclef --help": process(*LIFECLEF, "--help"),
        "train, cold cache": cold,
        "train, warm cache": process(*train, LIFECLEF_CACHE=str(scratch / "cache")),
        "predict, one file": process(*LIFECLEF, "bird", "predict", model, one_file, *out),
        "predict, the test set": process(*LIFECLEF, "bird", "predict", model, xc / "test", *out),
        "predict, the test set, in Python": lambda: bird.load(model).predict(xc / "test"),
    }.items():
        race(title, {"lifeclef": run}, rounds=2)
    memory = peak_megabytes(*train, LIFECLEF_CACHE=tempfile.mkdtemp(dir=scratch))
    print(f"\ntrain, cold cache: {memory:.0f} MB with its workers")


if __name__ == "__main__":
    xc = real_data() / "bird/xc"
    with tempfile.TemporaryDirectory() as scratch:
        front_end(xc / "train")
        folder_to_features(xc / "train", Path(scratch))
        commands(xc, Path(scratch))

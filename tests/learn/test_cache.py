import os
import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lifeclef.learn import cache, cache_space
from lifeclef.learn.embeddings import remembered
from lifeclef.learn.encoders import VectorMethod
from lifeclef.learn.task import Task
from toy_task import FrozenNumbers, reads, write_blobs

KEY = "0123456789abcdef" * 2


@dataclass(frozen=True)
class Frozen(VectorMethod):
    def extractor(self, model=None):
        return FrozenNumbers()


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("LIFECLEF_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/lifeclef-cache"


def noise(path, made=None, size=1000):
    def make():
        (made if made is not None else []).append(path)
        yield {"vector": np.random.default_rng(0).random(size)}
        yield {"end": np.array(1)}

    return [{name: a.tolist() for name, a in one.items()} for one in remembered("r", [path], make)]


def test_a_new_head_answers_without_reading_the_files_again(tmp_path):
    task = Task("toy", frozenset({".wav"}), {"frozen": Frozen()})
    old, new = (task.train(write_blobs(tmp_path / str(n), [4] * n)) for n in (2, 3))
    season = write_blobs(tmp_path / "season", [5], seed=1)
    old.predict(season)
    (season / "s0/.reads").unlink()
    (season / "s0/003.wav").write_text((season / "s0/004.wav").read_text())
    run = new.predict(season)
    assert [name for name, _ in reads(season / "s0")] == ["003.wav"]
    cache.clear()
    pd.testing.assert_frame_equal(run, new.predict(season))
    assert len(reads(season / "s0")) == 6


def test_any_damage_to_an_entry_makes_it_again(root, write):
    path, made, chance = write("a.wav"), [], random.Random(0)
    wanted = noise(path, made, size=20)
    (entry,) = root.glob("embeddings/*/*/*")
    whole = entry.read_bytes()
    assert (noise(path, made, size=20), len(made)) == (wanted, 1)
    for place in range(len(whole)):
        flipped = bytearray(whole)
        flipped[place] ^= 1 << chance.randrange(8)
        for damaged in (flipped, whole[:place]):
            entry.write_bytes(damaged)
            assert noise(path, size=20) == wanted


def test_recorders_cards_are_told_apart_where_names_sizes_and_times_are_the_same(
    write, monkeypatch
):
    path, stat = write("20240501_060000.WAV", "wren" * 9), Path.stat

    def on_fat(path, **options):
        status = stat(path, **options)
        return os.stat_result(status, {"st_mtime_ns": 2 * 10**9, "st_ctime_ns": 2 * 10**9})

    monkeypatch.setattr(Path, "stat", on_fat)
    first = cache.file_state(path)
    assert cache.file_state(write(path.name, "wren" * 9)) == first
    assert cache.file_state(write(path.name, "rook" * 9)) != first


def test_a_sealed_file_knows_its_damage_and_the_first_maker_wins(root):
    path = root / "networks" / KEY / "network.onnx"
    with cache.sealed(path) as slower:
        slower.write_text("second")
        with cache.sealed(path) as quicker:
            quicker.write_text("first")
    assert (path.read_text(), cache.is_whole(path)) == ("first", True)
    path.write_text("fjrst")
    assert not cache.is_whole(path)


def test_the_oldest_entries_go_at_the_limit(root, write, monkeypatch):
    monkeypatch.setenv("LIFECLEF_CACHE_GB", "0,0002")
    paths, seen = [write(f"{number}.wav") for number in range(60)], set()
    for number, path in enumerate(paths):
        noise(path)
        (entry,) = set(root.glob("embeddings/*/*/*")) - seen
        os.utime(entry, (number, number))
        seen.add(entry)
        assert cache.usage().size <= 200_000
    assert cache.usage().size > 150_000
    made = []
    for path in (paths[-15], paths[-1], paths[0]):
        noise(path, made)
    assert made == [paths[0]]


def test_another_runs_files_stay_until_it_ends_and_are_then_trimmed(root, write, cli, monkeypatch):
    monkeypatch.setenv("LIFECLEF_CACHE_GB", "0.0002")
    features = write(f"cache/lifeclef-cache/features/{KEY}/ab/cd", bytes(300_000))
    script = (
        "from lifeclef.learn.cache_space import *;"
        "lease(cache_root()); input('held\\n'); trim_at_exit()"
    )
    write("cache/lifeclef-cache/lease", "damage that is no database")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as training:
        training.stdout.readline()
        cache_space.trim(root, 1000)
        assert noise(write("a.wav"))
        assert not list(root.glob("embeddings/*"))  # there is no room
        outcome = cli("cache", "--clear")
        assert (outcome.status, "A run is using" in outcome.err) == (1, True)
        assert features.exists()
        training.communicate(b"\n")
    assert not features.exists()


def test_two_runs_at_once_share_a_small_cache(root, write, monkeypatch):
    monkeypatch.setenv("LIFECLEF_CACHE_GB", "0.0002")
    script = """
import sys, numpy as np, pathlib
from lifeclef.learn.embeddings import remembered
for path in map(pathlib.Path, sys.argv[1:] * 5):
    vector = np.random.default_rng(int(path.stem)).random(900)
    (found,) = remembered("r", [path], lambda: [{"vector": vector}])
    assert (found["vector"] == vector).all()
"""
    paths = [write(f"{number}.wav") for number in range(40)]
    runs = [subprocess.Popen([sys.executable, "-c", script, *paths]) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert 0 < cache.usage().size < 220_000


def test_the_command_shows_and_clears_only_what_is_ours(root, write, cli):
    noise(write("a.wav"))
    write(f"cache/lifeclef-cache/clips/{KEY}.wav", bytes(5000))
    kept = [
        write(f"cache/{name}")
        for name in (f"clips/{KEY}.wav", "lifeclef-cache/downloads/birdnet/a")
    ]
    shown = cli("cache").out
    assert "holds 16.4 kB; its limit is 10.0 GB" in shown
    assert [line.split()[0] for line in shown.splitlines()[1:]] == ["embeddings", "clips"]
    assert "holds 0 bytes" in cli("cache", "--clear").out
    assert {path for path in root.parent.rglob("*") if path.is_file()} == set(kept)


def test_a_limit_that_is_no_number_is_named(cli, monkeypatch):
    monkeypatch.setenv("LIFECLEF_CACHE_GB", "lots")
    assert "LIFECLEF_CACHE_GB is 'lots'" in cli("cache").err


def test_a_cache_that_cannot_be_written_costs_no_answer(root, write):
    write("cache", "a file")
    assert len(noise(write("a.wav"))) == 2

"""A real Ray of two nodes gives the answers of local workers, even if one node is killed."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from benchmarks.ray_sandbox import ISOLATED, can_isolate

from long_runs import assert_same_tables
from toy_task import TOY, write_blobs

SCRIPT = Path(__file__).with_name("on_two_nodes.py")


@pytest.mark.skipif(not can_isolate(), reason="needs Ray and a network namespace")
def test_two_nodes_answer_as_local_workers_do(long_runs, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("LIFECLEF_CACHE", str(tmp_path / "cache"))
    TOY.train(write_blobs(tmp_path / "old", [6, 6]), "toy")
    write_blobs(tmp_path / "new", [120], seed=1)
    (tmp_path / "new/s0/110.wav").write_text("crash")
    local = TOY.load("toy").write_predictions("new", "toy-local.csv")
    assert [one.query for one in local.skipped] == ["s0/110.wav"]
    (tmp_path / "new/s0/.reads").unlink()

    chosen = ["bird detect", "fish detect", "geo predict"]
    commands = [[*long_runs[name].arguments, "--out", f"{name}/run.csv"] for name in chosen]
    paths = os.pathsep.join(sys.path)
    done = subprocess.run(
        [*ISOLATED, sys.executable, SCRIPT, json.dumps(commands)],
        env=os.environ | {"PYTHONPATH": paths, "TOY_SECONDS": "0.04"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr

    for name in chosen:
        assert_same_tables(tmp_path / name, long_runs[name].undisturbed)
    for ending in (".csv", ".skipped.csv"):
        assert Path(f"toy-ray{ending}").read_text() == Path(f"toy-local{ending}").read_text()
    notes = json.loads(Path("notes.json").read_text())
    assert notes["read before the kill"] < 100 < notes["read in all"]
    assert "does not see /proc/self" in notes["a file that only the driver sees"]


def test_without_ray_the_way_to_install_it_is_named(cli, bird_model, songs, monkeypatch):
    assert "ray" not in sys.modules
    monkeypatch.setitem(sys.modules, "ray", None)
    outcome = cli("bird", "predict", bird_model, songs, "--out", "run.csv", "--cluster", "auto")
    assert (outcome.status, '".[ray]"' in outcome.err) == (1, True)
    assert not list(Path().iterdir())

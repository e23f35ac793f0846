"""Two real processes under torchrun, which talk over loopback. They run this file."""

import json
import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from lifeclef import plant
from lifeclef.learn.networks.steps import Course, run_steps
from lifeclef.learn.schedule import Schedule

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback")


def tune(folder, out):
    method = plant.TASK.configure("cnn", tuning_size=64, size=64)
    method = replace(method, schedule=replace(method.schedule, batch=5))  # shares of 2 and 3
    options = {"backbone": folder / "backbone", "steps": 10, "workers": 1, "device": "cpu"}
    return plant.train(folder / "data", folder / out, method=method, **options)


def descend(log, checkpoint):
    """Plain descent, which unlike Adam shows a wrong scale. It stops early, and then resumes."""

    def batch_of_rows(rows):
        def make(random):
            inputs = random.normal(size=(5, 3)).astype(np.float32)[rows]
            with log.open("a") as file:
                print(os.environ.get("RANK"), len(inputs), file=file)
            return [inputs]

        return make

    results = []
    for scores in [1, 2, 0, 0, 0], [3] * 9:
        torch.manual_seed(0)
        model, scores = torch.nn.Linear(3, 1), iter(scores)
        course = Course(
            model,
            torch.optim.SGD(model.parameters(), 0.01),
            batch_of_rows(slice(None)),
            lambda inputs, model=model: (model(inputs)[:, 0] - inputs[:, 0]).square().mean(),
            lambda scores=scores: (next(scores), 0),
            batch_of_rows,
        )
        kept = run_steps(course, Schedule(0, 20, batch=5, rate=0), 0, 0, checkpoint)
        results += [kept, *model.weight[0].tolist()]
    return results


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    from lifeclef.plant.synthetic import write_species_folders
    from tiny_networks import save_timm

    folder = tmp_path_factory.mktemp("team")
    write_species_folders(folder / "data", each=5)
    save_timm("test_resnet", folder / "backbone")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = (
        f"--nproc-per-node 2 --master-addr 127.0.0.1 --local-addr 127.0.0.1 --master-port {port}"
    )
    done = subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *launch.split(), __file__, folder],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "LIFECLEF_CACHE": str(folder / "cache")},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


def test_two_processes_tune_the_network_that_one_would(team):
    folder, _ = team
    alone, shared = tune(folder, "alone"), plant.load(folder / "shared", device="cpu")
    fold = alone.findings.held_out.models[0][0].encoder.tuned  # which was taught a little less
    picture = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    ours, theirs = (model.scorer.encoder.tuned.network(picture) for model in (alone, shared))
    other = fold.network(picture)
    assert np.linalg.norm(ours - theirs) < 0.01 * np.linalg.norm(ours - other)


def test_each_makes_its_share_and_they_stop_and_resume_together(team, tmp_path):
    folder, printed = team
    alone = descend(tmp_path / "log", tmp_path / "checkpoint")
    assert alone[::4] == [4, 20]
    assert json.loads(printed) == pytest.approx(alone, abs=1e-6)  # so only one has printed
    assert set((folder / "log").read_text().splitlines()) == {"0 2", "1 3"}


if __name__ == "__main__":
    shared_folder = Path(sys.argv[1])
    tune(shared_folder, "shared")
    print(descend(shared_folder / "log", shared_folder / "checkpoint"))

"""Runs on a two-node Ray, for test_cluster.py. It leaves what they made in the working folder."""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.ray_sandbox import ray_cluster

from lifeclef.app.cli import main
from lifeclef.common.errors import LifeclefError
from lifeclef.learn.workers import Cluster, map_files
from toy_task import TOY, reads


def kill_at_work(cluster, node, notes):
    """Wait until both nodes have read files, and kill one with all its processes."""
    while len({pid for _, pid in reads(Path("new/s0"))}) < 2:
        time.sleep(0.01)
    notes["read before the kill"] = len(reads(Path("new/s0")))
    cluster.remove_node(node, allow_graceful=False)


def run_all():
    notes = {}
    # Ray takes half a minute to give a node up, unless it is told otherwise.
    os.environ.update(RAY_health_check_period_ms="500", RAY_health_check_failure_threshold="3")
    with ray_cluster(1, 1) as cluster:
        workers = Cluster(cluster.address)
        for arguments in json.loads(sys.argv[1]):
            with suppress(SystemExit):
                main([*arguments, "--cluster", cluster.address])

        try:
            list(map_files(Path.read_text, [f"/proc/self/task/{os.getpid()}/status"], workers))
        except LifeclefError as error:
            notes["a file that only the driver sees"] = str(error)

        (second,) = cluster.worker_nodes
        killer = threading.Thread(target=kill_at_work, args=(cluster, second, notes), daemon=True)
        killer.start()
        TOY.load("toy").write_predictions("new", "toy-ray.csv", workers=workers)
        killer.join(10)
        notes["read in all"] = len(reads(Path("new/s0")))
    Path("notes.json").write_text(json.dumps(notes))


if __name__ == "__main__":
    run_all()

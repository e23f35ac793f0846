"""A real Ray cluster for tests and benchmarks, which can reach nothing but itself.

Left alone, Ray probes cloud metadata addresses and posts usage reports, even with its statistics
off. So it starts only in a network namespace that has nothing but loopback.
"""

import os
import socket
import struct
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from pathlib import Path
from shutil import which

# With process ids of its own, all of Ray ends when the program does.
ISOLATED = ("unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child")
_SET_FLAGS, _UP = 0x8914, 0x1  # SIOCSIFFLAGS and IFF_UP


def can_isolate() -> bool:
    if not (which("unshare") and find_spec("ray")):
        return False
    return subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0


class _Sink(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.send_response(200)
        self.end_headers()


@contextmanager
def ray_cluster(*cores: int):
    """In a program that runs under ISOLATED, start a node with each number of cores."""
    import fcntl

    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise SystemExit("Ray starts only in a network namespace with nothing but loopback.")
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    sink = HTTPServer(("127.0.0.1", 0), _Sink)
    threading.Thread(target=sink.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ.update(
            HOME=home,
            RAY_TMPDIR=home,
            RAY_USAGE_STATS_ENABLED="0",
            RAY_USAGE_STATS_REPORT_URL=f"http://127.0.0.1:{sink.server_port}/",
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        )
        import ray
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        for count in cores:
            cluster.add_node(num_cpus=count, include_dashboard=False, object_store_memory=10**8)
        try:
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()

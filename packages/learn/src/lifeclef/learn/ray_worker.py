"""A worker on a node of a Ray cluster that the user has started."""

import os
import socket
from concurrent.futures import Future
from typing import Any
from urllib.parse import urlsplit

from lifeclef.common.errors import LifeclefError
from lifeclef.learn import attempts
from lifeclef.learn.attempts import CannotWorkError

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
# Else under `uv run` Ray uploads the working folder, with all the user's data.
os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
try:
    import ray
except ImportError as error:
    raise LifeclefError(
        'A cluster needs Ray: in a clone of lifeclef, run pip install ".[ray]".'
    ) from error

_CONNECT_SECONDS = 10
_OF_THE_CACHE = ("LIFECLEF_CACHE", "LIFECLEF_CACHE_GB")
_SHARED_GPUS = {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}  # as on one machine


def connect(address: str) -> int:
    """Join the cluster, unless this process already is in one, and give its number of cores."""
    if not ray.is_initialized():
        try:
            if address != "auto":
                _knock(address)
            ray.init(address, log_to_driver=False, logging_level="ERROR")
        except (OSError, ValueError) as error:
            raise LifeclefError(
                f"No Ray cluster lets this machine in at '{address}'. Start one with `ray start "
                "--head`, and give its HOST:PORT. Every machine needs the same ~/.ray/auth_token."
            ) from error
        except (RuntimeError, ray.exceptions.RayError) as error:  # another version, or no token
            raise LifeclefError(f"The cluster at {address} cannot be joined: {error}") from error
    if not (cores := int(ray.cluster_resources().get("CPU", 0))):
        raise LifeclefError(f"The cluster at {address} has no cores: add a node with `ray start`.")
    return cores


def _knock(address: str) -> None:
    """Ray itself tries a wrong address for many minutes."""
    place = urlsplit(f"//{address}")
    if not (place.hostname and place.port):
        raise ValueError(address)
    socket.create_connection((place.hostname, place.port), _CONNECT_SECONDS).close()


class _Actor:
    def start(self, work: bytes) -> str:
        attempts.start(work)
        return str(ray.get_runtime_context().get_node_id())

    def attempt(self, item: object, patience: float) -> Any:
        return attempts.attempt(item, patience)


class RayWorker:
    """It waits for a free core, so a node that comes back is used again."""

    def __init__(self, work: bytes) -> None:
        cache = {name: os.environ[name] for name in _OF_THE_CACHE if name in os.environ}
        environment = {"env_vars": attempts.ENVIRONMENT | _SHARED_GPUS | cache}
        actor = ray.remote(num_cpus=1, runtime_env=environment)(_Actor)
        self._actor: Any = actor.remote()
        self.started: Future[Any] = self._actor.start.remote(work).future()

    def submit(self, item: object, patience: float) -> Future[Any]:
        future: Future[Any] = self._actor.attempt.remote(item, patience).future()
        return future

    def blames_job(self, error: BaseException) -> bool:
        if isinstance(error, ray.exceptions.RayTaskError):
            raise CannotWorkError(
                f"On a node of the cluster: {error.cause} Every node needs the same lifeclef, and "
                "the files and the model under the same paths."
            ) from error
        if not isinstance(error, ray.exceptions.RayError):
            raise error
        alive = {node["NodeID"] for node in ray.nodes() if node["Alive"]}
        return self.started.result() in alive

    def stop(self) -> None:
        ray.kill(self._actor)

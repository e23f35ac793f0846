"""What a benchmark is, and how it times lifeclef beside its peers."""

import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from benchmarks.programs import Program, Run, run
from benchmarks.table import Check, Row

Size = TypeVar("Size")
Contestant = Program | Callable[[], object]  # a function is timed in this process


@dataclass(frozen=True)
class Bench:
    """What a benchmark is given: an empty folder, and whether this is only a trial."""

    scratch: Path
    is_tiny: bool = False

    def size(self, full: Size, tiny: Size) -> Size:
        return tiny if self.is_tiny else full

    def sizes(self, small: Size, *larger: Size) -> tuple[Size, ...]:
        return self.size((small, *larger), (small,))

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def run(self, contestant: Contestant, cores: Sequence[int] | None = None) -> Run:
        """Run a program in a new folder: its cache is empty, and a relative --out is new."""
        if isinstance(contestant, Program):
            return run(contestant, self.folder(), cores)
        began = time.perf_counter()
        contestant()
        return Run(time.perf_counter() - began)

    def time(
        self,
        job: str,
        command: Contestant | None = None,
        python: Contestant | None = None,
        peers: Mapping[str, Contestant] | None = None,
        *,
        rounds: int = 1,
        cores: Sequence[int] | None = None,
        faster: float | None = None,
        seconds: float | None = None,
        megabytes: float | None = None,
    ) -> Row:
        """Run each in turn, and keep its best round.

        The targets are for the command, or without one for the Python call. `faster` is the
        least ratio to the quickest peer.
        """
        peers = peers or {}
        entrants = {"command": command, "python": python, **peers}
        runs = {name: [] for name, contestant in entrants.items() if contestant}
        for _ in range(self.size(rounds, 1)):
            for name in runs:
                runs[name].append(self.run(entrants[name], cores))
        best = {name: min(one.seconds for one in all_) for name, all_ in runs.items()}
        ours, checks = "command" if command else "python", []
        if peers:
            checks.append(Check(min(map(best.get, peers)) / best[ours], "x the peer", faster))
        if seconds:
            checks.append(Check(best[ours], " s", most=seconds))
        if megabytes:
            checks.append(Check(max(one.megabytes for one in runs[ours]), " MB", most=megabytes))
        texts = {name: duration(value) for name, value in best.items()}
        theirs = "; ".join(f"{name} {texts[name]}" for name in peers)
        return Row(job, texts.get("command", ""), texts.get("python", ""), theirs, checks)


@dataclass(frozen=True)
class Benchmark:
    """A function that yields rows, and the commands that it times."""

    measure: Callable[[Bench], Iterator[Row]]
    commands: Sequence[str]
    is_slow: bool


def benchmark(*commands: str, slow: bool = False) -> Callable[..., Benchmark]:
    """Mark a function as a benchmark. A slow one runs only when it is asked for."""
    return lambda measure: Benchmark(measure, commands, slow)


def duration(seconds: float) -> str:
    return f"{seconds:.{2 if seconds < 10 else 1}f} s"

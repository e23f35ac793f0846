"""The table of current figures, which stands between two markers in the docs."""

import os
import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

BEGIN, END = "<!-- written by nox -s bench -->", "<!-- end of what nox -s bench writes -->"
MISSED, FAILED = "**missed**", "**failed**"
_HEADER = "| benchmark | job | command | Python | peer | figure (target) |\n" + "|---" * 6 + "|"


@dataclass(frozen=True)
class Check:
    """A figure beside its target, such as `Check(2.3, "x the peer", least=2)`."""

    value: float
    unit: str
    least: float | None = None
    most: float | None = None

    def __str__(self) -> str:
        figure = f"{self.value:,.{0 if self.value >= 100 else 2}f}{self.unit}"
        if self.least is not None:
            is_met, target = self.value >= self.least, f"≥ {self.least:,g}"
        elif self.most is not None:
            is_met, target = self.value <= self.most, f"≤ {self.most:,g}"
        else:
            return figure
        return f"{'' if is_met else f'{MISSED}: '}{figure} ({target})"


@dataclass(frozen=True)
class Row:
    job: str
    command: str = ""
    python: str = ""
    peer: str = ""
    checks: Sequence[Check | str] = ()

    def line(self, benchmark: str) -> str:
        checks = "; ".join(map(str, self.checks))
        cells = benchmark, self.job, self.command, self.python, self.peer, checks
        return f"| {' | '.join(cells)} |"


def machine() -> str:
    """Describe the hardware, which needs Linux."""
    facts = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", facts)
    vectors = [flag for flag in ("avx2", "avx512f", "avx512_bf16") if f" {flag} " in facts]
    return (
        f"Measured on {len(os.sched_getaffinity(0))} cores of "
        f"{', '.join([name[1] if name else platform.machine(), *vectors])}, with "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB and Python "
        f"{'.'.join(platform.python_version_tuple()[:2])}."
    )


def read_table(page: Path) -> tuple[str, dict[str, list[str]]]:
    """Give the machine that the page names, and each benchmark's lines."""
    lines = page.read_text(encoding="utf-8").split(BEGIN)[1].split(END)[0].strip().splitlines()
    rows: dict[str, list[str]] = {}
    for line in [line for line in lines if line.startswith("|")][2:]:
        rows.setdefault(line.split("|")[1].strip(), []).append(line)
    return lines[0] if lines else "", rows


def rewrite_rows(page: Path, fresh: Mapping[str, list[str]], order: Sequence[str]) -> None:
    """Replace some benchmarks' lines. Those of a benchmark that is not in `order` go."""
    measured_on, rows = read_table(page)
    rows = (rows if measured_on == machine() else {}) | dict(fresh)
    table = "\n".join([_HEADER, *(line for name in order for line in rows.get(name, ()))])
    before, rest = page.read_text(encoding="utf-8").split(BEGIN)
    after = rest.split(END)[1]
    page.write_text(f"{before}{BEGIN}\n{machine()}\n\n{table}\n\n{END}{after}", encoding="utf-8")

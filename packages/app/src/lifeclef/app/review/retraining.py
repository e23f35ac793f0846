"""From the page to a new model: the decisions are exported, and `train` runs on them."""

import itertools
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lifeclef.app.review.desk import Desk
from lifeclef.app.review.training_data import training_data, unknowns_table
from lifeclef.app.review.training_note import TrainingNote
from lifeclef.common.errors import LifeclefError


@dataclass(frozen=True)
class Export:
    table: str
    counts: dict[str, int]
    arguments: list[str]  # of lifeclef, to train on it

    @property
    def command(self) -> str:
        return shlex.join(["lifeclef", *self.arguments])


@dataclass(frozen=True)
class Progress:
    command: str
    output: str
    status: int | None  # None while it runs


class Retraining:
    """Tables and models go beside the decisions, each under a name that is still free."""

    def __init__(self, desk: Desk, task: str, note: TrainingNote, labelled: Sequence[Path]) -> None:
        self.desk, self.task, self._note, self._labelled = desk, task, note, labelled
        self._stem = desk.store.path.absolute().with_suffix("").with_suffix("")
        self._latest: tuple[list[int], Path, dict[str, int]] | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._command, self._scratch = "", tempfile.TemporaryDirectory(prefix="lifeclef-")

    def export(self, method: str = "") -> Export:
        """Write the decisions, unless the last table written has them all."""
        numbers = [decision.number for decision in self.desk.decisions]
        if not (self._latest and self._latest[0] == numbers and self._latest[1].exists()):
            data = training_data(self.desk)
            table = self._free("reviewed", ".csv", unknowns_table)
            data.write(table)
            self._latest = numbers, table, data.counts
        _, table, counts = self._latest
        earlier = [Path(source) for source in self._note.data if self._is_wanted(source)]
        sources = dict.fromkeys(_short(path) for path in (*earlier, *self._labelled, table))
        options = self._options(method)
        if unknowns_table(table).exists():
            options += ["--unknowns", _short(unknowns_table(table))]
        out = _short(self._free("model", ""))
        return Export(_short(table), counts, [self.task, "train", *sources, *options, "--out", out])

    def start(self, method: str = "") -> None:
        if self._process and self._process.poll() is None:
            raise LifeclefError("A model is already being trained.")
        export = self.export(method)
        self._command = export.command
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                # -P keeps Python files in the working folder from being run as libraries.
                [sys.executable, "-P", "-m", "lifeclef.app", *export.arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                env={**os.environ, "PYTHONUTF8": "1"},
            )

    def progress(self) -> Progress | None:
        if not self._process:
            return None
        status = self._process.poll()
        return Progress(self._command, self._log.read_text("utf-8", "replace"), status)

    def close(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()
        self._scratch.cleanup()

    @property
    def _log(self) -> Path:
        return Path(self._scratch.name) / "training.txt"

    def _options(self, method: str) -> list[str]:
        """Train as before. Another method keeps the further data, and drops the old settings."""
        words = ["--method", method] if method else []
        for name, *values in self._note.options:
            if self._is_wanted(values[0]) if name in ("--noisy", "--unknowns") else not method:
                words += [name, *values]
        return words

    def _is_wanted(self, source: str) -> bool:
        """An earlier export of these decisions may hold some that have since been changed."""
        ours = re.escape(str(self._stem)) + r"\.reviewed(-\d+)?(\.unknowns)?\.csv"
        return Path(source).exists() and not re.fullmatch(ours, source)

    def _free(self, word: str, suffix: str, companion: Callable[[Path], Path] = Path) -> Path:
        ends = (f"-{number}" * (number > 1) for number in itertools.count(1))
        names = (Path(f"{self._stem}.{word}{end}{suffix}") for end in ends)
        return next(path for path in names if not (path.exists() or companion(path).exists()))


def _short(path: Path) -> str:
    """Name a path from the working folder if it lies below, and never like an option."""
    whole = path.absolute()
    name = str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)
    return str(whole) if name.startswith("-") else name

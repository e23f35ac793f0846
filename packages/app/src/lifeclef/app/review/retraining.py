"""From the page to a new model: the decisions are exported, and `train` runs on them."""

import itertools
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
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
    lacking: list[str]
    arguments: list[str]  # of lifeclef, to train on it

    @property
    def command(self) -> str:
        return shlex.join(["lifeclef", *self.arguments])


@dataclass(frozen=True)
class Progress:
    command: str
    output: str
    seconds: int
    status: int | None  # None while it runs


class Retraining:
    """Tables and models go beside the decisions, each under a name that is still free."""

    def __init__(self, desk: Desk, task: str, note: TrainingNote, labelled: Sequence[Path]) -> None:
        self.desk, self.task, self._note, self._labelled = desk, task, note, labelled
        self._stem = desk.store.path.absolute().with_suffix("").with_suffix("")
        self._ours = re.compile(
            re.escape(str(self._stem)) + r"\.reviewed(?:-(\d+))?(\.unknowns)?\.csv"
        )
        self._started = 0.0
        self._process: subprocess.Popen[bytes] | None = None
        self._command, self._scratch = "", tempfile.TemporaryDirectory(prefix="lifeclef-")

    def export(self, method: str = "") -> Export:
        """Write the decisions, with those that the last table has of other runs."""
        exports = self._exports()
        number = max(exports, default=0)
        last, table = exports.get(number), self._name("reviewed", number + 1, ".csv")
        data = training_data(self.desk, last)
        data.write(table)
        if last and _contents(last) == _contents(table):
            table.unlink()
            unknowns_table(table).unlink(missing_ok=True)
            table = last
        earlier = [Path(source) for source in self._note.data if self._is_wanted(source)]
        sources = dict.fromkeys(_short(path) for path in (*earlier, *self._labelled, table))
        options = self._options(method)
        if unknowns_table(table).exists():
            options += ["--unknowns", _short(unknowns_table(table))]
        names = (self._name("model", number) for number in itertools.count(1))
        out = _short(next(name for name in names if not name.exists()))
        return Export(
            _short(table),
            data.counts,
            data.lacking,
            [self.task, "train", *sources, *options, "--out", out],
        )

    def start(self, method: str = "") -> None:
        if self._process and self._process.poll() is None:
            raise LifeclefError("A model is already being trained.")
        export = self.export(method)
        self._command, self._started = export.command, time.monotonic()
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
        return Progress(
            self._command,
            self._log.read_text("utf-8", "replace"),
            round(time.monotonic() - self._started),
            status,
        )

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
        """The new export stands in for the earlier ones, whose decisions may have been changed."""
        return Path(source).exists() and not self._ours.fullmatch(source)

    def _exports(self) -> dict[int, Path]:
        """Give the tables that were written so far, by their numbers."""
        matches = (self._ours.fullmatch(str(path)) for path in self._stem.parent.iterdir())
        numbers = {int(match[1] or 1) for match in matches if match}
        return {number: self._name("reviewed", number, ".csv") for number in numbers}

    def _name(self, word: str, number: int, suffix: str = "") -> Path:
        return Path(f"{self._stem}.{word}{f'-{number}' * (number > 1)}{suffix}")


def _contents(table: Path) -> list[bytes | None]:
    return [path.read_bytes() if path.exists() else None for path in (table, unknowns_table(table))]


def _short(path: Path) -> str:
    """Name a path from the working folder if it lies below, and never like an option."""
    whole = path.absolute()
    name = str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)
    return str(whole) if name.startswith("-") else name

"""Run the speed benchmarks, and write their rows into docs/benchmarks.md."""

import argparse
import logging
import sys
import tempfile
import time
import traceback
from importlib import import_module
from pathlib import Path

from benchmarks.table import FAILED, MISSED, Row, machine, read_table, rewrite_rows
from benchmarks.timing import Bench, Benchmark

PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"
MODULES = (
    "start",
    "bird",
    "plant",
    "fish",
    "geo",
    "scoring",
    "detections",
    "report",
    "review",
    "training",
    "scaling",
)


def all_benchmarks() -> dict[str, Benchmark]:
    return {
        f"{module}.{name}": value
        for module in MODULES
        for name, value in vars(import_module(f"benchmarks.{module}")).items()
        if isinstance(value, Benchmark)
    }


def lines_of(name: str, benchmark: Benchmark, is_tiny: bool) -> list[str]:
    """Run a benchmark. If it fails, its last row says so."""
    lines, began = [], time.perf_counter()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            for row in benchmark.measure(Bench(Path(scratch), is_tiny)):
                lines.append(row.line(name))
                print(lines[-1], flush=True)
    except Exception:
        traceback.print_exc()
        lines.append(Row("", checks=[FAILED]).line(name))
    print(f"{name} took {time.perf_counter() - began:.0f} s.", file=sys.stderr, flush=True)
    return lines


def run_benchmarks(
    known: dict[str, Benchmark], names: list[str], page: Path | None, is_tiny: bool = False
) -> list[str]:
    """Write each benchmark's rows as it ends, and give those that missed or failed."""
    faults = []
    for name in names:
        lines = lines_of(name, known[name], is_tiny)
        if page:
            rewrite_rows(page, {name: lines}, list(known))
        faults += [line for line in lines if FAILED in line or (MISSED in line and not is_tiny)]
    return faults


def main() -> None:
    parser = argparse.ArgumentParser("nox -s bench --", description=__doc__)
    parser.add_argument("names", nargs="*", help="such as bird or bird.detect; by default, all")
    parser.add_argument("--slow", action="store_true", help="also those that take minutes each")
    parser.add_argument("--tiny", action="store_true", help="only try them, and write nothing")
    options, known = parser.parse_args(), all_benchmarks()
    if strange := set(options.names) - {*known, *MODULES}:
        parser.error(f"there is no {', '.join(strange)}. Choose from {', '.join(known)}.")
    names = [
        name
        for name, benchmark in known.items()
        if name in options.names
        or (
            name.partition(".")[0] in (options.names or MODULES)
            and (options.slow or not benchmark.is_slow)
        )
    ]
    page = None if options.tiny else PAGE
    if page and options.names and read_table(page)[0] not in ("", machine()):
        print("The table is of another machine, and stays: only a whole run replaces it.")
        page = None
    logging.disable()
    if faults := run_benchmarks(known, names, page, options.tiny):
        sys.exit("\n".join(["\nMissed or failed:", *faults]))


if __name__ == "__main__":
    main()

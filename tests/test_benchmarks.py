import sys
from importlib import import_module
from pathlib import Path

import pytest
import typer

from lifeclef.app.cli import app

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The benchmarks need Linux.")


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    return lambda name: import_module(f"benchmarks.{name}")


@pytest.fixture
def page(module, tmp_path):
    table = module("table")
    (tmp_path / "page.md").write_text(f"Before\n{table.BEGIN}\n{table.END}\nAfter\n")
    return tmp_path / "page.md"


def command_names(group):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from (f"{name} {inner}" for inner in command_names(command))
        else:
            yield name


def test_every_command_has_a_benchmark(module):
    known = module("__main__").all_benchmarks().values()
    timed = {command for one in known if not one.is_slow for command in one.commands}
    commands = set(command_names(typer.main.get_command(app)))
    assert {"bird detect", "evaluate"} <= commands <= timed


def test_a_miss_is_shown_as_a_miss(module):
    check = module("table").Check
    assert str(check(2.0, "x", least=2)) == "2.00x (≥ 2)"
    assert str(check(1.999, "x", least=2)).startswith("**missed**")
    assert str(check(1200, " MB", most=1000)) == "**missed**: 1,200 MB (≤ 1,000)"


def test_a_run_rewrites_only_its_own_rows_and_outlives_a_failure(module, page):
    table, mark, run = module("table"), module("timing").benchmark(), module("__main__")

    def failing(bench):
        yield table.Row("done")
        raise ValueError

    def giving(job):
        return mark(lambda bench: [table.Row(job)])

    known = {name: giving("old") for name in "abc"}
    assert run.run_benchmarks(known, list(known), page) == []
    known |= {"a": mark(failing), "b": giving("unasked"), "c": giving("new")}
    assert len(run.run_benchmarks(known, ["a", "c"], page)) == 1
    measured_on, rows = table.read_table(page)
    jobs = {name: [line.split(" | ")[1] for line in lines] for name, lines in rows.items()}
    assert jobs == {"a": ["done", ""], "b": ["old"], "c": ["new"]}
    assert table.FAILED in rows["a"][1]
    assert measured_on == table.machine()
    before, *_, after = page.read_text().split()
    assert (before, after) == ("Before", "After")


def test_each_run_has_a_new_cache_and_output_and_no_limit_on_threads(module, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    code = (
        "import os; os.mkdir('out'); os.mkdir(os.environ['LIFECLEF_CACHE']);"
        "print(os.environ.get('OMP_NUM_THREADS'))"
    )
    bench = module("timing").Bench(tmp_path)
    program = module("programs").Program([sys.executable, "-c", code])
    assert [bench.run(program).output for _ in range(2)] == ["None\n"] * 2
    with pytest.raises(RuntimeError, match="no such thing"):
        bench.run(module("programs").Program([sys.executable, "-c", "exit('no such thing')"]))


def test_a_model_is_made_once_and_kept_only_if_whole(module, tmp_path, monkeypatch):
    monkeypatch.setenv("LIFECLEF_BENCH_MODELS", str(tmp_path / "models"))
    kept, program = module("inputs").kept, module("programs").Program

    def making(text, status):
        return lambda out: program(["sh", "-c", f'echo {text} > "$0"; exit {status}', out])

    with pytest.raises(RuntimeError):
        kept("model", making("half", 1))
    assert kept("model", making("first", 0)).read_text() == "first\n"
    assert kept("model", making("second", 0)).read_text() == "first\n"

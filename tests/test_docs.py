"""The manual is true: its examples run, and what it names exists.

All pages share one folder, as for a reader who follows them in turn. An example that names what
another page's command writes has that command run first, and no command runs twice.
"""

import doctest
import gc
import pickle
import re
import tempfile
from collections import defaultdict
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import typer

from lifeclef import bird, fish, geo, plant
from lifeclef.app import exports
from lifeclef.app.cli import app, main
from lifeclef.app.review import server
from lifeclef.bird import synthetic
from lifeclef.bird.synthetic import write_species_folders as write_songs
from lifeclef.common import detection_formats
from lifeclef.common.detection_protocols import DETECTION_PROTOCOLS
from lifeclef.common.protocols import PROTOCOLS
from lifeclef.fish import task as fish_task
from lifeclef.geo.methods import Blend, GaussianProcess, Neighbours
from manual_files import write_files
from manual_pages import PAGES, Command, commands_in
from tiny_networks import offline, score_on_two_folds

CLI = typer.main.get_command(app)
METHODS = {
    "bird": bird.TASK.methods,
    "plant": plant.TASK.methods,
    "fish": fish.TASK.methods,
    "geo": geo.METHODS,
}
GUIDES = {"bird": "birds", "plant": "plants", "fish": "fish", "geo": "geo"}
COMMANDS = [command for page in PAGES.values() for command in page.commands]
RUNNABLE = [command for command in COMMANDS if not command.needs_other_hardware]
WRITER_OF = {command.output: command for command in RUNNABLE if command.output}
OTHER_PROGRAMS = "CHANGELOG", "CONTRIBUTING", "benchmarks"  # they name past or other tools' options
DETECTOR_STEPS = 40  # enough to find some of the synthetic fish

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=list(PAGES))


class Reader:
    """Types the examples, in the current folder."""

    def __init__(self):
        self.typed = set()

    def prepare(self, names):
        for name in names:
            if writer := WRITER_OF.get(name.partition("/")[0]):
                self.type(writer)

    def type(self, command):
        if command in self.typed:
            return
        self.prepare(word for word in command.words if word != command.output)
        print(f"$ {command}")
        with pytest.raises(SystemExit) as exit_:
            main(command.words)
        assert exit_.value.code == 0, str(command)
        assert command.output is None or Path(command.output).exists()
        self.typed.add(command)

    def run_python(self, block, names):
        self.prepare(re.findall(r'"([\w./-]+)"', block))
        if not block.startswith(">>>"):
            exec(block, names)
            return
        example = doctest.DocTestParser().get_doctest(block, names, "the page", None, 0)
        assert not doctest.DocTestRunner().run(example, clear_globs=False).failed
        names.update(example.globs)


class InProcessWorker:
    """Starting a process for each command would cost more than these few files do."""

    def __init__(self, work):
        self.work, self.started = pickle.loads(work), Future()
        self.started.set_result(None)

    def submit(self, item, patience):
        future = Future()
        future.set_result(self.work(item))
        return future

    def stop(self):
        pass


def confirm_some(session, port, open_browser):
    """Stand in for the server, which would wait, and for a person at its page."""
    for claim in range(min(3, len(session.desk.claims))):
        species = session.desk.claims.heads["species"].iloc[claim]
        session.desk.decide(claim, *("confirmed", "") if species else ("corrected", "Piscis ruber"))


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    folder, networks = tmp_path_factory.mktemp("manual"), tmp_path_factory.mktemp("networks")
    write_files(folder)
    for page in PAGES.values():
        for name, text in page.tables.items():
            (folder / name).write_text(text, "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        for task, name in ("bird", "fused"), ("plant", "frozen"), ("fish", "quick"):
            patch.setitem(METHODS[task], name, offline(METHODS[task][name], networks))
        score_on_two_folds(patch)
        patch.setitem(geo.METHODS, "blend", Blend((GaussianProcess(steps=2), Neighbours())))
        brief = replace(fish_task.DETECTOR_SCHEDULE.lasting(DETECTOR_STEPS), batch=6)
        patch.setattr(fish_task, "DETECTOR_SCHEDULE", brief)
        patch.setattr(server, "serve", confirm_some)
        few_for_the_demo = partial(write_songs, each=4)
        patch.setattr(synthetic, "write_species_folders", few_for_the_demo)
        patch.setattr(tempfile, "tempdir", str(networks))  # where the demo writes
        patch.setenv("LIFECLEF_CACHE", str(networks / "cache"))  # which a page may clear
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        patch.setattr("lifeclef.learn.workers.LocalWorker", InProcessWorker)
        patch.chdir(folder)
        yield Reader()
    gc.unfreeze()  # which `review` froze


def find_command(words):
    """Give the command that `words` begin with, its name and the other words."""
    command, name, words = CLI, [], list(words)
    while words and words[0] in getattr(command, "commands", ()):
        name.append(words.pop(0))
        command = command.commands[name[-1]]
    return command, tuple(name), words


def leaves(command, name=()):
    for word, below in getattr(command, "commands", {}).items():
        yield from leaves(below, (*name, word))
    if not hasattr(command, "commands"):
        yield name, command


def parse(command):
    found, name, words = find_command(command.words)
    assert found is not CLI, str(command)
    found.make_context(name[-1], words)
    assert command.value("--method") in (None, *METHODS.get(name[0], ()))


def check_quote(quote):
    """Hold a command or an option in running text, such as `plant train --method cnn`."""
    words = quote.removeprefix("lifeclef ").split()
    command, name, rest = find_command(words)
    if hasattr(command, "commands") and (name or quote.startswith("lifeclef ")):
        assert not rest or rest[0].startswith("-"), f"`{quote}` is no command"
    if name:
        meant = dict(leaves(command, name))
    else:  # an option by itself, or `train` for that of any task
        meant = {
            name: one for name, one in leaves(CLI) if quote[:2] == "--" or name[-1] == words[0]
        }
    for word, value in zip(words, [*words[1:], ""], strict=True):
        if meant and re.fullmatch(r"--[a-z][\w-]*", word) and word != "--help":
            assert any(takes(*one, word, value) for one in meant.items()), f"`{quote}`: {word}"


def takes(name, command, word, value):
    option = next((one for one in command.params if word in one.opts + one.secondary_opts), None)
    if option is None or not value[:1].islower():  # it is left out, or stands for any
        return option is not None
    if word == "--method" and name[-1] == "train":
        return value in METHODS[name[0]]
    if word in ("--method", "--protocol", "--format", "--rule", "--per"):
        try:
            option.process_value(typer.Context(command), value)
        except typer.BadParameter:
            return False
    return True


@each_page
def test_the_examples_run(page, reader):
    names = {}
    for example in page.examples:
        if not isinstance(example, Command):
            reader.run_python(example, names)
        elif example.needs_other_hardware:
            parse(example)
        else:
            reader.type(example)


def test_no_two_commands_write_to_one_name():
    writers = defaultdict(set)
    for command in RUNNABLE:
        writers[command.output].add(str(command))
    assert not {name: lines for name, lines in writers.items() if name and len(lines) > 1}


@pytest.mark.parametrize("name", [name for name in PAGES if name not in OTHER_PROGRAMS])
def test_the_commands_and_options_in_the_text_exist(name):
    for quote in PAGES[name].quotes:
        check_quote(quote)


@pytest.mark.parametrize(
    "quote",
    [
        "lifeclef frobnicate",
        "plant detect",
        "--no-such-option",
        "train --rule mean",
        "plant train --method mfcc",
        "evaluate --protocol birdclef1999",
        "export --format pdf",
    ],
)
def test_a_wrong_quote_is_noticed(quote):
    with pytest.raises(AssertionError):
        check_quote(quote)


@pytest.mark.parametrize(
    "line",
    [
        "$ lifeclef bird train songs",
        "A=1 uv run lifeclef bird \\\n  train songs > log  # a comment",
        "python -m lifeclef.app bird train songs && ls",
        ".venv/bin/lifeclef bird train songs",
    ],
)
def test_a_command_is_found_however_it_is_written(line):
    assert list(commands_in(line)) == [Command(("bird", "train", "songs"))]


def test_every_command_is_shown():
    shown = {find_command(command.words)[1] for command in RUNNABLE}
    assert set(dict(leaves(CLI))) <= shown


def test_every_method_protocol_and_format_is_described():
    for task, guide in GUIDES.items():
        assert set(METHODS[task]) <= set(PAGES[guide].quotes)
    run_files = {name for name, protocol in PROTOCOLS.items() if protocol.run_format}
    assert {*run_files, *detection_formats.FORMATS, *exports.FORMATS} <= {*PAGES["formats"].quotes}
    rows = dict(re.findall(r"^\| `([\w-]+)` \|[^|]*\| `(\w+)`", PAGES["protocols"].text, re.M))
    assert rows == {name: protocol.main for name, protocol in PROTOCOLS.items()} | {
        name: next(iter(protocol.main.values())) for name, protocol in DETECTION_PROTOCOLS.items()
    }
    editions = {*PROTOCOLS, *DETECTION_PROTOCOLS} - {"macro-mrr"}
    assert editions <= set(" ".join(PAGES["papers"].quotes).split())


@each_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.prose):
        target = page.path.parent / name if name else page.path
        assert target.exists(), name
        assert not anchor or anchor in PAGES[target.stem].anchors, f"{name}#{anchor}"


def test_the_readme_leads_to_every_page():
    pages = {name for name, page in PAGES.items() if page.path.parent.name == "docs"}
    assert set(re.findall(r"\(docs/(\w+)\.md", PAGES["README"].text)) == pages

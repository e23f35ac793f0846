"""The commands read as one product: this walks all of them."""

import inspect
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from importlib import import_module
from typing import get_args

import pandas as pd
import pytest
import typer

from lifeclef import bird, fish, geo
from lifeclef.app import splitting
from lifeclef.app.cli import app
from lifeclef.app.exports.any_format import write_export
from lifeclef.app.info import model_info
from lifeclef.app.report import write_report
from lifeclef.app.review import review
from lifeclef.app.tasks import TASKS
from lifeclef.bird.clips import write_clips
from lifeclef.bird.cnn import Cnn
from lifeclef.bird.encoder import OwnEncoder
from lifeclef.bird.model import BirdModel
from lifeclef.common import comparison, evaluation, fusion, official, runs
from lifeclef.fish import drawing
from lifeclef.fish.model import FishModel
from lifeclef.fish.subtraction import SUBTRACTIONS
from lifeclef.learn.model import Model


def walk(command, words=()):
    yield " ".join(words), command
    for name, below in getattr(command, "commands", {}).items():
        yield from walk(below, (*words, name))


TREE = dict(walk(typer.main.get_command(app)))
COMMANDS = {name: command for name, command in TREE.items() if not hasattr(command, "commands")}
# These have more than one meaning, which their metavars tell apart. Nothing is to be added here.
HOMONYMS = {"--out", "--by", "--examples"}

FUNCTIONS = {
    **{f"{task} train": [import_module(f"lifeclef.{task}").train] for task in TASKS},
    **{f"{task} predict": [Model.write_predictions, bird.load] for task in TASKS},
    "bird detect": [BirdModel.write_detections, bird.load],
    "bird clips": [write_clips],
    "fish detect": [FishModel.write_detections, fish.load, fish.Excerpt],
    "fish motion": [fish.motion, fish.Excerpt],
    "fish draw": [drawing.draw, fish.Excerpt],
    "fish stills": [drawing.stills],
    "geo predict": [geo.GeoModel.write_predictions, geo.load],
    "geo suitability": [geo.GeoModel.write_suitability, geo.load],
    "geo map": [geo.write_map, geo.load],
    "geo prepare": [geo.prepare, geo.occurrences.Occurrences.write],
    "geo auc": [geo.survey_aucs],
    "info": [model_info],
    "review": [review],
    "report": [write_report],
    "export": [write_export],
    "split": [splitting.split],
    "audit": [splitting.audit],
    "evaluate": [evaluation.evaluate],
    "compare": [comparison.compare],
    "fuse": [fusion.fuse, runs.write_run],
    "validate": [official.validate],
}
# docs/python.md says what takes the place of each of these.
NO_KEYWORDS = {
    *("json", "cluster", "unreviewed", "frequencies", "rate"),
    *("categorical", "ordinal", "quantitative"),
}
NOT_STATED = inspect.Parameter.empty


def options_of(command):
    return {one.opts[0]: one for one in command.params if one.param_type_name == "option"}


def keywords_of(function):
    """Give each keyword's default, which a TypedDict of options does not state."""
    found = {}
    for name, one in inspect.signature(function).parameters.items():
        if one.kind is one.VAR_KEYWORD:
            found |= dict.fromkeys(get_args(one.annotation)[0].__optional_keys__, NOT_STATED)
        else:
            found[name] = one.default
    return found


@pytest.mark.parametrize("name", TREE)
def test_every_help_has_an_example_that_parses(cli, name):
    outcome = cli(*name.split(), "--help")
    (example,) = re.findall(r"Example: lifeclef (.*)", outcome.out)
    assert (outcome.status, example[: len(name)]) == (0, name)
    (meant,) = (one for one in COMMANDS if f"{example} ".startswith(f"{one} "))
    assert not re.search(r"[{}]|<(list|path|str)", outcome.out)  # Typer's names for types
    COMMANDS[meant].make_context(meant, shlex.split(example.removeprefix(meant)))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_parameter_is_explained(name):
    command = COMMANDS[name]
    assert command.get_short_help_str(limit=66).endswith(".")
    assert not command.get_short_help_str(limit=66).endswith("...")  # it fits the list of commands
    assert all(one.help.endswith(".") for one in command.params)


def test_an_option_has_one_default_and_one_help_everywhere():
    forms = defaultdict(lambda: defaultdict(list))
    for name, command in COMMANDS.items():
        for flag, one in options_of(command).items():
            form = one.metavar, one.default, one.help, one.multiple, tuple(one.secondary_opts)
            forms[flag, one.metavar if flag in HOMONYMS else ""][form].append(name)
            forms[flag, name.split()[-1]][form].append(name)  # such as every task's `train`
    assert {flag: dict(uses) for flag, uses in forms.items() if len(uses) > 1} == {}


def test_what_one_task_takes_for_all_the_others_take_too():
    def flags(name):
        return set(options_of(COMMANDS[name]))

    for task in TASKS:
        assert flags(f"{task} train") >= {"--method", "--seed", "--workers", "--device"}
    answering = [name for name in COMMANDS if name.endswith(("predict", "detect", "suitability"))]
    assert all(flags(name) >= {"--workers", "--cluster", "--device"} for name in answering)
    assert all("--overwrite" in flags(name) for name in COMMANDS if "--out" in flags(name))


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"demo", "protocols", "cache"}))
def test_an_option_is_the_python_keyword_of_that_name_and_default(name):
    keywords = {}
    for function in reversed(FUNCTIONS[name]):
        keywords |= keywords_of(function)
    if name == "review":  # which `--export` turns into another function
        keywords |= {"export": None, "overwrite": False}
    for flag, one in options_of(COMMANDS[name]).items():
        if (keyword := flag.removeprefix("--").replace("-", "_")) not in NO_KEYWORDS:
            assert keyword in keywords, flag
            assert keywords[keyword] in (one.default, NOT_STATED) or one.required, flag


def test_the_settings_of_methods_have_their_options_names():
    assert bird.configure("cnn", frequencies=(50, 900)) == Cnn(frequencies=(50, 900))
    assert bird.configure("encoder", rate=8000) == OwnEncoder(rate=8000)


def test_a_command_and_its_call_give_the_same_by_default(cli, bird_model, songs):
    """This holds the defaults that no signature states."""
    data, model = songs / "Avis similis", bird.load(bird_model)
    for command, write in ("predict", model.write_predictions), ("detect", model.write_detections):
        outcome = cli("bird", command, bird_model, data, "--out", f"{command}.csv")
        write(data, f"{command}-call.csv")
        written = pd.read_csv(f"{command}.csv")
        pd.testing.assert_frame_equal(written, pd.read_csv(f"{command}-call.csv"))
        found = written["accepted"].sum() if command == "predict" else len(written)
        assert re.match(rf"\w+ 6 (files|recordings)\.\n\w+ {found} ", outcome.out)
        assert outcome.err.endswith(f"Wrote {command}.csv.\n")


def test_the_help_lists_the_methods_that_there_are(cli):
    tables = {f"{task} train": import_module(f"lifeclef.{task}").METHODS for task in TASKS}
    for name, methods in (tables | {"fish motion": SUBTRACTIONS}).items():
        listed = cli(*name.split(), "--help").out.partition("Methods:\n")[2].partition("\n\n")[0]
        assert [line.split()[0] for line in listed.splitlines()] == list(methods)
        assert "the default" in listed.splitlines()[0]


def test_help_imports_no_heavy_library():
    code = "import sys, lifeclef.app.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "torch"} & set(loaded)

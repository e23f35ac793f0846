"""What every method of every task must do. A new task or method is found by itself."""

import json
import pkgutil
import shutil
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

import lifeclef
from lifeclef import bird, geo
from lifeclef.common.evaluation import evaluate
from lifeclef.common.splits import split
from lifeclef.geo.synthetic import write_country
from lifeclef.learn.schedule import Schedule
from tiny_networks import offline, score_on_two_folds

PACKAGES = [
    import_module(f"lifeclef.{one.name}") for one in pkgutil.iter_modules(lifeclef.__path__)
]
TASKS = {one.__name__.partition(".")[2]: one for one in PACKAGES if hasattr(one, "train")}
METHODS = [(name, method) for name, task in TASKS.items() for method in task.METHODS]
BLIND_TO_THE_PLACE = ("geo", "frequency")
BRIEF = {
    "schedule": Schedule(epochs=0, least_steps=40, batch=64, rate=8e-3),
    "width": 64,
    "size": 16,
    "steps": 3,
    "most_centres": 200,
    "rounds": 20,
}


def brief(settings):
    """Shorten a geo method, wherever its settings lie."""
    if isinstance(settings, tuple):
        return tuple(map(brief, settings))
    if not is_dataclass(settings):
        return settings
    return replace(settings, **{k: BRIEF.get(k, brief(v)) for k, v in vars(settings).items()})


@dataclass
class Trained:
    name: tuple[str, str]
    task: ModuleType
    train: Callable
    model: object
    folder: Path
    test: pd.DataFrame
    run: pd.DataFrame


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Each task's synthetic training and test sets, and the options that it trains with."""
    made = {}
    for name, task in TASKS.items():
        folder = tmp_path_factory.mktemp(name) / "data"
        if task is geo:
            write_country(folder)
            sets = geo.split(folder / "occurrences.csv", test_share=0.3)
            made[name] = sets, {"rasters": folder / "rasters"}
        else:
            import_module(f"lifeclef.{name}.synthetic").write_species_folders(folder, each=9)
            made[name] = split(folder), {}
    return made


@pytest.fixture(scope="module", params=METHODS, ids="-".join)
def trained(request, data, tmp_path_factory):
    name, method = request.param
    task, (sets, options), folder = TASKS[name], data[name], tmp_path_factory.mktemp(name)
    method, steps = task.METHODS[method], 20 if name == "bird" else 4  # its network starts blank
    # With one place for the tiny networks, methods share exports and features through the cache.
    networks = tmp_path_factory.getbasetemp()
    method = brief(method) if task is geo else offline(method, networks, steps)

    def train(out=None, *, workers):
        with pytest.MonkeyPatch.context() as patch:
            if task is not geo and (method.is_slow or method.uses_all_cores):
                score_on_two_folds(patch)
            return task.train(sets.train, out, method=method, seed=3, workers=workers, **options)

    model = train(folder / "model", workers=2)
    run = model.predict(sets.test, workers=1)
    return Trained(request.param, task, train, model, folder / "model", sets.test, run)


def assert_same(run, other):
    pd.testing.assert_frame_equal(run.reset_index(drop=True), other, atol=1e-5, rtol=0)


def test_every_task_is_found():
    assert TASKS.keys() >= {"bird", "fish", "geo", "plant"}


def test_it_learns_and_knows_how_well(trained):
    mrr = evaluate(trained.run, trained.test)["mrr"]
    least, error = (0.5, 0.08) if trained.task is geo else (0.7, 0.2)  # chance: 0.29 and 0.41
    assert (mrr > least) == (trained.name != BLIND_TO_THE_PLACE)
    assert trained.model.validation.figures["mrr"].value == pytest.approx(mrr, abs=error)


def test_its_predictions_have_the_fixed_form(trained):
    run, queries = trained.run, trained.run.groupby("query")
    assert list(run)[:4] == ["query", "rank", "species", "probability"]
    assert (queries.size() == len(trained.model.species)).all()
    assert queries["probability"].is_monotonic_decreasing.all()
    if trained.task is geo:
        assert (run["probability"] > 0).all()
        assert np.allclose(queries["probability"].sum(), 1)
    else:
        assert list(run)[4:6] == ["unknown", "accepted"]
        assert np.allclose(queries["probability"].sum() + queries["unknown"].first(), 1)
        assert not run["accepted"][run["rank"] > 1].any()


def test_a_moved_model_answers_the_same_in_workers_without_the_cache(
    trained, tmp_path, monkeypatch
):
    monkeypatch.setenv("LIFECLEF_CACHE", str(tmp_path / "empty"))
    loaded = trained.task.load(shutil.copytree(trained.folder, tmp_path / "moved"))
    assert loaded.validation == trained.model.validation
    assert_same(trained.run, loaded.predict(trained.test, workers=2))


def test_its_folder_holds_only_data(trained):
    parts = json.loads((trained.folder / "model.json").read_text())["parts"]
    files = {p.relative_to(trained.folder).as_posix() for p in trained.folder.rglob("*.*")}
    assert files - {"suspects.csv", "rejected.csv"} == {"model.json", *parts}
    data = {".safetensors", ".onnx", ".tflite", ".json", ".ubj", ".tif"}
    assert {Path(name).suffix for name in parts} <= data


def test_the_same_seed_gives_the_same_answers_with_any_number_of_workers(
    trained, tmp_path, monkeypatch
):
    if trained.name[1] == "cnn":  # or its trained network would come from the cache
        monkeypatch.setenv("LIFECLEF_CACHE", str(tmp_path))
    assert_same(trained.run, trained.train(workers=1).predict(trained.test, workers=1))


def test_a_record_gets_the_same_answer_alone_as_in_a_batch_with_its_label(trained):
    last = trained.test.tail(1).drop(columns="species")
    alone = trained.model.predict(last, workers=1)
    assert_same(trained.run.tail(len(trained.model.species)), alone)
    if trained.task is not geo:  # files are scored singly, but in batches for training
        scorer, extractor = trained.model.scorer, trained.model.extractor
        records = [extractor(Path(path)) for path in trained.test["path"][:3]]
        batch, alone = scorer.score(records), scorer.score(records[2:])
        assert batch.scores[2:] == pytest.approx(alone.scores, abs=1e-4)
        assert batch.embeddings[2:] == pytest.approx(alone.embeddings, abs=1e-4)


def test_an_array_gets_the_same_answer_as_its_file_or_row(trained):
    last = trained.test.tail(1)
    if trained.task is geo:
        table = last[["latitude", "longitude"]].astype(float)
        array, expected = table.to_numpy(), trained.model.predict(table, workers=1)
    else:
        path, expected = last["path"].item(), trained.run.tail(len(trained.model.species))
        array = soundfile.read(path) if trained.task is bird else np.asarray(Image.open(path))
    assert_same(expected.assign(query="0"), trained.model.predict(array, workers=1))

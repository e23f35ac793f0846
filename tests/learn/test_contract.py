"""What every method of every task must do."""

import json
import shutil
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lifeclef.app.task_commands import TASKS
from lifeclef.common.evaluation import evaluate
from lifeclef.common.records import read_records
from lifeclef.common.splits import split
from lifeclef.learn.model import Model
from tiny_networks import offline

METHODS = [(name, method) for name, entry in TASKS.items() for method in entry.load().methods]
FROM_SCRATCH = ("bird", "cnn")


@dataclass
class Trained:
    train: object
    model: Model
    folder: Path
    test: pd.DataFrame
    run: pd.DataFrame


@pytest.fixture(scope="module", params=METHODS, ids="-".join)
def trained(request, tmp_path_factory):
    name, method = request.param
    folder = tmp_path_factory.mktemp(name)
    import_module(f"lifeclef.{name}.synthetic").write_species_folders(folder / "data", each=9)
    sets, task = split(folder / "data"), TASKS[name].load()
    method = offline(task.methods[method], folder, steps=20 if request.param == FROM_SCRATCH else 4)

    def train(out=None, **options):
        return task.train(sets.train, out, method=method, seed=3, **options)

    model = train(folder / "model")
    return Trained(train, model, folder / "model", sets.test, model.predict(sets.test))


def assert_same(run, other):
    pd.testing.assert_frame_equal(run.reset_index(drop=True), other, atol=1e-5, rtol=0)


def test_it_learns_and_knows_how_well(trained):
    mrr = evaluate(trained.run, trained.test).score
    assert mrr > 0.7  # chance is 0.41
    assert trained.model.validation.figures["mrr"].value == pytest.approx(mrr, abs=0.2)


def test_its_predictions_have_the_fixed_form(trained):
    run = trained.run
    assert list(run)[:6] == ["query", "rank", "species", "probability", "unknown", "accepted"]
    queries = run.groupby("query")
    assert np.allclose(queries["probability"].sum() + queries["unknown"].first(), 1)
    assert queries["probability"].is_monotonic_decreasing.all()
    assert not run["accepted"][run["rank"] > 1].any()


def test_a_moved_model_answers_the_same_without_the_cache(trained, tmp_path, monkeypatch):
    monkeypatch.setenv("LIFECLEF_CACHE", str(tmp_path / "empty"))
    moved = shutil.copytree(trained.folder, tmp_path / "moved")
    loaded = trained.model.task.load(moved)
    assert loaded.validation == trained.model.validation
    assert_same(trained.run, loaded.predict(trained.test))


def test_its_folder_holds_only_data(trained):
    parts = json.loads((trained.folder / "model.json").read_text())["parts"]
    files = {p.relative_to(trained.folder).as_posix() for p in trained.folder.rglob("*.*")}
    assert files - {"suspects.csv"} == {"model.json", *parts}
    assert {Path(name).suffix for name in parts} <= {".safetensors", ".onnx", ".tflite"}


def test_the_same_seed_gives_the_same_answers_with_any_number_of_workers(
    trained, tmp_path, monkeypatch
):
    monkeypatch.setenv("LIFECLEF_CACHE", str(tmp_path))
    assert_same(trained.run, trained.train(workers=1).predict(trained.test, workers=1))


def test_a_file_gets_the_same_answer_alone_and_without_its_label(trained):
    last = trained.test.tail(1)
    alone = trained.model.predict(last[["path", "query"]])
    assert_same(trained.run[trained.run["query"] == last["query"].iloc[0]], alone)


def test_its_scorer_gives_the_same_scores_and_embeddings_in_a_batch(trained):
    scorer, extractor = trained.model.scorer, trained.model.extractor
    records = [extractor(Path(path)) for path in read_records(trained.test)["path"][:3]]
    batch, alone = scorer.score(records), scorer.score(records[2:])
    assert batch.scores[2:] == pytest.approx(alone.scores, abs=1e-4)
    assert batch.embeddings[2:] == pytest.approx(alone.embeddings, abs=1e-4)

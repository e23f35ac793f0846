import numpy as np
import pandas as pd
import pytest

from lifeclef.common.errors import LifeclefError
from lifeclef.common.records import read_records
from toy_task import TOY, reads, write_blobs, write_vectors


@pytest.mark.parametrize("link", ["observation", "author", "copy", "background"])
def test_the_score_is_not_inflated_by_near_copies(tmp_path, link):
    """The labels are arbitrary, so only a leak can lift top-1 above chance."""
    random = np.random.default_rng(0)
    individual = np.arange(32).repeat(3)
    vectors = random.normal(size=(32, 16))[individual]
    vectors += random.normal(size=vectors.shape) * (0 if link == "copy" else 0.01)
    records = read_records(write_vectors(tmp_path, vectors, [f"s{n % 4}" for n in individual]))
    names = records["query"].str[-7:-4].astype(int)
    if link != "background":
        records["observation"] = names  # all different, which turns the background rule off
    if link == "author":
        records["observation"] = ""
    if link in ("observation", "author"):
        records[link] = names // 3
    validation = TOY.train(records).validation
    assert validation.figures["top1"].value < 0.45
    assert validation.observations <= 32


def test_a_species_with_one_observation_is_trained_on_but_not_scored(tmp_path):
    model = TOY.train(write_blobs(tmp_path, [6, 6, 1]))
    assert model.validation.not_scored == ["s2"]
    assert model.predict(tmp_path / "s2")["species"][0] == "s2"


def test_with_nothing_to_hold_out_nothing_is_scored_or_accepted(tmp_path):
    model = TOY.train(write_blobs(tmp_path, [1, 1]))
    run = model.predict(tmp_path, top=1)
    assert model.validation.figures == {}
    assert run["species"].tolist() == ["s0", "s1"]
    assert not run["accepted"].any()


def test_a_species_that_was_never_trained_on_is_unknown(tmp_path):
    model = TOY.train(write_blobs(tmp_path / "train", [20] * 6))
    best = model.predict(write_blobs(tmp_path / "test", [15] * 7, seed=1), top=1)
    is_new = best["query"].str.startswith("s6")
    assert best["unknown"][is_new].mean() > 0.5 > 0.1 > best["unknown"][~is_new].mean()
    assert best["accepted"][is_new].mean() < 0.2 < 0.8 < best["accepted"][~is_new].mean()


def test_a_second_training_reads_only_what_changed(tmp_path):
    TOY.train(write_blobs(tmp_path, [3, 3]))
    (tmp_path / "s0/001.wav").write_text("1 " * 16)
    TOY.train(tmp_path)
    assert sorted(name for name, _ in reads(tmp_path / "s0")) == [
        "000.wav",
        "001.wav",
        "001.wav",
        "002.wav",
    ]


def test_a_damaged_cache_entry_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("LIFECLEF_CACHE", str(tmp_path / "cache"))
    first = TOY.train(write_blobs(tmp_path / "data", [3, 3]))
    entry = next((tmp_path / "cache").glob("*/features/*/*/*"))
    entry.write_bytes(entry.read_bytes()[:-5])
    assert TOY.train(tmp_path / "data").validation == first.validation


def test_a_file_that_crashes_its_worker_costs_only_itself(tmp_path):
    write_blobs(tmp_path, [4, 4])
    (tmp_path / "s0/002.wav").write_text("crash")
    (tmp_path / "s1/005.wav").write_text("not numbers")
    (tmp_path / "s1/006.wav").write_text("inf " * 16)
    (tmp_path / "loose.wav").write_text("1")
    model = TOY.train(tmp_path)
    reasons = {skipped.query: skipped.reason for skipped in model.findings.skipped}
    assert list(reasons) == ["loose.wav", "s0/002.wav", "s1/005.wav", "s1/006.wav"]
    assert "crashed" in reasons["s0/002.wav"]
    assert model.validation.records == 5


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return TOY.train(write_blobs(tmp_path_factory.mktemp("blobs"), [5, 5, 5]))


def test_predictions_stream_in_chunks_that_add_up(model, tmp_path, monkeypatch):
    data = write_blobs(tmp_path / "data", [12, 12, 1])
    (data / "s2/024.wav").write_text("")
    records = read_records(data).assign(observation=[f"o{n // 4}" for n in range(25)])
    whole = model.predict(records, per="observation", unknown_share=0.1)
    monkeypatch.setattr("lifeclef.learn.stream.STRETCH", 5)  # which cuts through observations
    chunks = list(model.predict_chunks(records, per="observation", unknown_share=0.1))
    assert max(chunk.run["query"].nunique() for chunk in chunks) == 1
    done = model.write_predictions(
        records, tmp_path / "run.csv", per="observation", unknown_share=0.1
    )
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "run.csv"), whole)
    assert [one.query for one in done.skipped] == ["s2/024.wav"]


def test_an_observation_gets_the_mean_of_its_files(model, tmp_path):
    records = read_records(write_blobs(tmp_path, [2, 1])).assign(observation=["007", "", "007"])
    files, pooled = (
        model.predict(records, per=per).pivot(
            index="query", columns="species", values="probability"
        )
        for per in ("file", "observation")
    )
    assert pooled.index.tolist() == ["007", "s0/001.wav"]
    assert pooled.loc["007"].tolist() == pytest.approx(files.iloc[[0, 2]].mean().tolist())
    with pytest.raises(LifeclefError, match="states no observation ids"):
        model.predict(tmp_path, per="observation")

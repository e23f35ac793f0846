"""Open-set answers, on synthetic vectors in which species have relatives."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from lifeclef.common.errors import LifeclefError
from lifeclef.common.records import read_records
from lifeclef.learn.method import Scored, Scorer
from lifeclef.learn.novelty.share import estimate_share
from toy_task import TOY, Numbers, write_blobs, write_vectors

LENGTH, KNOWN = 48, 12
_random = np.random.default_rng(0)
# Some of a species' looks are shared, so that it has nearer and farther relatives.
CENTRES = 0.4 * _random.normal(size=(2 * KNOWN, 6)) @ _random.normal(size=(6, LENGTH))
CENTRES += 0.5 * _random.normal(size=CENTRES.shape)


def write(folder, vectors, names):
    """Stated observations turn off the rule that joins files by their background."""
    records = read_records(write_vectors(folder, vectors, names))
    return records.assign(observation=records["query"])


def vectors(labels, seed):
    return (CENTRES[labels] + np.random.default_rng(seed).normal(size=(len(labels), LENGTH))).round(
        3
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    labels = np.arange(KNOWN).repeat(12)
    names = [f"s{label:02}" for label in labels]
    return TOY.train(write(tmp_path_factory.mktemp("toy"), vectors(labels, 1), names))


def ask(model, queries, **options):
    scored = model.scorer.score([{"vector": vector} for vector in queries])
    each = {str(n): Scored(scored.scores[[n]], scored.embeddings[[n]]) for n in range(len(queries))}
    return model.answer(each, top=1, **options)


def stream(share, count=320):
    strangers = round(share * count)
    labels = np.r_[np.arange(count - strangers) % KNOWN, KNOWN + np.arange(strangers) % 12]
    return vectors(labels, 2), labels


def is_right(run, labels):
    return run["species"].str[1:].astype(int) == labels


@pytest.mark.parametrize("share", [0, 0.25, 0.5, 0.75])
def test_auto_finds_the_share_and_keeps_the_precision(model, share):
    queries, labels = stream(share)
    run = ask(model, queries, unknown_share="auto")
    assert run.attrs["unknown_share"] == pytest.approx(share, abs=0.15)
    assert is_right(run, labels)[run["accepted"]].mean() >= 0.9
    assert run["accepted"][labels < KNOWN].mean() > 0.3


def test_auto_tells_unknowns_apart_better_than_each_file_alone(model):
    queries, labels = stream(0.75)
    alone, together = (
        roc_auc_score(labels >= KNOWN, ask(model, queries, unknown_share=share)["unknown"])
        for share in (0.75, "auto")
    )
    assert together > alone + 0.02 > 0.8


def test_the_default_accepts_less_of_a_novel_stream_and_says_why(model, caplog):
    queries, labels = stream(0.75)
    with caplog.at_level(logging.WARNING):
        usual, stated = ask(model, queries), ask(model, queries, unknown_share=0.1)
    assert "fewer answers are accepted" in caplog.text
    pd.testing.assert_frame_equal(usual.drop(columns="accepted"), stated.drop(columns="accepted"))
    assert not (usual["accepted"] & ~stated["accepted"]).any()
    right = is_right(usual, labels)
    assert right[usual["accepted"]].mean() >= 0.9 > right[stated["accepted"]].mean()


def test_the_default_leaves_a_familiar_stream_alone(model, caplog):
    queries, _ = stream(0.05)
    pd.testing.assert_frame_equal(ask(model, queries), ask(model, queries, unknown_share=0.1))
    assert not caplog.text


@pytest.mark.parametrize("share", [None, "auto"])
def test_a_stream_full_of_one_known_species_is_not_taken_for_a_new_one(model, share):
    run = ask(model, vectors(np.full(400, 5), 3), unknown_share=share)
    assert run["accepted"].mean() > 0.8
    assert run["unknown"].mean() < 0.15


@pytest.mark.parametrize("share", [None, "auto"])
def test_what_is_like_no_species_is_unknown_even_alone(model, share):
    others = 100 * np.eye(LENGTH)[:10, None]
    runs = pd.concat(ask(model, other, unknown_share=share) for other in others)
    assert runs["unknown"].mean() > 0.5
    assert not runs["accepted"].any()


def test_a_long_stream_is_judged_in_stretches_that_each_find_their_share(model, monkeypatch):
    monkeypatch.setattr("lifeclef.learn.stream.STRETCH", 320)
    (familiar, _), (novel, _) = stream(0), stream(0.75)
    both = ask(model, np.r_[familiar, novel], unknown_share="auto")
    first = ask(model, familiar, unknown_share="auto")
    pd.testing.assert_frame_equal(both[:320], first)
    assert both.attrs["unknown_share"] == pytest.approx(0.375, abs=0.1)


@pytest.mark.parametrize("share", [0.1, 0.6])
def test_the_share_of_a_mixture_of_two_gaussians_is_found(share):
    # For N(1, 1) against N(-1, 1), the log likelihood ratio is 2x.
    random = np.random.default_rng(0)
    values = random.normal(np.where(random.random(5000) < share, 1, -1))
    found = estimate_share(2 * values, np.arange(5000))
    assert found.low < share < found.high
    assert found.value == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize("share", [1, -0.1, "most", float("nan")])
def test_an_impossible_share_is_refused(model, share):
    with pytest.raises(LifeclefError, match="unknown_share"):
        model.answer({}, unknown_share=share)


def test_no_queries_give_no_rows(model):
    assert list(model.answer({})) == list(ask(model, stream(0, 1)[0]))


def test_thin_data_says_that_it_promises_nothing(tmp_path, caplog):
    model = TOY.train(write_blobs(tmp_path, [3, 3]))
    assert not model.predict(tmp_path)["accepted"].any()
    assert "to promise a precision of 0.9" in caplog.text


def with_unknowns(records):
    is_other = records["species"] == "others"
    return TOY.train(records[~is_other], unknowns=records[is_other])


def test_one_species_is_learned_against_examples_of_unknowns(tmp_path):
    labels = np.r_[np.zeros(30, int), 1 + np.arange(30) % 6]
    model = with_unknowns(write(tmp_path, vectors(labels, 1), np.where(labels, "others", "s00")))
    assert model.validation.unknown_auroc > 0.95
    run = ask(model, vectors(labels, 2), unknown_share=0.5)
    assert run["accepted"][:30].mean() > 0.5
    assert is_right(run, labels)[run["accepted"]].mean() >= 0.9


def test_examples_of_a_look_alike_teach_the_model_to_reject_it(tmp_path, model):
    labels = np.r_[np.arange(KNOWN).repeat(12), np.full(20, 20)]
    names = [f"s{label:02}" if label < KNOWN else "others" for label in labels]
    taught = with_unknowns(write(tmp_path, vectors(labels, 1), names))
    before, after = (
        ask(one, vectors(np.full(50, 20), 2), unknown_share=0.1)["unknown"].mean()
        for one in (model, taught)
    )
    assert after > 0.9 > 0.75 > before


@dataclass(frozen=True)
class Memorising(Scorer):
    """Like a tuned network, it pulls the records that it learned close to each other."""

    scorer: Scorer
    labels: dict

    def score(self, records):
        scored = self.scorer.score(records)
        for embedding, record in zip(scored.embeddings, records, strict=True):
            if (label := self.labels.get(record["vector"].tobytes())) is not None:
                embedding[label] += 1.5
        return scored


@dataclass(frozen=True)
class Tuned(Numbers):
    is_slow, folds = True, 5

    def fit(self, examples, seed):
        keys = (features["vector"].tobytes() for features in examples)
        return Memorising(
            super().fit(examples, seed), dict(zip(keys, examples.labels, strict=True))
        )


def test_embeddings_that_flatter_the_training_records_do_not_make_new_ones_strange(tmp_path):
    model = replace(TOY, methods={"tuned": Tuned()}).train(write_blobs(tmp_path, [20] * 5))
    labels = np.arange(100) % 5
    run = ask(model, np.random.default_rng(1).normal(8 * np.eye(16)[labels]))
    assert run["accepted"].mean() == pytest.approx(model.validation.accepted, abs=0.15)
    assert run["accepted"].mean() > 0.7

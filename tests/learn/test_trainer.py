import threading
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from lifeclef.learn.networks.batches import batches
from lifeclef.learn.networks.trainer import Lessons, balanced_shares, run_network, train_network
from lifeclef.learn.schedule import Schedule

SCHEDULE = Schedule(epochs=0, least_steps=100, batch=16, rate=0.1)
LABELS = np.arange(120) % 2


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """The tests count the records that were drawn, so batches must be made in order."""
    monkeypatch.setattr("lifeclef.learn.networks.batches._MOST_THREADS", 1)


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Flatten(), nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 8))


def lessons(seen=None):
    """The species is the sign of the product of two inputs, which no linear probe can see."""
    inputs = np.random.default_rng(0).normal(size=(120, 16)).astype(np.float32)
    inputs[:, 0] = 3 * np.sign(inputs[:, 0])
    inputs[:, 1] = inputs[:, 0] * (2 * LABELS - 1)
    inputs = inputs.reshape(120, 1, 4, 4)

    def augmented(row, taught, random):
        if seen is not None:
            seen.update([row, *taught])
        return inputs[row] + random.normal(0, 0.01, (1, 4, 4)).astype(np.float32)

    return Lessons(LABELS, np.arange(120) // 4 * 2 + LABELS, inputs.__getitem__, augmented)


def test_it_learns_what_holds_for_observations_it_never_taught(tmp_path):
    body, seen = network(), set()
    train_network(body, lessons(seen=seen), SCHEDULE, 0, tmp_path / "checkpoint")
    embeddings, groups = run_network(body, lessons(), range(120)).cpu().numpy(), lessons().groups
    taught, held = sorted(seen), sorted(set(range(120)) - seen)
    assert len(held) == 16
    assert not set(groups[held]) & set(groups[taught])
    nearest = np.linalg.norm(embeddings[held, None] - embeddings[taught], axis=2).argmin(axis=1)
    assert (LABELS[taught][nearest] == LABELS[held]).mean() > 0.9


def test_it_stops_early_and_goes_back_when_the_held_out_score_falls(tmp_path):
    good, calls = lessons(), []

    def misleading_later(row, taught, random):
        calls.append(1)
        return good.augmented(row ^ (len(calls) > 40 * 16), taught, random)

    body, bad = network(), replace(good, augmented=misleading_later)
    assert train_network(body, bad, SCHEDULE, 0, tmp_path / "checkpoint") <= 40
    assert len(calls) < 90 * 16


def test_an_interrupted_training_resumes_to_the_same_weights(tmp_path):
    def counting(calls, limit):
        def augmented(*arguments):
            calls.append(1)
            if len(calls) > limit:
                raise KeyboardInterrupt
            return lessons().augmented(*arguments)

        return replace(lessons(), augmented=augmented)

    whole, resumed, calls = network(), network(), []
    schedule = replace(SCHEDULE, patience=99)
    train_network(whole, lessons(), schedule, 0, tmp_path / "other")
    with pytest.raises(KeyboardInterrupt):
        train_network(network(), counting([], 65 * 16), schedule, 0, tmp_path / "checkpoint")
    train_network(resumed, counting(calls, np.inf), schedule, 0, tmp_path / "checkpoint")
    assert len(calls) <= 41 * 16
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())


def test_a_damaged_checkpoint_is_passed_over(tmp_path, write):
    whole, again, schedule = network(), network(), SCHEDULE.lasting(10)
    train_network(whole, lessons(), schedule, 0, tmp_path / "other")
    train_network(again, lessons(), schedule, 0, write("checkpoint", "half a file"))
    torch.testing.assert_close(again.state_dict(), whole.state_dict())


def test_several_threads_make_the_batches_that_one_would(monkeypatch):
    monkeypatch.setattr("lifeclef.learn.networks.batches._MOST_THREADS", 3)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    all_at_once = threading.Barrier(3, timeout=20)

    def make(random):
        all_at_once.wait()
        return [random.random(2)]

    made = [batch.tolist() for (batch,) in batches(make, 7, range(3, 9))]
    assert made == [np.random.default_rng([7, step]).random(2).tolist() for step in range(3, 9)]


def test_species_and_their_observations_are_drawn_equally():
    shares = balanced_shares(np.array([0, 0, 0, 1]), np.array([5, 5, 6, 7]))
    assert shares == pytest.approx([1 / 8, 1 / 8, 1 / 4, 1 / 2])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_is_used_with_mixed_precision(tmp_path):
    body, outputs = network(), set()
    body.register_forward_hook(lambda _, __, out: outputs.add((out.device.type, out.dtype)))
    train_network(body, lessons(), SCHEDULE, 0, tmp_path / "checkpoint")
    assert outputs == {("cuda", torch.float16)}

"""Training perceptrons side by side, with or without a convolutional trunk."""

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor, nn
from torch.nn import functional

from lifeclef.common.arrays import Array, Floats
from lifeclef.geo.methods.perceptrons import Lessons, Perceptrons, Training
from lifeclef.geo.networks.patches import PatchTrunk
from lifeclef.learn.networks.batches import to_device, training_device
from lifeclef.learn.networks.steps import Course, run_steps

_EMBEDDING = 128
_UNDATED_SHARE = 0.1  # of the examples lose their season, so that undated points get an answer
_MOST_SITES_AN_EPOCH = 50_000


class _Layer(nn.Module):
    """One linear layer of each member. Its first weights come from `random`, not from torch."""

    def __init__(self, shape: tuple[int, int, int], random: np.random.Generator, gain: float = 1):
        super().__init__()
        weights = random.uniform(-1, 1, shape) * gain / shape[1] ** 0.5
        self.weights = nn.Parameter(torch.tensor(weights, dtype=torch.float32))
        self.biases = nn.Parameter(torch.zeros(shape[0], 1, shape[2]))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.biases, inputs, self.weights)

    def as_array(self, offsets: Floats | float = 0.0) -> Floats:
        weights, biases = (part.detach().cpu().numpy() for part in (self.weights, self.biases))
        return np.concatenate([weights, biases + offsets], axis=1, dtype=np.float32)


def train_perceptrons(
    lessons: Lessons, training: Training, seed: int, trunk: PatchTrunk | None = None
) -> Perceptrons:
    """Teach each species' presence. Other taxa have sites and outputs of their own."""
    random, members, size = np.random.default_rng(seed), training.members, training.schedule.batch
    tables = [table for table in (lessons.presence, lessons.other_presence) if table is not None]
    width = lessons.inputs.shape[1] + (trunk.width if trunk else 0)
    first = _Layer((members, width, training.width), random)
    second = _Layer((members, training.width, _EMBEDDING), random)
    heads = [_Layer((members, _EMBEDDING, table.shape[1]), random, gain=0.3) for table in tables]
    model = nn.ModuleList([first, second, *heads, *filter(None, [trunk])]).to(training_device())
    weights = species_weights(lessons.frequencies, training.balance)
    usual = [logit(lessons.frequencies) + np.log(weights)]
    usual += [logit(table.mean(axis=0).clip(1e-6, 1 - 1e-6)) for table in tables[1:]]
    offsets = [to_device(logits.astype(np.float32)) for logits in usual]
    boosts = to_device(weights) if training.balance else None
    sites = np.repeat(np.arange(tables[0].shape[0]), 1 if lessons.sizes is None else lessons.sizes)

    def batch(random: np.random.Generator) -> list[Array]:
        drawn = [random.choice(sites, (members, size))]
        drawn += [random.integers(table.shape[0], size=(members, size)) for table in tables[1:]]
        targets = [t[rows.ravel()].toarray() for t, rows in zip(tables, drawn, strict=True)]
        rows = np.hstack([drawn[0], *(others + tables[0].shape[0] for others in drawn[1:])])
        inputs = lessons.inputs[rows].astype(np.float32, copy=False)
        inputs[random.random(rows.shape) < _UNDATED_SHARE, :2] = 0
        inputs += (random.random(inputs.shape, np.float32) - 0.5) * (training.noise * 12**0.5)
        kept = random.random((*rows.shape, training.width), np.float32) > training.dropout
        patches = trunk.patches(rows.ravel()) if trunk else np.empty(0)
        return [inputs, kept, patches, *targets]

    def loss(inputs: Tensor, kept: Tensor, patches: Tensor, *targets: Tensor) -> Tensor:
        if trunk:
            seen = trunk(patches.view(len(patches), -1, trunk.size, trunk.size)).view(
                *inputs.shape[:2], -1
            )
            inputs = torch.cat([inputs, seen], dim=2)
        hidden = functional.silu(first(inputs)) * (kept / (1 - training.dropout))
        embeddings = functional.silu(second(hidden)).split(size, dim=1)  # type: ignore[no-untyped-call]
        own, *other = (
            _cross_entropy(head(embedding).flatten(0, 1) + offset, target, boost)
            for head, embedding, offset, target, boost in zip(
                heads, embeddings, offsets, targets, (boosts, None), strict=False
            )
        )
        return (own + training.other_weight * sum(other)) / size

    rate = training.schedule.rate
    optimiser = torch.optim.AdamW(model.parameters(), rate, weight_decay=training.decay, fused=True)
    epoch = min(len(sites), _MOST_SITES_AN_EPOCH)
    run_steps(Course(model, optimiser, batch, loss), training.schedule, epoch, seed)
    return Perceptrons(first.as_array(), second.as_array(), heads[0].as_array(usual[0]))


def species_weights(frequencies: Floats, balance: float) -> Floats:
    """Weigh the records of rare species up, and keep the records' total weight.

    >>> species_weights(np.array([0.4, 0.1]), balance=1)
    array([0.625, 2.5  ], dtype=float32)
    """
    weights = frequencies**-balance
    return np.asarray(weights * frequencies.sum() / (weights @ frequencies), np.float32)


def _cross_entropy(logits: Tensor, presence: Tensor, boosts: Tensor | None) -> Tensor:
    """Give a sum with the gradient of the binary cross-entropy, at a third of its cost."""
    with torch.no_grad():
        errors = logits.float().sigmoid().sub_(presence)
        if boosts is not None:
            errors *= 1 + (boosts - 1) * presence
    return (logits * errors).sum()

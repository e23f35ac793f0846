"""The song network, and its training. Only this module of the package imports torch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchaudio.functional import mask_along_axis_iid

from lifeclef.bird.augmentation import Chorus
from lifeclef.common.arrays import Array
from lifeclef.learn.networks.batches import on_gpu, placed, training_device
from lifeclef.learn.networks.layers import convolution
from lifeclef.learn.networks.muon import Muon
from lifeclef.learn.networks.steps import Course, run_steps
from lifeclef.learn.networks.writing import TORCH_GLOBALS, write_onnx
from lifeclef.learn.schedule import Schedule

_WIDTH = 256
_DROPOUT = 0.2
_MASKED_FRAMES, _MASKED_BANDS = 12, 3
_OTHER_RATE = 0.1  # of the convolutions'
_QUIET_WEIGHT = 0.2  # of keeping the other species' logits below 0 while one sings
_THREADS = torch.get_num_threads()


class SongNetwork(nn.Module):
    """From (crops, frames, bands) levels to a logit for each species, and an embedding."""

    def __init__(self, bands: int, species: int) -> None:
        super().__init__()
        self.shapes = nn.Sequential(
            convolution(1, 24, 5, 2), convolution(24, 48, 3, 2), convolution(48, 64, 3, 2)
        )
        # Pitch is added as a smooth code. Weights for each pitch made surer mistakes.
        rates, phases = 8 * torch.rand(64, 1, 1), 2 * torch.pi * torch.rand(64, 1, 1)
        self.pitch = nn.Parameter(
            torch.cos(rates * torch.linspace(0, 1, -(-bands // 8)) + phases) / 2
        )
        self.phrases = nn.Sequential(convolution(64, 64, 3, (2, 1)), convolution(64, _WIDTH, 1, 1))
        self.standardise = nn.BatchNorm1d(2 * _WIDTH)
        self.classify = nn.Linear(2 * _WIDTH, species)
        nn.init.constant_(self.classify.bias, -2)

    def embed(self, levels: Tensor) -> Tensor:
        levels = 4 * levels / (levels.amax(dim=(1, 2), keepdim=True) + 0.5)  # the loudest counts
        phrases = self.phrases(self.shapes(levels[:, None]) + self.pitch)
        pooled = torch.cat([phrases.mean(dim=(2, 3)), phrases.amax(dim=(2, 3))], dim=1)
        embeddings: Tensor = self.standardise(pooled)
        return embeddings

    def forward(self, levels: Tensor) -> tuple[Tensor, Tensor]:
        embeddings = self.embed(levels)
        return self.classify(embeddings), embeddings


def ranking_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Each species that sings must beat all that do not, and 0. Singers do not compete."""
    absent = functional.pad(logits.float().masked_fill(targets > 0, -1e4), (0, 1))
    rival = absent.logsumexp(dim=1, keepdim=True)
    beaten = (targets * functional.softplus(rival - logits)).sum(dim=1)
    return (beaten + torch.where(targets.amax(dim=1) > 0, _QUIET_WEIGHT, 1) * rival[:, 0]).mean()


def train_songs(chorus: Chorus, schedule: Schedule, records: int, seed: int, path: Path) -> None:
    """Train a network from scratch, and write it to `path` for `OnnxNetwork`."""
    bands = chorus.song(0).levels.shape[1]
    with _seeded(seed):
        network = SongNetwork(bands, int(chorus.labels.max()) + 1)
    placed(network)

    def batch(random: np.random.Generator) -> Sequence[Array]:
        return *chorus.batch(schedule.batch, random), random.integers(2**31, size=1)

    def loss(crops: Tensor, targets: Tensor, chance: Tensor) -> Tensor:
        with _seeded(int(chance)):
            crops = mask_along_axis_iid(crops, _MASKED_FRAMES, 0, axis=1)
            crops = mask_along_axis_iid(crops, _MASKED_BANDS, 0, axis=2)
            kept = functional.dropout(crops.new_ones(len(crops), 2 * _WIDTH), _DROPOUT)
        return ranking_loss(network.classify(network.embed(crops) * kept), targets)

    optimiser = Muon(network, schedule.rate, _OTHER_RATE * schedule.rate)
    checkpoint = path.with_name("checkpoint.pt")
    with _one_thread():
        run_steps(Course(network, optimiser, batch, loss), schedule, records, seed, checkpoint)
    write_onnx(network, torch.zeros(2, chorus.frames, bands), path, {0: "crops"})
    checkpoint.unlink(missing_ok=True)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    with TORCH_GLOBALS, torch.random.fork_rng([training_device()] if on_gpu() else []):
        torch.manual_seed(seed)
        yield


@contextmanager
def _one_thread() -> Iterator[None]:
    """So small a network gains little from more, and sums then come out alike on any machine."""
    torch.get_num_threads()  # a thread's first call would undo the next line
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(_THREADS)

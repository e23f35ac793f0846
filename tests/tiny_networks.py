"""Untrained networks saved as the hub would hold them, so that tests download nothing."""

import warnings
from dataclasses import replace

import timm
import torch
from timm.models._hub import save_for_hf

from lifeclef.bird.birdnet import Birdnet
from lifeclef.bird.cnn import Cnn, TrainsSongs
from lifeclef.bird.encoder import OwnEncoder
from lifeclef.learn.method import Method
from lifeclef.plant.cnn import FineTuned
from lifeclef.plant.fisher import Fisher
from lifeclef.plant.sift import DenseSift

_SMALLER = {
    Cnn: {"frames": 64},
    FineTuned: {"tuning_size": 64, "size": 64},
    Fisher: {"preprocessing": DenseSift(side=200, scales=2), "dimensions": 16, "words": 8},
}


def save_timm(architecture, folder):
    torch.manual_seed(0)
    network = timm.create_model(architecture)
    save_for_hf(network, str(folder), safe_serialization=True)
    return str(folder)


class _Bands(torch.nn.Module):
    """The loudness in 32 bands, and a wide output beside it, as if of logits."""

    def __init__(self):
        super().__init__()
        waves = torch.cos(torch.linspace(0.3, 2.6, 32)[:, None] * torch.arange(64))
        self.register_buffer("waves", (waves * torch.hann_window(64))[:, None])

    def forward(self, samples):
        bands = torch.conv1d(samples[:, None], self.waves, stride=37).square().mean(dim=2).sqrt()
        return samples[:, :5000] * 0, bands / (bands.norm(dim=1, keepdim=True) + 1e-9)


def save_sound_encoder(path, samples=16_000):
    with warnings.catch_warnings(action="ignore"):
        example, outputs = (torch.zeros(1, samples),), ["label", "embedding"]
        torch.onnx.export(_Bands(), example, path, output_names=outputs, dynamo=False)
    return str(path)


def offline(method, folder, steps=4):
    """Swap pretrained networks for tiny ones, and shrink and shorten all training."""
    members = {name: one for name, one in vars(method).items() if isinstance(one, Method)}
    changes = {name: offline(member, folder, steps) for name, member in members.items()}
    if isinstance(method, OwnEncoder):
        changes.update(backbone=save_sound_encoder(folder / "encoder.onnx"), rate=16_000)
    elif hasattr(method, "backbone") and not isinstance(method, Birdnet):
        if not (folder / "backbone").exists():  # a new copy would be exported again
            save_timm("test_resnet", folder / "backbone")
        changes["backbone"] = str(folder / "backbone")
    if hasattr(method, "schedule"):
        changes["schedule"] = replace(method.schedule, epochs=0, least_steps=steps)
    return replace(method, **changes, **_SMALLER.get(type(method), {}))


def score_on_two_folds(patch):
    """Of the five. It halves the fits of a method, and an ensemble's fall to a quarter."""
    patch.setattr(Method, "folds", property(lambda method: 1 if method.is_slow else 2))
    patch.setattr(TrainsSongs, "folds", 2)

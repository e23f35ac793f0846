"""Fine-tuning the later stages of a pretrained picture network."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lifeclef.common.errors import LifeclefError
from lifeclef.learn.method import Credit
from lifeclef.learn.networks.export import export_pictures
from lifeclef.learn.networks.pretrained import load_pretrained
from lifeclef.learn.networks.trainer import Lessons, run_network, train_network
from lifeclef.learn.schedule import Schedule

# Earlier stages see edges and textures, which a few hundred pictures cannot improve.
_TUNED_STAGES = 2
_RECORDS_FOR_SCALES = 100


class _WithStages(nn.Module):
    """Gives the tuned stages' mean activations beside the embedding: they keep finer detail."""

    scales: Tensor

    def __init__(self, body: Any, stages: list[nn.Module]) -> None:
        super().__init__()
        self.body = body
        self.parts: list[Tensor] = []
        self.register_buffer("scales", torch.ones(()))
        for stage in stages:
            stage.register_forward_hook(lambda _, __, out: self.parts.append(out.mean(dim=(2, 3))))

    def forward(self, pictures: Tensor) -> Tensor:
        self.parts.clear()
        embedding = self.body(pictures)
        self.parts.append(embedding)
        return torch.cat(self.parts, dim=1) * self.scales

    def balance(self, outputs: Tensor) -> None:
        """Give each part the same total variance."""
        widths = [part.shape[1] for part in self.parts]
        variances = torch.split(outputs.var(dim=0, correction=0), widths)
        self.scales = torch.cat([(v.sum() + 1e-12).rsqrt().expand(len(v)) for v in variances])


def fine_tune(
    backbone: str, lessons: Lessons, schedule: Schedule, seed: int, size: int, path: Path
) -> Credit:
    """Tune a backbone, and write it to `path` for `OnnxNetwork`, to take pictures of `size`."""
    network, credit = load_pretrained(backbone, size)
    body: Any = network.body
    reductions = [stage["reduction"] for stage in getattr(body, "feature_info", ())]
    if len(set(reductions)) <= _TUNED_STAGES or getattr(body, "output_fmt", "NCHW") != "NCHW":
        raise LifeclefError(f"cnn tunes timm's convolutional networks, and {backbone} is not one.")
    stages = [body.get_submodule(stage["module"]) for stage in body.feature_info]
    modules = list(body.modules())
    for module in modules[: modules.index(list(stages[-_TUNED_STAGES - 1].modules())[-1]) + 1]:
        for tensor in module.parameters(recurse=False):
            tensor.requires_grad_(False)
    checkpoint = path.with_name("checkpoint.pt")
    train_network(network, lessons, schedule, seed, checkpoint)
    network.body = described = _WithStages(body, stages[-_TUNED_STAGES:])
    rows = np.random.default_rng(seed).permutation(len(lessons.labels))[:_RECORDS_FOR_SCALES]
    described.balance(run_network(network, lessons, rows))
    export_pictures(network, size, path)
    checkpoint.unlink(missing_ok=True)
    return credit

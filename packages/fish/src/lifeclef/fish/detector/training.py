"""Training the detector: first without some recordings, to score it on them, and then on all."""

import hashlib
import io
import logging
import warnings
from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import torch

from lifeclef.common.boxes.box_tables import BOX
from lifeclef.common.evaluation import evaluate
from lifeclef.common.outputs import staged_file
from lifeclef.fish.deployments import map_deployments
from lifeclef.fish.detector.muon import Muon
from lifeclef.fish.detector.network import FishNetwork, detection_loss
from lifeclef.fish.detector.patches import Patches
from lifeclef.fish.finders import SIDE_STEP, NetworkFinder
from lifeclef.fish.frames import EVERY_FRAME
from lifeclef.fish.lessons import Clip, Lessons
from lifeclef.fish.model import Detector, DetectorCard
from lifeclef.fish.scan_tables import box_table
from lifeclef.fish.scanning import Scanner
from lifeclef.learn.cache import cache_folder
from lifeclef.learn.networks.steps import Course, best_device, run_steps
from lifeclef.learn.onnx_network import OnnxNetwork
from lifeclef.learn.schedule import Schedule
from lifeclef.learn.workers import Failure

log = logging.getLogger(__name__)

_HELD_SHARE = 0.25  # of the recordings
_MOST_BOXES = 20_000  # more of them do not make the training longer
_BEFORE_SCORING = 1 / 3  # of the steps


def train_detector(
    lessons: Lessons, schedule: Schedule, seed: int, workers: int | None
) -> Detector:
    clips = lessons.clips
    boxes = int(sum(picture.boxes[:, 4].sum() for clip in clips for picture in clip.pictures))
    steps, held = schedule.steps(min(boxes, _MOST_BOXES)), _hold_out(clips, seed)
    log.info("Training the detector for %s steps.", f"{steps:,}")
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = FishNetwork().to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    figures = {}
    if held:
        early = max(1, round(steps * _BEFORE_SCORING))
        _teach(network, [c for c in clips if c.recording not in held], schedule, early, seed + 1)
        finder = NetworkFinder(_export(network), lessons.pixels)
        figures = _score(finder, [clip for clip in clips if clip.recording in held], workers)
        steps -= early
    _teach(network, clips, schedule, steps, seed)
    recordings = len({clip.recording for clip in clips})
    card = DetectorCard(lessons.pixels, boxes, recordings, len(held), figures)
    return Detector(_export(network), card)


def _hold_out(clips: Sequence[Clip], seed: int) -> set[int]:
    """Draw among the recordings with fish, if there are at least two."""
    peopled = sorted({c.recording for c in clips if any(p.boxes[:, 4].any() for p in c.pictures)})
    count = min(len(peopled) - 1, max(1, round(_HELD_SHARE * len(peopled))))
    return set(np.random.default_rng(seed).choice(peopled, count, replace=False).tolist())


def _teach(
    network: FishNetwork, clips: list[Clip], schedule: Schedule, steps: int, seed: int
) -> None:
    def loss(pixels: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
        return detection_loss(network(pixels.contiguous()), boxes)

    patches = Patches([clip.pictures for clip in clips], schedule.batch)
    course = Course(network.train(), Muon(network, network.filters(), schedule.rate), patches, loss)
    run_steps(course, replace(schedule, least_steps=steps), 0, seed)


def _export(network: FishNetwork) -> OnnxNetwork:
    """Keep the network in the cache, from where a model copies it when it is saved."""
    example = torch.zeros(1, SIDE_STEP, SIDE_STEP, 8, dtype=torch.uint8, device=best_device())
    content = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (example,),
            content,  # type: ignore[arg-type]
            input_names=["input"],
            dynamic_axes={"input": {1: "height", 2: "width"}},
            opset_version=20,
            dynamo=False,
        )
    path = cache_folder() / "detectors" / f"{hashlib.sha256(content.getvalue()).hexdigest()}.onnx"
    if not path.exists():
        with staged_file(path, overwrite=True) as scratch:
            scratch.write_bytes(content.getvalue())
    return OnnxNetwork(path)


def _score(
    finder: NetworkFinder, clips: list[Clip], workers: int | None
) -> dict[str, tuple[float | None, ...]]:
    """Run what `detect` runs, and score it as `evaluate` does."""
    deployments = [clip.video.deployment for clip in clips]
    scanner = Scanner(finder, None, finder.threshold)
    scans = map_deployments(scanner, deployments, EVERY_FRAME, workers)
    found, true = [], []
    for number, (clip, scan) in enumerate(zip(clips, scans, strict=True)):
        if isinstance(scan, Failure):
            continue
        boxes, name = box_table(clip.video.deployment, scan), f"{number}.mp4"
        # A box of no size says that its frame was looked at.
        looked_at = pd.DataFrame({"frame": clip.video.listed} | dict.fromkeys(BOX, 0))
        ours = boxes.loc[boxes["frame"].isin(clip.video.listed), ["frame", *BOX, "score"]]
        theirs = clip.video.boxes[["frame", *BOX, "optional"]]
        found += [part.assign(video=name) for part in (ours, looked_at)]
        true += [part.assign(video=name) for part in (theirs, looked_at)]
    figures = evaluate(
        pd.concat(found, ignore_index=True), pd.concat(true, ignore_index=True)
    ).figures
    return {name: astuple(figures[name]) for name in ("precision", "recall", "f1")}

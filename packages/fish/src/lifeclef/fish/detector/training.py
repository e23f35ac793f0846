"""Training the detector: first without some recordings, to score it on them, and then on all."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from lifeclef.common.boxes.box_tables import BOX
from lifeclef.common.evaluation import evaluate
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
from lifeclef.learn.backbones import kept_in_cache
from lifeclef.learn.cache import sealed
from lifeclef.learn.networks.batches import placed
from lifeclef.learn.networks.steps import Course, run_steps
from lifeclef.learn.networks.writing import write_onnx
from lifeclef.learn.schedule import Schedule
from lifeclef.learn.workers import Failure, Workers

log = logging.getLogger(__name__)

_HELD_SHARE = 0.25  # of the recordings
_MOST_BOXES = 20_000  # more of them do not make the training longer
_BEFORE_SCORING = 1 / 3  # of the steps
_WEIGHTS = "weights.pt"


def train_detector(lessons: Lessons, schedule: Schedule, seed: int, workers: Workers) -> Detector:
    """Both stages are kept in the cache, so an interrupted training goes on where it stopped."""
    clips = lessons.clips
    boxes = int(sum(picture.boxes[:, 4].sum() for clip in clips for picture in clip.pictures))
    steps, held = schedule.steps(min(boxes, _MOST_BOXES)), _hold_out(clips, seed)
    log.info("Training the detector for %s steps.", f"{steps:,}")
    recipe, figures, start = (schedule, seed, _fingerprint(clips)), {}, None
    if held:
        early = max(1, round(steps * _BEFORE_SCORING))
        taught = [clip for clip in clips if clip.recording not in held]
        teach = partial(_teach, _untrained(seed), taught, schedule.lasting(early), seed + 1)
        first = kept_in_cache("first detector", recipe, teach, beside=_WEIGHTS).network
        finder, start = NetworkFinder(first, lessons.pixels), first.path.with_name(_WEIGHTS)
        figures = _score(finder, [clip for clip in clips if clip.recording in held], workers)
        steps -= early
    network = _untrained(seed)
    if start:
        network.load_state_dict(torch.load(start, weights_only=True))
    teach = partial(_teach, network, clips, schedule.lasting(steps), seed)
    recordings = len({clip.recording for clip in clips})
    card = DetectorCard(lessons.pixels, boxes, recordings, len(held), figures)
    return Detector(kept_in_cache("detector", recipe, teach).network, card)


def _fingerprint(clips: Sequence[Clip]) -> str:
    key = hashlib.sha256()
    for clip in clips:
        key.update(repr((clip.recording, len(clip.pictures))).encode())
        for picture in clip.pictures:
            for array in (picture.pixels, picture.median, picture.spread, picture.boxes):
                key.update(array.tobytes())
    return key.hexdigest()


def _untrained(seed: int) -> FishNetwork:
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        return FishNetwork()


def _hold_out(clips: Sequence[Clip], seed: int) -> set[int]:
    """Draw among the recordings with fish, if there are at least two."""
    peopled = sorted({c.recording for c in clips if any(p.boxes[:, 4].any() for p in c.pictures)})
    count = min(len(peopled) - 1, max(1, round(_HELD_SHARE * len(peopled))))
    return set(np.random.default_rng(seed).choice(peopled, count, replace=False).tolist())


def _teach(
    network: FishNetwork, clips: list[Clip], schedule: Schedule, seed: int, path: Path
) -> None:
    """Write the network to `path`, and beside it the weights that a next stage starts from."""

    def loss(pixels: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
        return detection_loss(network(pixels.contiguous()), boxes)

    patches = Patches([clip.pictures for clip in clips], schedule.batch)
    optimiser = Muon(placed(network), network.filters(), schedule.rate)
    checkpoint = path.with_name("checkpoint.pt")
    run_steps(Course(network, optimiser, patches, loss), schedule, 0, seed, checkpoint)
    example = torch.zeros(1, SIDE_STEP, SIDE_STEP, 8, dtype=torch.uint8)
    write_onnx(network, example, path, {1: "height", 2: "width"})
    with sealed(path.with_name(_WEIGHTS)) as new, new.open("wb") as file:
        torch.save(network.state_dict(), file)
    checkpoint.unlink(missing_ok=True)


def _score(
    finder: NetworkFinder, clips: list[Clip], workers: Workers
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

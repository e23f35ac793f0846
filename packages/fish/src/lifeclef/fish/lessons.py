"""Training DATA as lessons: crops for the namer, and annotated frames for the detector."""

import hashlib
import logging
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from lifeclef.common.arrays import Array
from lifeclef.common.boxes.overlap import box_ious
from lifeclef.common.errors import LifeclefError, counted
from lifeclef.common.tables import Data, Source, as_sources
from lifeclef.fish.annotated import Annotated, analysis_pixels, find_annotated, recordings
from lifeclef.fish.deployments import map_deployments
from lifeclef.fish.frames import EVERY_FRAME
from lifeclef.fish.harvest import Harvest, Harvester, Picture
from lifeclef.fish.labels import Labels, prepare_labels
from lifeclef.fish.videos import report_damage
from lifeclef.learn.cache import cache_folder, is_whole, sealed
from lifeclef.learn.skipped import Skipped, none_usable, skip
from lifeclef.learn.workers import Failure, Workers

log = logging.getLogger(__name__)

_MOST_PIXELS = 300_000_000  # in all the frames that are held for the detector: 1 to 2 GB
_MOST_LOST = 0.05  # of a video's boxes; in the FishCLEF 2015 training set, at most 0.001
_ANY_FISH = "fish"  # the one species of annotations that name none


@dataclass(frozen=True)
class Clip:
    video: Annotated
    recording: int
    pictures: list[Picture]


@dataclass(frozen=True)
class Lessons:
    crops: list[Source]
    unknowns: list[Source]
    clips: list[Clip] = field(default_factory=list)
    pixels: int = 0  # in a frame of the analysis
    skipped: list[Skipped] = field(default_factory=list)


def read_lessons(data: Data, unknowns: Data | None, workers: Workers) -> Lessons:
    videos, others, skipped = find_annotated(data)
    strangers = [] if unknowns is None else list(as_sources(unknowns))
    if not any((~video.boxes["optional"]).any() for video in videos):
        if not others:
            raise none_usable(skipped) if skipped else LifeclefError("The annotations have no box.")
        return Lessons(others, strangers, skipped=skipped)
    pixels, labels = analysis_pixels(videos), _labels(videos, has_crops=bool(others))
    log.info("Reading %s.", counted(len(videos), "annotated video"))
    wishes = {video.path: own.wishes for video, own in zip(videos, labels, strict=True)}
    deployments = [video.deployment for video in videos]
    harvests = map_deployments(Harvester(wishes, pixels), deployments, EVERY_FRAME, workers)
    clips, rows = [], []
    for video, recording, own, harvest in zip(
        videos, recordings(videos), labels, harvests, strict=True
    ):
        if isinstance(harvest := _checked(harvest, own), Failure):
            skipped.append(skip(video.deployment.name, harvest.reason))
            continue
        skipped += report_damage(video.deployment, harvest.problems)
        if harvest.pictures:
            clips.append(Clip(video, recording, harvest.pictures))
        for place, crop in harvest.crops.items():
            frame, (x, y, *_) = own.wishes.crops[place]
            query = f"{video.deployment.name}, frame {frame}, box at {x:g} {y:g}"
            # Fish swim both ways, and a mirrored crop teaches that at no cost.
            path = _cached(crop[:, ::-1] if place % 2 else crop)
            rows.append((str(path), query, own.species[place], f"recording {recording}"))
    if not any(picture.boxes[:, 4].any() for clip in clips for picture in clip.pictures):
        raise none_usable(skipped) if skipped else LifeclefError("No listed frame has a box.")
    crops = pd.DataFrame(rows, columns=["path", "query", "species", "observation"])
    for is_scenery, part in crops.groupby(crops["species"] == ""):
        (strangers if is_scenery else others).append(part)
    return Lessons(others, strangers, clips, pixels, skipped)


def _checked(harvest: Harvest | Failure, labels: Labels) -> Harvest | Failure:
    """Many boxes that do not fit were drawn on a larger or longer copy, and so all are amiss."""
    if isinstance(harvest, Failure) or harvest.problems:
        return harvest
    wished = int(sum(boxes[:, 4].sum() for boxes in labels.wishes.frames.values()))
    lost = wished - int(sum(picture.boxes[:, 4].sum() for picture in harvest.pictures))
    if lost > _MOST_LOST * wished:
        return Failure(
            f"{lost} of {wished} boxes lie outside the picture or after the end; give the copy "
            "of the video that was annotated"
        )
    return harvest


def _labels(videos: list[Annotated], has_crops: bool) -> list[Labels]:
    """Unnamed fish teach only the detector. One species is told from the scenery instead."""
    species = {name for video in videos for name in video.boxes["species"].unique()} - {""}
    share = _MOST_PIXELS / analysis_pixels(videos) / sum(len(video.listed) for video in videos)
    labels = []
    for video in videos:
        boxes = video.boxes if species or has_crops else video.boxes.assign(species=_ANY_FISH)
        own = prepare_labels(boxes, video.listed, 1 + int(share * len(video.listed)))
        labels.append(own if len(species) > 1 or has_crops else _with_scenery(own))
    return labels


def _with_scenery(labels: Labels) -> Labels:
    """Add crops without a name: where one fish is, at a time when none is there."""
    wishes, scenery = labels.wishes, []
    for (frame, _), (_, box) in zip(wishes.crops, reversed(wishes.crops), strict=True):
        if frame in wishes.frames and not box_ious(box, wishes.frames[frame][:, :4]).any():
            scenery.append((frame, box))
    crops = [*wishes.crops, *scenery]
    return Labels(replace(wishes, crops=crops), [*labels.species, *[""] * len(scenery)])


def _cached(crop: Array) -> Path:
    """Keep a crop as a file named after its pixels, so that its features stay cached too."""
    key = hashlib.sha256(repr(crop.shape).encode() + crop.tobytes()).hexdigest()
    path = cache_folder() / "crops" / key[:2] / f"{key[2:32]}.png"
    if not is_whole(path):
        with sealed(path) as scratch:
            Image.fromarray(np.ascontiguousarray(crop)).save(scratch, "PNG", compress_level=1)
    return path

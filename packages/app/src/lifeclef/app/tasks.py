"""What the command line knows of each task before importing it."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lifeclef.learn.task import Task


@dataclass(frozen=True)
class TaskEntry:
    name: str
    summary: str
    methods: Mapping[str, str]  # what each is for
    settings: tuple[str, ...] = ()  # the options of `train` that only some tasks show

    def load(self) -> "Task":
        task: Task = import_module(f"lifeclef.{self.name}").TASK
        return task


BIRD = TaskEntry(
    "bird",
    "Identify birds in sound recordings.",
    {
        "fused": "the default: cnn and mfcc together",
        "cnn": "a small network",
        "mfcc": "trains in seconds",
        "mfcc-baseline": "LifeCLEF's plain features",
        "birdnet": "the most accurate; a download, for non-commercial use",
        "encoder": "your own .onnx or .tflite file, as --backbone",
    },
    settings=("frequencies", "rate"),
)
PLANT = TaskEntry(
    "plant",
    "Identify plants in photographs and scans.",
    {
        "frozen": "the default: a pretrained network, downloaded once",
        "cnn": "another pretrained network, fine-tuned; for large sets",
        "shape": "for leaves on a sheet; downloads nothing",
        "fisher": "Fisher vectors; downloads nothing",
        "ensemble": "frozen, shape and fisher: slower, and a little better",
        "ensemble-cnn": "those and cnn",
    },
)
FISH = TaskEntry(
    "fish",
    "Find, track, name and count fish in underwater video.",
    {
        "frozen": "the default for crops: a pretrained network, downloaded once",
        "quick": "the default for annotated videos: a smaller look through it",
        "colour": "downloads nothing",
    },
)
GEO = TaskEntry(
    "geo",
    "Rank the species of a place, from occurrences and rasters.",
    {
        "blend": "the default: the best mix of stack, mlp, maxent, trees and knn",
        "frequency": "the commonest species, everywhere",
        "knn": "the nearest sites",
        "trees": "boosted trees",
        "maxent": "maximum entropy",
        "mlp": "a network on the values at a point",
        "cnn": "a network on patches of the rasters",
        "gp": "a Gaussian process",
        "stack": "a network on top of gp",
    },
)
TASKS = {entry.name: entry for entry in (BIRD, PLANT, FISH, GEO)}

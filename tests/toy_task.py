"""A task whose files are lists of numbers, to test the shared machinery without any decoder."""

import os
import time
from dataclasses import dataclass

import numpy as np

from lifeclef.learn.encoders import VectorMethod
from lifeclef.learn.method import Extractor
from lifeclef.learn.task import Task


@dataclass(frozen=True)
class ReadNumbers(Extractor):
    def __call__(self, path):
        if path.read_text() == "crash":
            os.abort()
        with (path.parent / ".reads").open("a") as log:
            print(path.name, os.getpid(), file=log)
        time.sleep(float(os.environ.get("TOY_SECONDS", 0)))
        vector = np.array(path.read_text().split(), dtype=np.float32)
        return {"vector": vector, "background": vector[8:]}


@dataclass(frozen=True)
class FrozenNumbers(ReadNumbers):
    is_frozen_network = True


def reads(folder):
    """List the files of a folder that were read, each with the process that read it."""
    log = folder / ".reads"
    return [tuple(line.split()) for line in log.read_text().splitlines()] if log.exists() else []


@dataclass(frozen=True)
class Numbers(VectorMethod):
    def extractor(self, model=None):
        return ReadNumbers()


TOY = Task("toy", frozenset({".wav"}), {"numbers": Numbers()})


def write_vectors(folder, vectors, species):
    for number, (vector, name) in enumerate(zip(vectors, species, strict=True)):
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name / f"{number:03}.wav").write_text(" ".join(map(str, vector)))
    return folder


def write_blobs(folder, sizes, seed=0):
    """Species that the first eight of sixteen numbers tell apart."""
    labels = np.repeat(range(len(sizes)), sizes)
    vectors = np.random.default_rng(seed).normal(size=(len(labels), 16)) + 8 * np.eye(16)[labels]
    return write_vectors(folder, vectors, [f"s{label}" for label in labels])

"""A bird model: it also scans soundscapes."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import numpy as np
import pandas as pd

from lifeclef.bird.birdnet import BirdnetListener, OwnLogits
from lifeclef.bird.birdnet_files import CREDIT, NAME, BirdnetFiles
from lifeclef.bird.detection import (
    EVENT_THRESHOLD,
    WINDOW_THRESHOLD,
    Reporting,
    Scan,
    scan,
    unique_files,
)
from lifeclef.bird.listening import Listener
from lifeclef.bird.presence import Presence, fit_presence
from lifeclef.bird.scanning import Scanner
from lifeclef.bird.tflite_network import TfliteNetwork
from lifeclef.common.arrays import Ints
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.records import read_records
from lifeclef.common.tables import Data
from lifeclef.common.taxa import SpeciesList, Taxa, read_species_list
from lifeclef.learn.calibration import Calibration
from lifeclef.learn.model import Model
from lifeclef.learn.model_folder import FORMAT_VERSION, Card
from lifeclef.learn.places import Day, Position, locate
from lifeclef.learn.prior import CEILING, MatchedPrior, Prior
from lifeclef.learn.task import Task
from lifeclef.learn.validation import Validation
from lifeclef.learn.weights import load_weights, save_weights

log = logging.getLogger(__name__)

_PRESENCE = "presence.safetensors"
# BirdNET's outputs for what is no wild species.
_OTHER_SOUNDS = (
    "Dog",
    "Engine",
    "Environmental",
    "Fireworks",
    "Gun",
    "Human",
    "Noise",
    "Power",
    "Siren",
)


@dataclass(frozen=True, repr=False, kw_only=True)
class BirdModel(Model):
    presence: Presence

    @classmethod
    def trained(cls, model: Model) -> Self:
        training, held_out = model.findings.training, model.findings.held_out
        if not (training and held_out and len(held_out.sample)):
            return cls(**vars(model), presence=Presence.like(model.calibration))
        presence = fit_presence(held_out, training.trusted.subset(held_out.sample))
        return cls(**vars(model), presence=presence)

    @classmethod
    def loaded(cls, model: Model, folder: Path) -> Self:
        if _PRESENCE not in model.card.parts:
            return cls(**vars(model), presence=Presence.like(model.calibration))
        return cls(**vars(model), presence=load_weights(Presence, folder / _PRESENCE))

    def save_parts(self, folder: Path) -> None:
        if isinstance(self.scorer, OwnLogits):
            raise LifeclefError(f"BirdNET as it comes is not saved: give {NAME} as the model.")
        super().save_parts(folder)
        save_weights(self.presence, folder / _PRESENCE)

    def remarks(self) -> list[str]:
        if self.card.backbones:
            return []
        return [
            f"--method {NAME} is often more accurate. It downloads BirdNET, which is for "
            "non-commercial use only, and scans ten times slower."
        ]

    def detect(
        self,
        audio: Data,
        *,
        species: SpeciesList | None = None,
        threshold: float | None = None,
        windows: bool = False,
        prior: Prior | None = None,
        at: Position | None = None,
        date: Day | None = None,
        workers: int | None = None,
    ) -> pd.DataFrame:
        """Find when each species sounds in recordings of any length.

        Neighbouring windows in which a species reaches `threshold`, 0.5 by default, merge into one
        event. With `windows` they stay apart, and the default is 0.001, as scoring wants. Bad files
        are logged, and listed in `attrs["skipped"]`; `attrs["durations"]` has all the others.
        """
        scans = list(
            self.detect_chunks(
                audio,
                species=species,
                threshold=threshold,
                windows=windows,
                prior=prior,
                at=at,
                date=date,
                workers=workers,
            )
        )
        found = pd.concat([part.detections for part in scans], ignore_index=True)
        files = pd.concat([part.files for part in scans])
        found.attrs["durations"] = dict(zip(files["file"], files["duration"], strict=True))
        found.attrs["skipped"] = {s.query: s.reason for part in scans for s in part.skipped}
        return found

    def detect_chunks(
        self,
        audio: Data,
        *,
        species: SpeciesList | None = None,
        threshold: float | None = None,
        windows: bool = False,
        prior: Prior | None = None,
        at: Position | None = None,
        date: Day | None = None,
        workers: int | None = None,
    ) -> Iterator[Scan]:
        """Yield what `detect` returns, a few hundred recordings at a time."""
        if threshold is None:
            threshold = WINDOW_THRESHOLD if windows else EVENT_THRESHOLD
        if not 0 < threshold <= 1:
            raise LifeclefError("threshold must be above 0, and at most 1.")
        if prior is None and (at or date):
            raise LifeclefError("A position or a date serves only with --prior.")
        listener = cast(Listener, self.extractor)
        records = unique_files(read_records(audio, self.task.suffixes))
        placed = (
            (MatchedPrior.of(prior, self.species), locate(records, at, date)) if prior else None
        )
        least = threshold / CEILING if prior else threshold  # the prior may yet raise it
        scanner = Scanner(listener, self.scorer, self.presence, self._listed(species), least)
        reporting = Reporting(
            self.species, threshold, not windows, listener.window_seconds, listener.frequencies
        )
        return scan(scanner, reporting, records, placed, workers)

    def _listed(self, species: SpeciesList | None) -> Ints:
        """Give the numbers of the model's species that a list names, or of all."""
        if (lines := read_species_list(species)) is None:
            return np.arange(len(self.species))
        # BirdNET's own lists have "Parus major_Great Tit".
        names = [
            line.partition("_")[0] if " " in line.partition("_")[0] else line for line in lines
        ]
        taxa = Taxa([*self.species, *names], ids=list(self.card.class_ids.items()))
        own, wanted = taxa.numbers(self.species), taxa.numbers(names)
        if not np.isin(own, wanted).any():
            raise LifeclefError(
                f"The model knows none of the listed species ({list_some(names, 3)}): it has "
                f"{list_some(self.species, 3)}."
            )
        if lacking := np.array(names)[~np.isin(wanted, own)].tolist():
            log.warning("The model does not know, and so cannot find: %s.", list_some(lacking))
        return np.flatnonzero(np.isin(own, wanted))


def ready_birdnet(task: Task, files: BirdnetFiles) -> BirdModel:
    """Make a model of BirdNET as it comes, with its own species."""
    log.info("%s %s (licence: %s).", CREDIT.name, CREDIT.revision, CREDIT.licence)
    names: Sequence[str] = [scientific for scientific, _ in files.classes()]
    columns = [i for i, name in enumerate(names) if name.split()[0] not in _OTHER_SOUNDS]
    card = Card(
        format_version=FORMAT_VERSION,
        task=task.name,
        method=NAME,
        settings={},
        backbones=(CREDIT,),
        seed=0,
        species=tuple(names[column] for column in columns),
        class_ids={},
        view_weights={},
        validation=Validation(0, 0, 0, {}, 0.0, ()),
        parts={},
    )
    listener, scorer = BirdnetListener(TfliteNetwork(files.network)), OwnLogits(np.array(columns))
    return BirdModel(task, card, listener, scorer, Calibration.of_logits(), presence=Presence())

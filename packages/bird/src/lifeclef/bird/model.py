"""A bird model: it also scans soundscapes."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypedDict, Unpack, cast

import numpy as np
import pandas as pd

from lifeclef.bird.birdnet import OwnLogits
from lifeclef.bird.birdnet_files import NAME
from lifeclef.bird.detection import (
    EVENT_THRESHOLD,
    WINDOW_THRESHOLD,
    Reporting,
    Scan,
    scan,
)
from lifeclef.bird.listening import Listener
from lifeclef.bird.presence import Presence, fit_presence
from lifeclef.bird.scanning import Scanner
from lifeclef.common.annotations import files_table
from lifeclef.common.arrays import Ints
from lifeclef.common.errors import LifeclefError, list_some
from lifeclef.common.records import read_records
from lifeclef.common.tables import Data, PathLike
from lifeclef.common.taxa import SpeciesList, Taxa, read_species_list
from lifeclef.learn.in_memory import Media
from lifeclef.learn.journal import Journal
from lifeclef.learn.model import Model
from lifeclef.learn.places import Day, Position, locate
from lifeclef.learn.prediction import each_file_once
from lifeclef.learn.prior import CEILING, MatchedPrior, Prior
from lifeclef.learn.skipped import joined
from lifeclef.learn.unfinished import Written, writing
from lifeclef.learn.weights import load_weights, save_weights
from lifeclef.learn.workers import Workers, map_files

log = logging.getLogger(__name__)

_PRESENCE = "presence.safetensors"


class DetectOptions(TypedDict, total=False):
    species: SpeciesList | None
    threshold: float | None
    windows: bool
    prior: Prior | None
    at: Position | None
    date: Day | None
    workers: Workers


@dataclass(frozen=True, repr=False, kw_only=True)
class BirdModel(Model):
    presence: Presence
    synonyms: Sequence[tuple[str, str]] = ()  # other names that a list may use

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
        remarks = []
        if len(self.species) == 1:
            remarks.append(
                "It tells its species only from the kinds of sound in its unknowns. Unless they "
                "hold the site's other birds, detect will report those too."
            )
        if not self.card.backbones:
            remarks.append(
                f"--method {NAME} is often more accurate. It downloads BirdNET, which is for "
                "non-commercial use only, and is much slower to scan."
            )
        return remarks

    def detect(self, audio: Media, **options: Unpack[DetectOptions]) -> pd.DataFrame:
        """Find when each species sounds in recordings of any length.

        Neighbouring windows in which a species reaches `threshold`, 0.4 by default, merge into one
        event. With `windows` they stay apart, and the default is 0.001, as scoring wants. Bad files
        are logged, and listed in `attrs["skipped"]`; `attrs["durations"]` has all the others.
        """
        with self._files(audio, options.get("workers")) as recordings:
            scans = list(self.detect_chunks(recordings, **options))
        found = joined((part.detections for part in scans), (part.skipped for part in scans))
        files = pd.concat([part.files for part in scans])
        found.attrs["durations"] = dict(zip(files["file"], files["duration"], strict=True))
        return found

    def write_detections(
        self,
        audio: Media,
        out: PathLike,
        *,
        overwrite: bool = False,
        **options: Unpack[DetectOptions],
    ) -> Written:
        """Write what `detect` returns as a CSV file, and list the recordings beside it.

        The table is never held in memory, and an interrupted call goes on where it stopped.
        """
        files, lists = files_table(out), [options.get("species")]
        scanned, found = 0, Counter[str]()
        with (
            self._files(audio, options.get("workers")) as recordings,
            writing(
                out,
                self.source,
                recordings,
                overwrite=overwrite,
                companions=[files],
                also_read=lists,
            ) as run,
        ):
            for part in self._scans(recordings, run.journal, **options):
                run.append(part.detections)
                run.append(part.files, files)
                run.skipped += part.skipped
                scanned += len(part.files)
                found.update(part.detections["species"].tolist())
        return Written(run.skipped, queries=scanned, found=found)

    def detect_chunks(self, audio: Data, **options: Unpack[DetectOptions]) -> Iterator[Scan]:
        """Yield what `detect` returns, a few hundred recordings at a time."""
        return self._scans(audio, None, **options)

    def _scans(
        self,
        audio: Data,
        journal: Journal | None,
        *,
        species: SpeciesList | None = None,
        threshold: float | None = None,
        windows: bool = False,
        prior: Prior | None = None,
        at: Position | None = None,
        date: Day | None = None,
        workers: Workers = None,
    ) -> Iterator[Scan]:
        if threshold is None:
            threshold = WINDOW_THRESHOLD if windows else EVENT_THRESHOLD
        if not 0 < threshold <= 1:
            raise LifeclefError("threshold must be above 0, and at most 1.")
        if prior is None and (at or date):
            raise LifeclefError("A position or a date serves only with --prior.")
        listener = cast(Listener, self.extractor)
        records = each_file_once(read_records(audio, self.task.suffixes))
        placed = (
            (MatchedPrior.of(prior, self.species), locate(records, at, date)) if prior else None
        )
        least = threshold / CEILING if prior else threshold  # the prior may yet raise it
        scanner = Scanner(listener, self.scorer, self.presence, self._listed(species), least)
        reporting = Reporting(
            self.species, threshold, not windows, listener.window_seconds, listener.frequencies
        )
        if journal:
            journal.begin("detect", self.identity, scanner.species.tolist(), least)
        scanned = map_files(scanner, records["path"], workers, journal)
        return scan(scanned, reporting, records, placed)

    def _listed(self, species: SpeciesList | None) -> Ints:
        """Give the numbers of the model's species that a list names, or of all."""
        if (lines := read_species_list(species)) is None:
            return np.arange(len(self.species))
        # BirdNET's own lists have "Parus major_Great Tit".
        names = [
            line.partition("_")[0] if " " in line.partition("_")[0] else line for line in lines
        ]
        taxa = Taxa([*self.species, *names], self.synonyms, ids=list(self.card.class_ids.items()))
        own, wanted = taxa.numbers(self.species), taxa.numbers(names)
        if not np.isin(own, wanted).any():
            raise LifeclefError(
                f"The model knows none of the listed species ({list_some(names, 3)}): it has "
                f"{list_some(self.species, 3)}."
            )
        if lacking := np.array(names)[~np.isin(wanted, own)].tolist():
            log.warning("The model does not know, and so cannot find: %s.", list_some(lacking))
        return np.flatnonzero(np.isin(own, wanted))

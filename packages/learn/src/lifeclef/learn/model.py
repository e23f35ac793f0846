"""A trained identifier."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec
import pandas as pd
from safetensors import SafetensorError

from lifeclef.common.errors import LifeclefError
from lifeclef.common.outputs import (
    append_csv,
    refuse_existing,
    staged_folder,
    staged_text,
    write_csv,
)
from lifeclef.common.queries import Per
from lifeclef.common.records import read_records
from lifeclef.common.runs import DEFAULT_TOP
from lifeclef.common.tables import Data, PathLike
from lifeclef.learn import model_folder
from lifeclef.learn.calibration import DEFAULT_PRECISION, Calibration
from lifeclef.learn.method import Extractor, Scored, Scorer
from lifeclef.learn.model_folder import Card
from lifeclef.learn.prediction import Answering, Chunk, predict_chunks
from lifeclef.learn.prior import MatchedPrior, Places, Prior, reweight
from lifeclef.learn.scoring import FileScorer
from lifeclef.learn.skipped import Skipped, write_skipped
from lifeclef.learn.task import Task
from lifeclef.learn.validation import HeldOut, Validation
from lifeclef.learn.views import weigh_views
from lifeclef.learn.weights import load_weights, save_weights

if TYPE_CHECKING:
    from lifeclef.learn.training_set import TrainingSet

_CALIBRATION = "calibration.safetensors"


@dataclass(frozen=True)
class Findings:
    """What a training found out about its files. The model folder lists them as CSV files."""

    skipped: Sequence[Skipped] = ()
    suspects: pd.DataFrame = field(default_factory=pd.DataFrame)  # likely label errors
    rejected: pd.DataFrame = field(default_factory=pd.DataFrame)  # of the noisy data
    training: "TrainingSet | None" = None  # these two are not saved: a task fits more parts on them
    held_out: HeldOut | None = None

    def write(self, folder: Path) -> None:
        write_skipped(self.skipped, folder / model_folder.SKIPPED)
        lists = {model_folder.SUSPECTS: self.suspects, model_folder.REJECTED: self.rejected}
        for name, rows in lists.items():
            if len(rows):
                write_csv(rows, folder / name)


@dataclass(frozen=True, repr=False)
class Model:
    """Made by a task's `train` or `load`."""

    task: Task
    card: Card
    extractor: Extractor
    scorer: Scorer
    calibration: Calibration
    findings: Findings = Findings()  # of the training that just made it

    def __repr__(self) -> str:
        return f"<{self.card.task} model: {self.card.method}, {len(self.species)} species>"

    @property
    def species(self) -> tuple[str, ...]:
        return self.card.species

    @property
    def validation(self) -> Validation:
        """The cross-validated scores."""
        return self.card.validation

    def predict(
        self,
        data: Data,
        *,
        top: int = DEFAULT_TOP,
        per: Per = "file",
        precision: float = DEFAULT_PRECISION,
        workers: int | None = None,
    ) -> pd.DataFrame:
        """Rank the species for each query. Bad files are logged, and listed in `attrs["skipped"]`.

        `accepted` marks best answers of which the share `precision` should be right.
        """
        chunks = list(
            self.predict_chunks(data, top=top, per=per, precision=precision, workers=workers)
        )
        run = pd.concat([chunk.run for chunk in chunks], ignore_index=True)
        run.attrs["skipped"] = {s.query: s.reason for chunk in chunks for s in chunk.skipped}
        return run

    def predict_chunks(
        self,
        data: Data,
        *,
        top: int = DEFAULT_TOP,
        per: Per = "file",
        precision: float = DEFAULT_PRECISION,
        workers: int | None = None,
    ) -> Iterator[Chunk]:
        """Yield what `predict` returns, a few hundred queries at a time."""
        answering = Answering(self.species, self.card.class_ids, self.calibration, top, precision)
        records = read_records(data, self.task.suffixes)
        records["weight"] = weigh_views(records["view"], self.card.view_weights)
        return predict_chunks(
            FileScorer(self.extractor, self.scorer), records, answering, per, workers
        )

    def answer(
        self,
        queries: Mapping[str, Scored],
        places: Places | None = None,
        *,
        top: int = DEFAULT_TOP,
        precision: float = DEFAULT_PRECISION,
        unknown_share: float | Literal["auto"] | None = None,
        prior: Prior | None = None,
    ) -> pd.DataFrame:
        """Answer queries that are no files, such as tracks, from their records' scores."""
        answering = Answering(self.species, self.card.class_ids, self.calibration, top, precision)
        pooled = [self.calibration.probabilities(q.scores).mean(axis=0) for q in queries.values()]
        if prior and places and pooled:
            factors = MatchedPrior.of(prior, self.species).factors(places)
            for row, own in zip(pooled, factors, strict=True):
                row[:-1] = reweight(row[:-1], own)
        return answering.rows(dict(zip(queries, pooled, strict=True)))

    def save_parts(self, folder: Path) -> None:
        """Write the weights. A subclass adds its own."""
        self.extractor.save(folder)
        self.scorer.save(folder)
        save_weights(self.calibration, folder / _CALIBRATION)

    def save(self, out: PathLike, *, overwrite: bool = False) -> None:
        """Write the model folder. Overwriting replaces a model's files, and leaves all others."""
        folder = Path(out)
        refuse_existing(folder, overwrite)
        outdated = model_folder.own_files(folder)
        with staged_folder(folder, overwrite) as scratch:
            self.save_parts(scratch)
            card = replace(self.card, parts=model_folder.checksums(scratch))
            model_folder.write_card(card, scratch)
            self.findings.write(scratch)
            outdated -= {folder / path.relative_to(scratch) for path in scratch.rglob("*")}
        for path in outdated:
            path.unlink(missing_ok=True)
            for parent in path.relative_to(folder).parents[:-1]:
                with suppress(OSError):  # it goes only if it is empty
                    (folder / parent).rmdir()


def load_model(task: Task, folder: Path) -> Model:
    card = model_folder.read_card(folder)
    if card.task != task.name:
        raise LifeclefError(f"{folder} is a {card.task} model, not a {task.name} model.")
    model_folder.check_parts(card, folder)
    try:
        method = msgspec.convert(card.settings, type(task.find_method(card.method)))
        calibration = load_weights(Calibration, folder / _CALIBRATION)
        return Model(task, card, method.extractor(folder), method.load(folder), calibration)
    except (msgspec.ValidationError, SafetensorError, OSError, TypeError) as error:
        raise model_folder.damaged(folder, error) from error


def write_predictions(
    chunks: Iterator[Chunk], out: PathLike, *, overwrite: bool = False
) -> list[Skipped]:
    """Stream chunks into a CSV file. Skipped files are returned, and listed beside it."""
    skipped: list[Skipped] = []
    refuse_existing(skipped_list(out), overwrite)
    with staged_text(Path(out), overwrite) as file:
        for chunk in chunks:
            append_csv(chunk.run, file)
            skipped += chunk.skipped
    skipped_list(out).unlink(missing_ok=True)
    write_skipped(skipped, skipped_list(out))
    return skipped


def skipped_list(out: PathLike) -> Path:
    """Give the file that lists what the predictions in `out` lack."""
    return Path(out).parent / f"{Path(out).stem}.skipped.csv"

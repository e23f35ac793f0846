"""A trained identifier."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, cast

import pandas as pd

from lifeclef.common.arrays import Floats
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.records import read_records
from lifeclef.common.tables import Data, PathLike
from lifeclef.common.taxa import SpeciesList
from lifeclef.learn import model_folder
from lifeclef.learn.asking import Answerer, AnswerOptions, PredictOptions
from lifeclef.learn.calibration import Calibration
from lifeclef.learn.in_memory import Media
from lifeclef.learn.journal import Journal
from lifeclef.learn.method import Extractor, Scored, Scorer
from lifeclef.learn.model_folder import Card
from lifeclef.learn.novelty.detector import NoveltyDetector
from lifeclef.learn.prediction import Chunk, predict_chunks
from lifeclef.learn.prior import Places
from lifeclef.learn.scoring import FileScorer
from lifeclef.learn.skipped import Skipped, joined, write_skipped
from lifeclef.learn.task import Task
from lifeclef.learn.trained import Trained
from lifeclef.learn.unfinished import Written, writing
from lifeclef.learn.validation import HeldOut
from lifeclef.learn.views import weigh_views
from lifeclef.learn.watch import watch_list
from lifeclef.learn.weights import save_weights
from lifeclef.learn.whereabouts import Whereabouts
from lifeclef.learn.workers import Workers

if TYPE_CHECKING:
    from lifeclef.learn.training_set import TrainingSet

# The parts that every task's models have, by their field of `Model`.
SHARED_PARTS: dict[str, tuple[type[Any], str]] = {
    "calibration": (Calibration, "calibration.safetensors"),
    "novelty": (NoveltyDetector, "novelty.safetensors"),
    "whereabouts": (Whereabouts, "whereabouts.safetensors"),
}


@dataclass(frozen=True)
class Findings:
    """What a training found out about its files. The model folder lists them as CSV files."""

    skipped: Sequence[Skipped] = ()
    suspects: pd.DataFrame = field(default_factory=pd.DataFrame)  # likely label errors
    rejected: pd.DataFrame = field(default_factory=pd.DataFrame)  # of the noisy data
    # These three are not saved: tasks and reports build on them.
    training: "TrainingSet | None" = None
    held_out: HeldOut | None = None
    probabilities: Floats | None = None  # of `held_out.sample`

    def write(self, folder: Path) -> None:
        write_skipped(self.skipped, folder / model_folder.SKIPPED)
        lists = {model_folder.SUSPECTS: self.suspects, model_folder.REJECTED: self.rejected}
        for name, rows in lists.items():
            if len(rows):
                write_csv(rows, folder / name)


@dataclass(frozen=True, repr=False)
class Model(Trained):
    """Made by a task's `train` or `load`."""

    task: Task
    card: Card
    extractor: Extractor
    scorer: Scorer
    calibration: Calibration
    findings: Findings = Findings()  # of the training that just made it
    novelty: NoveltyDetector | None = None
    whereabouts: Whereabouts | None = None
    source: str = ""

    @property
    def identity(self) -> object:
        """A ready model's card has no checksums, but its extractor's `repr` does."""
        return super().identity, self.extractor

    def remarks(self) -> list[str]:
        """Give what a task has to add to the summary of a training."""
        return []

    def predict(self, data: Media, **options: Unpack[PredictOptions]) -> pd.DataFrame:
        """Rank the species for each query. Bad files are logged, and listed in `attrs["skipped"]`.

        `accepted` marks best answers of which the share `precision` should be right. With
        `unknown_share="auto"`, the share that was found is in `attrs["unknown_share"]`.
        """
        with self._files(data, options.get("workers")) as files:
            chunks = list(self.predict_chunks(files, **options))
        run = joined((chunk.run for chunk in chunks), (chunk.skipped for chunk in chunks))
        if chunks[-1].unknown_share is not None:
            run.attrs["unknown_share"] = chunks[-1].unknown_share
        return run

    def write_predictions(
        self,
        data: Media,
        out: PathLike,
        *,
        watch: SpeciesList | None = None,
        overwrite: bool = False,
        **options: Unpack[PredictOptions],
    ) -> Written:
        """Write what `predict` returns as a CSV file, and what `watch` returns beside it.

        The table is never held in memory, and an interrupted call goes on where it stopped.
        """
        lists, beside = (watch, options.get("taxonomy")), [watch_list(out)]
        queries, accepted = 0, Counter[str]()
        with (
            self._files(data, options.get("workers")) as files,
            writing(
                out, self.source, files, overwrite=overwrite, companions=beside, also_read=lists
            ) as run,
        ):
            run.journal.begin("predict", self.identity)
            for chunk in self._chunks(files, watch, options, run.journal):
                run.append(chunk.run)
                run.skipped += chunk.skipped
                queries += int((chunk.run["rank"] == 1).sum())
                accepted.update(chunk.run["species"][chunk.run["accepted"]].tolist())
            if chunk.watch_list is not None:
                run.append(chunk.watch_list, watch_list(out))
        return Written(run.skipped, chunk.unknown_share, queries, accepted)

    def watch(
        self, data: Media, species: SpeciesList, **options: Unpack[PredictOptions]
    ) -> pd.DataFrame:
        """Rank the queries for each of some species, such as invasive ones, to be checked."""
        with self._files(data, options.get("workers")) as files:
            (last,) = deque(self.predict_chunks(files, species, **options), maxlen=1)
        return cast("pd.DataFrame", last.watch_list)

    def predict_chunks(
        self, data: Data, watch: SpeciesList | None = None, **options: Unpack[PredictOptions]
    ) -> Iterator[Chunk]:
        """Yield what `predict` and `watch` return, at most a thousand queries at a time."""
        return self._chunks(data, watch, options, None)

    @contextmanager
    def _files(self, data: Media, workers: Workers) -> Iterator[Data]:
        with self.task.stand_ins(workers) as standing:
            yield standing.files(data)

    def _chunks(
        self,
        data: Data,
        watch: SpeciesList | None,
        options: PredictOptions,
        journal: Journal | None,
    ) -> Iterator[Chunk]:
        answerer = Answerer.of(self, options, watch)
        records = read_records(data, self.task.suffixes)
        records["weight"] = weigh_views(records["view"], self.card.view_weights)
        score_file = FileScorer(self.extractor, self.scorer)
        return predict_chunks(score_file, records, answerer, options, journal)

    def answer(
        self,
        queries: Mapping[str, Scored],
        places: Places | None = None,
        **options: Unpack[AnswerOptions],
    ) -> pd.DataFrame:
        """Answer queries that are no files, such as tracks, from their records' scores."""
        answerer = Answerer.of(self, options)
        run = answerer.answer(queries, places)
        answerer.judge.explain()
        return run

    def save_parts(self, folder: Path) -> None:
        """Write the weights. A subclass adds its own."""
        self.extractor.save(folder)
        self.scorer.save(folder)
        for name, (_, file) in SHARED_PARTS.items():
            if part := getattr(self, name):
                save_weights(part, folder / file)

    def save(self, out: PathLike, *, overwrite: bool = False) -> None:
        """Write the model folder. Overwriting replaces a model's files, and leaves all others."""
        lists = self.findings.write
        model_folder.write_model(Path(out), self.card, self.save_parts, lists, overwrite)

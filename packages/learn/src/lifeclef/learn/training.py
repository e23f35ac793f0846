"""From labelled data to a model with an honest score."""

from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from lifeclef.common.errors import LifeclefError
from lifeclef.common.observations import group_observations
from lifeclef.common.outputs import refuse_existing, require_folder
from lifeclef.common.records import read_records
from lifeclef.common.runs import class_ids
from lifeclef.common.tables import Data, PathLike
from lifeclef.learn.backgrounds import join_shared_backgrounds
from lifeclef.learn.cache import extract_all
from lifeclef.learn.calibration import DEFAULT_PRECISION, Calibration, fit_calibration
from lifeclef.learn.method import Examples, Method, Scorer
from lifeclef.learn.model import Model
from lifeclef.learn.model_folder import FORMAT_VERSION, Card
from lifeclef.learn.skipped import Skipped, none_usable, skip
from lifeclef.learn.task import Task
from lifeclef.learn.validation import HeldOut, fit_and_validate, score_rows, summarise

_MOST_IN_SAMPLE = 256


def train_model(
    task: Task,
    method: Method,
    data: Data,
    out: PathLike | None,
    *,
    seed: int,
    overwrite: bool,
    workers: int | None,
) -> Model:
    if out is not None:  # refuse before the work, not after it
        require_folder(Path(out))
        refuse_existing(Path(out), overwrite)
    records = read_records(data, task.suffixes, labelled=True)
    examples, records, skipped = _prepare(method, records, workers)
    species = tuple(np.unique(records["species"]).tolist())
    scorer, held_out = fit_and_validate(method, examples, seed, workers)
    calibration, accepted = _calibrate(held_out, scorer, examples)
    card = Card(
        format_version=FORMAT_VERSION,
        task=task.name,
        method=task.name_of(method),
        settings=msgspec.to_builtins(method),
        seed=seed,
        species=species,
        class_ids=class_ids(records),
        validation=summarise(held_out, examples, species, accepted, seed),
        parts={},
    )
    model = Model(task, card, scorer, calibration, skipped)
    if out is not None:
        model.save(out, overwrite=overwrite)
    return model


def _prepare(
    method: Method, records: pd.DataFrame, workers: int | None
) -> tuple[Examples, pd.DataFrame, list[Skipped]]:
    """Extract features. Gives the examples, their records, and the files that were left out."""
    records = records.drop_duplicates(["path", "species"], ignore_index=True)
    is_unnamed = (records["species"] == "") & (records["problem"] == "")
    problems = records["problem"].mask(is_unnamed, "it has no species")
    skipped = [skip(*pair) for pair in zip(records["query"], problems, strict=True) if pair[1]]
    records = records[problems == ""]
    _require_two_species(records, skipped)
    groups = group_observations(records)
    store, failures = extract_all(method.extractor(), records["path"].tolist(), workers)
    skipped += [skip(records["query"].iloc[row], reason) for row, reason in failures.items()]
    rows = np.delete(np.arange(len(records)), list(failures))
    records = records.iloc[rows]
    _require_two_species(records, skipped)
    labels = np.unique(records["species"], return_inverse=True)[1]
    examples = Examples(store, rows, labels, groups[rows])
    is_anonymous = ((records["author"] == "") & (records["observation"] == "")).to_numpy()
    return (
        replace(examples, groups=join_shared_backgrounds(examples, is_anonymous)),
        records,
        skipped,
    )


def _require_two_species(records: pd.DataFrame, skipped: list[Skipped]) -> None:
    if records.empty:
        raise none_usable(skipped)
    if records["species"].nunique() == 1:
        only = records["species"].iloc[0]
        raise LifeclefError(f"Training needs at least two species, and the data has only {only}.")


def _calibrate(held_out: HeldOut, scorer: Scorer, examples: Examples) -> tuple[Calibration, float]:
    """Give the calibration, and the share of held-out answers that it accepts."""
    rows, scores = held_out.sample, held_out.scores
    if not len(rows):  # every species has one observation: only the scores' scale can be learned
        rows = np.arange(0, len(examples), 1 + len(examples) // _MOST_IN_SAMPLE)
        scores = score_rows(scorer, examples, rows)
    labels, groups = examples.labels[rows], examples.groups[rows]
    calibration = fit_calibration(scores, labels, groups, held_out=len(held_out.sample) > 0)
    best = calibration.probabilities(scores)[:, :-1].max(axis=1)
    return calibration, float(calibration.accepts(best, DEFAULT_PRECISION).mean())

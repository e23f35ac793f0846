"""What a prediction may be asked for, and the parts that are set up to do it."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, TypedDict

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Floats, Ints, first_of_each
from lifeclef.common.queries import Per
from lifeclef.common.runs import DEFAULT_TOP
from lifeclef.common.tables import Source
from lifeclef.common.taxa import SpeciesList
from lifeclef.learn.answering import Answering
from lifeclef.learn.calibration import DEFAULT_PRECISION
from lifeclef.learn.method import Scored
from lifeclef.learn.places import Day, Position
from lifeclef.learn.prior import MatchedPrior, Places, Prior
from lifeclef.learn.stream import Judge, Judged, UnknownShare, stretches
from lifeclef.learn.taxonomy import HigherTaxa, Lineages, with_taxonomy
from lifeclef.learn.watch import find_watched
from lifeclef.learn.whereabouts import OwnPrior
from lifeclef.learn.workers import Workers

if TYPE_CHECKING:
    from lifeclef.learn.model import Model

log = logging.getLogger(__name__)


class AnswerOptions(TypedDict, total=False):
    top: int  # species to list for each query: 100
    precision: float  # the share of accepted answers that should be right: 0.9
    unknown_share: UnknownShare  # of the records, that show none of the species; or "auto"
    prior: Prior | None  # such as `lifeclef.geo.load(folder).prior()`
    own_prior: bool  # without one, use the training places and dates if they were found to help
    taxonomy: Source | None  # a table of species or genus, and family


class PredictOptions(AnswerOptions, total=False):
    per: Per  # "file", or "observation" to pool each one's files
    at: Position | None  # where all the files were made, for a prior
    date: Day | None  # and when
    workers: Workers  # processes, by default one a core; or a Cluster


@dataclass(frozen=True)
class Stretch:
    """Some of a stream's records. Those of one query follow each other."""

    scored: Scored
    queries: Ints  # which query each record belongs to
    weights: Floats  # its say in that query's answer
    places: Places | None


@dataclass(frozen=True)
class Answerer:
    judge: Judge
    answering: Answering
    prior: MatchedPrior | None
    watched: Ints  # species

    @classmethod
    def of(cls, model: "Model", options: AnswerOptions, watch: SpeciesList | None = None) -> Self:
        if unknown := sorted(options.keys() - PredictOptions.__optional_keys__):
            raise TypeError(f"There is no option '{unknown[0]}'.")
        card, precision = model.card, options.get("precision", DEFAULT_PRECISION)
        lineages: Lineages = card.lineages
        if (taxonomy := options.get("taxonomy")) is not None:
            lineages = with_taxonomy(lineages, card.species, taxonomy)
        answering = Answering(
            card.species,
            card.class_ids,
            HigherTaxa.of(lineages, card.species),
            model.calibration,
            options.get("top", DEFAULT_TOP),
            precision,
        )
        if not model.calibration.can_promise(precision):
            log.warning(
                "Too few of the model's held-out observations were right to promise a precision of "
                "%g, so little or nothing is accepted. Lower --precision, or train on more.",
                precision,
            )
        prior = options.get("prior")
        # Both priors at once would count the place twice.
        if prior is None and model.whereabouts and options.get("own_prior", True):
            used = " and ".join(gain.kind for gain in card.validation.evidence if gain.used)
            log.info("Favouring species by their training records' %s; see --no-own-prior.", used)
            prior = OwnPrior(card.species, model.whereabouts)
        return cls(
            Judge(model.calibration, model.novelty, options.get("unknown_share")),
            answering,
            None if prior is None else MatchedPrior.of(prior, card.species),
            np.arange(0) if watch is None else find_watched(watch, card.species, card.class_ids),
        )

    def answer(self, queries: Mapping[str, Scored], places: Places | None) -> pd.DataFrame:
        """Answer queries whose records are all in memory."""
        names, records = list(queries), list(queries.values())
        owners = np.repeat(np.arange(len(names)), [len(own.scores) for own in records])
        if not len(owners):
            nothing = np.empty((0, len(self.answering.species) + 1))
            return self.answering.rows([], Judged.of(nothing))
        scores = np.concatenate([own.scores for own in records])
        embeddings = np.concatenate([own.embeddings for own in records])
        stream = (
            Stretch(
                Scored(scores[rows], embeddings[rows]),
                owners[rows],
                np.ones(len(owners[rows])),
                places and places[owners[rows]],
            )
            for rows in stretches(len(owners))
        )
        numbers, judged = zip(*self.answers(stream), strict=True)
        run = self.answering.rows(
            [names[n] for n in np.concatenate(numbers)], Judged.joined(judged)
        )
        if self.judge.share is not None:
            run.attrs["unknown_share"] = self.judge.share
        return run

    def answers(self, stream: Iterable[Stretch]) -> Iterator[tuple[Ints, Judged]]:
        """Yield queries and their answers, each the weighted mean of its records'."""
        queries, weights = np.empty(0, np.int64), np.empty(0)
        unfinished: Sequence[Judged] = ()  # the last query so far may go on in the next stretch
        for stretch in stream:
            judged = Judged.joined([*unfinished, self._judge(stretch)])
            queries = np.concatenate([queries, stretch.queries])
            weights = np.concatenate([weights, stretch.weights])
            starts = np.flatnonzero(first_of_each(queries))
            pooled = judged.pooled(starts, weights)
            if len(starts) > 1:
                yield queries[starts[:-1]], pooled[:-1]
            queries, weights = queries[-1:], weights[starts[-1] :].sum(keepdims=True)
            unfinished = [pooled[-1:]]
        yield from ((queries, last) for last in unfinished)

    def _judge(self, stretch: Stretch) -> Judged:
        judged = self.judge(stretch.scored)
        if not (self.prior and stretch.places):
            return judged
        return judged.reweighted(self.prior.factors(stretch.places))

"""Cross-validation by spatial block, which both weighs a blend's members and scores it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lifeclef.common.arrays import Floats, Ints, divide, slices
from lifeclef.common.blocks import deal_blocks
from lifeclef.common.figures import Estimate, Mean, estimate
from lifeclef.common.metrics import reciprocal_ranks, top_k_hits, true_ranks
from lifeclef.common.rankings import Rankings
from lifeclef.geo.methods.base import Method
from lifeclef.geo.methods.blend import choose_weights
from lifeclef.geo.survey import Survey
from lifeclef.learn.method import FOLDS
from lifeclef.learn.progress import track
from lifeclef.learn.validation import SpeciesScore, Validation
from lifeclef.learn.workers import map_threads

_MOST_RATES_KEPT = 20_000_000  # sites x species, of each member; larger surveys score a sample
_RECORDS_AT_ONCE = 2000
_LEAST_FOR_AUC = 5  # records


@dataclass(frozen=True)
class HeldOut:
    """What each member said of sites whose block it had not seen."""

    survey: Survey
    folds: Ints
    rates: Floats  # (members, sites, species)

    def weights(self, without: int | None = None) -> Floats:
        products = [self._products(fold) for fold in np.unique(self.folds) if fold != without]
        return choose_weights(sum(products, np.zeros((len(self.rates),) * 2)))

    def _products(self, fold: int) -> Floats:
        rows = self.folds == fold
        errors = self.rates[:, rows] - self.survey.presence[rows].toarray()
        flat: Floats = errors.reshape(len(errors), -1).astype(float)
        return flat @ flat.T

    def blended(self) -> Floats:
        """Blend each fold by weights from the others, so that choosing them flatters no score."""
        blended: Floats = np.empty_like(self.rates[0])
        for fold in np.unique(self.folds):
            rows = self.folds == fold
            blended[rows] = np.tensordot(self.weights(without=fold), self.rates[:, rows], 1)
        return blended


def cross_validate(
    methods: Sequence[Method], survey: Survey, seed: int, workers: int | None
) -> HeldOut:
    folds = deal_blocks(survey.blocks, np.diff(survey.presence.indptr), FOLDS, seed)
    used = np.unique(folds)[: min(method.folds for method in methods)]
    drawn = np.random.default_rng(seed).permutation(np.flatnonzero(np.isin(folds, used)))
    scored = np.sort(drawn[: _MOST_RATES_KEPT // survey.presence.shape[1]])
    rates = np.empty((len(methods), len(scored), survey.presence.shape[1]), np.float32)

    def validate(member: int, fold: int) -> None:
        predictor = methods[member].fit(survey[folds != fold], seed)
        if (rows := folds[scored] == fold).any():
            rates[member, rows] = predictor.rates(survey.sites[scored[rows]])

    jobs = [partial(validate, member, fold) for member in range(len(methods)) for fold in used]
    list(track(map_threads(jobs, workers), len(jobs), "Cross-validating"))
    return HeldOut(survey[scored], folds[scored], rates)


def rank_records(rates: Floats, survey: Survey) -> tuple[Ints, Ints, Ints]:
    """Give each record's site, its species, and the rank of that species there."""
    sites, labels = survey.presence.nonzero()
    parts = slices(len(sites), _RECORDS_AT_ONCE)
    return sites, labels, np.concatenate([true_ranks(rates[sites[p]], labels[p]) for p in parts])


def summarise(held_out: HeldOut, survey: Survey, species: Sequence[str], seed: int) -> Validation:
    rates = held_out.blended()
    sites, labels, ranks = rank_records(rates, held_out.survey)
    reciprocals, hits = reciprocal_ranks(ranks), top_k_hits(ranks, 30)
    blocks = held_out.survey.blocks[sites]
    means = {"top30": hits, "mrr": reciprocals, "top1": top_k_hits(ranks)}
    figures = _by_block(means, blocks, seed)
    tested = np.bincount(labels, minlength=len(species))
    by_species = {
        "species_top30": divide(np.bincount(labels, hits, len(species)), tested)[tested > 0],
        "auc": _aucs(rates, held_out, np.flatnonzero(tested >= _LEAST_FOR_AUC)),
    }
    for name, scores in by_species.items():
        if len(scores):
            figures |= estimate({name: Mean(scores)}, np.arange(len(scores)), seed)
    all_sites, all_labels = survey.presence.nonzero()
    pairs = np.unique(survey.blocks[all_sites] * len(species) + all_labels)
    columns = (
        np.bincount(all_labels).tolist(),
        np.bincount(pairs % len(species)).tolist(),
        np.where(tested, divide(np.bincount(labels, reciprocals, len(species)), tested), None),  # type: ignore[call-overload]
    )
    return Validation(
        records=len(all_labels),
        observations=int(survey.blocks.max()) + 1,
        folds=len(np.unique(held_out.folds)),
        figures=figures,
        accepted=0.0,
        species=tuple(SpeciesScore(*score) for score in zip(species, *columns, strict=True)),
    )


def _by_block(scores: dict[str, Floats], blocks: Ints, seed: int) -> dict[str, Estimate]:
    """Resampling blocks' means, weighted by their records, is resampling whole blocks."""
    codes = np.unique(blocks, return_inverse=True)[1]
    sizes = np.bincount(codes).astype(float)
    means = {name: Mean(np.bincount(codes, each) / sizes, sizes) for name, each in scores.items()}
    return estimate(means, np.arange(len(sizes)), seed)


def _aucs(rates: Floats, held_out: HeldOut, species: Ints) -> Floats:
    """Give how well each species' sites are told from the other species' sites.

    Folds are judged apart: one that holds many of a species' records was trained on few.
    """
    present = held_out.survey.presence[:, species].toarray() > 0
    sums, weights = np.zeros((2, len(species)))
    for rows in (held_out.folds == fold for fold in np.unique(held_out.folds)):
        rankings = Rankings.of_rows(rates[rows][:, species].T, present[rows].T)
        aucs = rankings.roc_aucs(np.ones(rows.sum()))
        records = present[rows].sum(axis=0) * np.isfinite(aucs)
        sums, weights = sums + np.nan_to_num(aucs) * records, weights + records
    return divide(sums, weights)[weights > 0]

"""Learning from records whose labels may be wrong."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lifeclef.common.arrays import Bools, Floats, Ints
from lifeclef.learn.cross_validation import score_rows
from lifeclef.learn.method import NO_SPECIES, Examples, Extractor, Method, Scorer

# In units of the usual best score: how far below the best a label may score, and how low at all.
# Chosen on hold-outs of the leaf and flower training sets, with 40% of labels made wrong.
_MOST_BEHIND, _LEAST_SCORE = 0.3, 0.25
_OF_TAUGHT = 0.6  # the usual best score is at least this share of a training record's
_PARTS = 3


@dataclass(frozen=True)
class WithNoisy(Method):
    """Filters the noisy examples, and fits on those that pass together with the trusted ones.

    All of that happens within each fold, so the held-out score of this method is honest.
    """

    method: Method
    trusted: Examples  # all of them
    noisy: Examples  # in the same store, with the same numbers for species
    kept: Examples  # those of `noisy` that passed when all the trusted ones judged them

    @property
    def is_slow(self) -> bool:
        return self.method.is_slow

    @property
    def folds(self) -> int:
        return self.method.folds

    @property
    def uses_all_cores(self) -> bool:
        return self.method.uses_all_cores

    def extractor(self, model: Path | None = None) -> Extractor:
        return self.method.extractor(model)

    def load(self, folder: Path) -> Scorer:
        return self.method.load(folder)

    def fit(self, examples: Examples, seed: int) -> Scorer:
        if len(examples) == len(self.trusted):
            return self.method.fit(examples.joined(self.kept), seed)
        species = np.unique(self.trusted.labels[np.isin(self.trusted.rows, examples.rows)])
        held_out = np.setdiff1d(self.trusted.groups, examples.groups)
        usable = np.isin(self.noisy.labels, species) & ~np.isin(self.noisy.groups, held_out)
        noisy = self.noisy.subset(usable)
        noisy = replace(noisy, labels=species.searchsorted(noisy.labels))
        if len(noisy):
            is_kept, _ = judge(self.method, self.method.fit(examples, seed), examples, noisy, seed)
            examples = examples.joined(noisy.subset(is_kept))
        return self.method.fit(examples, seed)


def judge(
    method: Method, alone: Scorer, trusted: Examples, noisy: Examples, seed: int
) -> tuple[Bools, Ints]:
    """Say which noisy labels hold up, and what each record looks like: a species or NO_SPECIES.

    The trusted model, `alone`, would reject every kind of picture that it has not seen, and those
    teach the most. So its scores are averaged with a model's that also saw the other noisy records.
    """
    own, best = np.empty((2, len(noisy)))
    likeliest = np.empty(len(noisy), dtype=np.int64)
    groups = np.unique(noisy.groups, return_inverse=True)[1]
    parts = np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % _PARTS
    for part in np.unique(parts):
        rows, others = np.flatnonzero(parts == part), noisy.subset(parts != part)
        is_costly = method.is_slow or method.uses_all_cores
        wider = alone if is_costly else method.fit(trusted.joined(others), seed)
        batches = zip(score_rows(alone, noisy, rows), score_rows(wider, noisy, rows), strict=True)
        for (place, first), (_, second) in batches:
            scores, batch = _above_mean((first + second) / 2), rows[place]
            own[batch] = scores[np.arange(len(batch)), noisy.labels[batch]]
            best[batch], likeliest[batch] = scores.max(axis=1), scores.argmax(axis=1)
    _, taught = next(
        score_rows(alone, trusted, np.random.default_rng(seed).permutation(len(trusted)))
    )
    # If nearly all the noisy records are of other things, their own best scores are no measure.
    usual = max(best.mean(), _OF_TAUGHT * _above_mean(taught).max(axis=1).mean())
    is_kept = (own >= best - _MOST_BEHIND * usual) & (own > _LEAST_SCORE * usual)
    return is_kept, np.where(best > _LEAST_SCORE * usual, likeliest, NO_SPECIES)


def _above_mean(scores: Floats) -> Floats:
    """With few species, a stranger scores well for all of them."""
    centred: Floats = scores - scores.mean(axis=1, keepdims=True)
    return centred

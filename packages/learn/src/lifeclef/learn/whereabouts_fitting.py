"""Trying the training records' places and dates as evidence.

One author's outings, or one site's records, share a species list that says nothing of anyone
else's. So each held-out record is judged without its author's records and without its block's.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Bools, Floats, Ints
from lifeclef.common.figures import Difference, Mean, estimate
from lifeclef.common.metrics import reciprocal_ranks, true_ranks
from lifeclef.common.observations import NO_LINK, same_author
from lifeclef.learn.method import Examples
from lifeclef.learn.places import stated_places
from lifeclef.learn.prior import CEILING, FLOOR, Places, reweight
from lifeclef.learn.validation import EvidenceGain
from lifeclef.learn.whereabouts import Whereabouts, kilometres_between, on_sphere, season_of

_BLOCK_KILOMETRES = 20  # around each held-out record
_WIDTHS = {"place": ("kilometres", (50.0, 150.0, 500.0)), "season": ("days", (15.0, 45.0))}
_MOST_OBSERVATIONS, _MOST_TRIED = 5000, 1500
_LEAST_OBSERVATIONS = 10


def fit_whereabouts(
    records: pd.DataFrame, examples: Examples, held: Ints, probabilities: Floats, seed: int
) -> tuple[Whereabouts | None, tuple[EvidenceGain, ...]]:
    """Keep the kinds of evidence that clearly raise the `held` examples' own `probabilities`."""
    random = np.random.default_rng(seed)
    places, authors = stated_places(records), same_author(records)
    known = {"place": places.has_position, "season": ~np.isnat(places.days)}
    usable = np.flatnonzero(known["place"] | known["season"])
    observations = [examples.groups[usable], examples.labels[usable]]
    firsts = np.unique(observations, return_index=True, axis=1)[1]
    seen = random.permutation(usable[firsts])[:_MOST_OBSERVATIONS]
    kept = Whereabouts(examples.labels[seen], on_sphere(places[seen]), season_of(places.days[seen]))
    drawn = random.permutation(len(held))[:_MOST_TRIED]
    held, probabilities = held[drawn], probabilities[drawn, :-1]
    gains = []
    for kind, (setting, widths) in _WIDTHS.items():
        allowed = _independent(places, authors, examples.groups, held, seen) & known[kind][seen]
        # If nobody else saw a record's species, it would win only as nothing speaks against it.
        is_fair = (allowed & (examples.labels[held, None] == kept.labels)).any(axis=1)
        is_fair &= known[kind][held]
        rows, before, allowed = held[is_fair], probabilities[is_fair], allowed[is_fair]
        labels, groups = examples.labels[rows], examples.groups[rows]
        if len(np.unique(groups)) < _LEAST_OBSERVATIONS or before.shape[1] < 2:
            continue
        trials = [kept, *(replace(kept, **{setting: width}) for width in widths)]  # type: ignore[arg-type]
        ratios = (trial.ratios(places[rows], before.shape[1], allowed) for trial in trials)
        after = [reweight(before, own.clip(FLOOR, CEILING)) for own in ratios]
        logs = [np.log(own[np.arange(len(rows)), labels] + 1e-6) for own in after]
        best = 1 + int(np.argmax([own.mean() for own in logs[1:]]))
        ranks = (Mean(reciprocal_ranks(true_ranks(after[n], labels))) for n in (best, 0))
        figures = {"log": Difference(Mean(logs[best]), Mean(logs[0])), "mrr": Difference(*ranks)}
        found = estimate(figures, groups, seed)
        helps = found["log"].low > 0 and found["mrr"].value > 0
        gains.append(EvidenceGain(kind, found["mrr"], helps))
        kept = trials[best] if helps else kept
    return (kept if any(gain.used for gain in gains) else None), tuple(gains)


def _independent(places: Places, authors: Ints, groups: Ints, rows: Ints, seen: Ints) -> Bools:
    """Say which of the observations `seen` may speak of each of the `rows`."""
    gaps = kilometres_between(on_sphere(places[rows]), on_sphere(places[seen]))
    shares_author = (authors[rows, None] == authors[seen]) & (authors[seen] != NO_LINK)
    is_tied: Bools = (
        shares_author | (groups[rows, None] == groups[seen]) | (gaps < _BLOCK_KILOMETRES)
    )
    return ~is_tied

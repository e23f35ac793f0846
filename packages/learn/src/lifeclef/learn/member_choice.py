"""Which members of an ensemble help, and how much each counts."""

from collections.abc import Mapping

import numpy as np

from lifeclef.common.arrays import Floats, Ints

_SHARES = (0.05, 0.1, 0.2, 0.4, 0.8)  # that a further member may get, beside 1 for the best


def choose_members(scores: Mapping[str, Floats], labels: Ints, groups: Ints) -> dict[str, float]:
    """Weigh members by their out-of-fold scores.

    The best one starts. Another joins only if it lowers the log loss by a standard error, counted
    over observations: a weak member that is let in by luck costs accuracy.
    """
    if not len(labels):
        return {next(iter(scores)): 1.0}
    scores = {name: np.nan_to_num(matrix, neginf=0) for name, matrix in scores.items()}
    observations = np.unique(groups, return_inverse=True)[1]
    best, *others = sorted(scores, key=lambda name: _losses(scores[name], labels).sum())
    shares, fused = {best: 1.0}, scores[best]
    for name in others:
        trials = {share: _losses(fused + share * scores[name], labels) for share in _SHARES}
        share = min(trials, key=lambda share: trials[share].sum())
        gains = np.bincount(observations, _losses(fused, labels) - trials[share])
        if gains.mean() > gains.std() / np.sqrt(len(gains)):
            shares[name], fused = share, fused + share * scores[name]
    return shares


def _losses(scores: Floats, labels: Ints) -> Floats:
    """Give each record's log loss, at the temperature that suits the scores best."""
    below_best = (scores - scores.max(axis=1, keepdims=True)) / (scores.std() or 1)
    own = below_best[np.arange(len(labels)), labels]
    losses: list[Floats] = [
        np.log(np.exp(scale * below_best).sum(axis=1)) - scale * own
        for scale in np.geomspace(0.1, 20, 40)
    ]
    return min(losses, key=lambda loss: float(loss.sum()))

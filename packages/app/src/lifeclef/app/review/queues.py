"""The orders in which claims are offered."""

from functools import cache
from typing import Literal

import numpy as np

from lifeclef.app.review.desk import OPEN, RIGHT, SKIPPED, Desk
from lifeclef.app.review.site_precision import SAMPLE_SIZE, Estimate, Scores
from lifeclef.common.arrays import Floats, Ints
from lifeclef.common.decisions import Threshold
from lifeclef.common.errors import LifeclefError
from lifeclef.common.reviewed import model_of

Queue = Literal["species", "unsure", "unknown", "sample", "skipped", "decided"]
LEAST_SAMPLE = 10  # verdicts, before anything is estimated


class Queues:
    """A `label` is a species' place in `desk.species`; None stands for all of them."""

    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.commonest: list[int] = np.argsort(-desk.of_species.sizes, kind="stable").tolist()
        self.scores = cache(self._scores)
        self._order = cache(self._sorted)

    def offered(self) -> list[Queue]:
        """Leave out the queues that need a score which the table lacks."""
        scored, doubted = (
            np.isfinite(n).any() for n in (self.desk.probabilities, self.desk.unknowns)
        )
        needs: dict[Queue, bool | np.bool_] = {
            "species": True,
            "unsure": scored,
            "unknown": doubted,
            "sample": scored,
        }
        return [*(queue for queue, is_met in needs.items() if is_met), "skipped", "decided"]

    def waiting(self, queue: Queue, label: int | None, before: int | None = None) -> Ints:
        """Give the claims that are left in a queue.

        Those already seen come newest first, from the one decided `before` a decision's number.
        """
        if queue in ("skipped", "decided"):
            return self._seen(queue == "skipped", label, before)
        order = self._order(queue, label)
        return order.compress(self.desk.states[order] == OPEN)

    def checked_sample(self, label: int) -> Ints:
        """Give the places among a species' scores of its sample, up to the first open claim.

        A verdict counts once its turn has come, so choosing what to look at biases nothing. A
        skip counts as not right, since it is the doubtful that people skip.
        """
        claims, scores = self.scores(label)
        if scores is None:
            return claims
        states = self.desk.states[claims[scores.order]]
        reached = np.argmax(np.r_[states, OPEN] == OPEN)
        return scores.order[: int(reached)]

    def estimate(self, label: int, precision: float) -> Estimate | None:
        (claims, scores), sample = self.scores(label), self.checked_sample(label)
        if scores is None or len(sample) < min(LEAST_SAMPLE, len(claims)):
            return None
        return scores.estimate(sample, self.desk.states[claims[sample]] == RIGHT, precision)

    def is_settled(self, label: int, estimate: Estimate) -> bool:
        """That a small sample finds no sure threshold settles nothing."""
        wanted = np.clip(len(self.scores(label)[0]), LEAST_SAMPLE, SAMPLE_SIZE)
        is_hopeless = np.isinf(estimate.guess) and len(self.checked_sample(label)) >= wanted
        return bool(estimate.kept or is_hopeless)

    def threshold(self, label: int, precision: float) -> Threshold:
        """Give the estimated threshold, with the sample that it rests on."""
        estimate, desk = self.estimate(label, precision), self.desk
        if not (estimate and self.is_settled(label, estimate)):
            raise LifeclefError("Check more of this species' sample first.")
        sample = self.scores(label)[0][self.checked_sample(label)].tolist()
        rests_on = [(desk.claims.files[n], float(desk.probabilities[n])) for n in sample]
        return Threshold(
            desk.species[label],
            estimate.threshold,
            precision,
            tuple(rests_on),
            model_of(desk.sightings.origin),
        )

    def _scores(self, label: int) -> tuple[Ints, Scores | None]:
        """Give a species' claims that have a score, and those scores."""
        claims = self.desk.of_species[label]
        claims = claims[np.isfinite(self.desk.probabilities[claims])]
        return claims, Scores(self.desk.probabilities[claims]) if len(claims) else None

    def _sorted(self, queue: Queue, label: int | None) -> Ints:
        desk = self.desk
        if queue == "sample":
            if label is None:
                return np.concatenate(
                    [self._sorted(queue, n)[:SAMPLE_SIZE] for n in self.commonest]
                )
            claims, scores = self.scores(label)
            return claims[scores.order] if scores else claims
        keys: tuple[Floats | Ints, ...]
        if queue == "species":  # of tracks without a score, the longest come first
            keys = -desk.claims.members.sizes, -desk.probabilities
            keys += (np.argsort(self.commonest)[desk.labels],)
        elif queue == "unknown":
            keys = (-desk.unknowns,)
        elif desk.sightings.kind == "events":  # a low score says that the species is surely absent
            keys = (np.abs(desk.probabilities - 0.5),)
        else:
            keys = (desk.probabilities,)
        claims = np.arange(len(desk.labels)) if label is None else desk.of_species[label]
        return np.take(claims, np.lexsort([key[claims] for key in keys]))

    def _seen(self, skipped: bool, label: int | None, before: int | None) -> Ints:
        outcomes = self.desk.outcomes
        claims = np.fromiter(outcomes, np.int64)
        made = np.array([one.decision for one in outcomes.values()], np.int64)
        is_kept = ((self.desk.states[claims] == SKIPPED) == skipped) & (made < (before or np.inf))
        if label is not None:
            is_kept &= self.desk.labels[claims] == label
        return np.take(claims[is_kept], np.argsort(-made[is_kept], kind="stable"))

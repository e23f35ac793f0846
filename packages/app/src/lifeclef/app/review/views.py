"""What the page is told, as plain data."""

import math
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from lifeclef.app.review.desk import RIGHT, SHOWN_SECONDS, SKIPPED, Desk
from lifeclef.app.review.queues import LEAST_SAMPLE, Queue
from lifeclef.app.review.session import Session
from lifeclef.common.columns import column_key

Plain = dict[str, Any]
_AHEAD = 4  # claims: the one shown, and those that the page fetches before their turn
_CHOICES = 9


class Place(BaseModel):
    """Where a tab is. The server keeps nothing of a tab, so it can be restarted under it."""

    queue: Queue | Literal["like"] = "species"
    label: int | None = Field(default=None, ge=0)  # the one species to show
    like: int = Field(default=0, ge=0)  # the claim that the queue "like" starts from
    before: int | None = None
    first: int | None = Field(default=None, ge=0)  # a claim to show out of turn
    last: int | None = Field(default=None, ge=0)  # the claim that was just decided
    precision: float = Field(default=0.9, gt=0, le=1)


def overview(session: Session) -> Plain:
    """Give what stays the same throughout."""
    desk, common = session.desk, _common_names(session.desk)
    sizes = desk.of_species.sizes.tolist()
    return {
        "edition": session.edition,
        "title": desk.source.absolute().name,
        "store": str(desk.store.path),
        "kind": desk.sightings.kind,
        "medium": desk.medium,
        "queues": session.queues.offered(),
        "species": [
            {"label": label, "name": desk.species[label], "total": sizes[label]}
            for label in session.queues.commonest
        ],
        "names": session.species,
        "common": list(common.items()),
        "seconds": SHOWN_SECONDS,
    }


def view(session: Session, place: Place) -> Plain:
    """Give the next few claims of a queue, and how far the review has come."""
    desk, is_like = session.desk, place.queue == "like"
    if place.queue == "like":
        waiting = session.likeness.nearest(place.like)
    else:
        waiting = session.queues.waiting(place.queue, place.label, place.before)
    claims = waiting[:_AHEAD].tolist()
    if place.first is not None:
        claims = [place.first, *(claim for claim in claims if claim != place.first)]
    if claims:
        session.exhibits.render(claims[0], "large")
    # The sample stays on the species that was last judged, so that its final estimate is seen.
    about = [place.last] if place.queue == "sample" and place.last is not None else claims
    label = int(desk.labels[about[0]]) if about and place.label is None else place.label
    given = desk.names_given()
    sought = desk.outcomes.get(place.like) if is_like else None
    return {
        "claim": _claim(session, claims[0], given) if claims else None,
        "ahead": claims[1:],
        "left": len(waiting),
        "compared": session.likeness.tried if is_like else None,
        "problem": session.likeness.problem(place.like) if is_like else "",
        "sought": sought.species if sought else "",
        "decided": np.bincount(
            desk.labels[desk.states > SKIPPED], minlength=len(desk.species)
        ).tolist(),
        "skipped": int((desk.states == SKIPPED).sum()),
        "given": given,
        "thresholds": list(desk.thresholds()),
        "site": None if label is None else site(session, label, place.precision),
    }


def site(session: Session, label: int, precision: float) -> Plain | None:
    """Give a species' sample, and what follows from it."""
    desk, queues = session.desk, session.queues
    (claims, scores), sample = queues.scores(label), queues.checked_sample(label)
    if scores is None:
        return None
    estimate = queues.estimate(label, precision)
    in_force = desk.thresholds().get(desk.species[label])
    is_right = desk.states[claims[sample]] == RIGHT
    return {
        "label": label,
        "name": desk.species[label],
        "total": len(claims),
        "least": min(LEAST_SAMPLE, len(claims)),
        "skipped": int((desk.states[claims[sample]] == SKIPPED).sum()),
        "is_settled": bool(estimate and queues.is_settled(label, estimate)),
        "sample": list(zip(scores.places[sample].tolist(), is_right.tolist(), strict=True)),
        "estimate": estimate
        and vars(estimate)
        | {name: _finite(vars(estimate)[name]) for name in ("threshold", "guess")},
        "in_force": in_force
        and {"threshold": _finite(in_force.threshold), "precision": in_force.precision},
    }


def _claim(session: Session, claim: int, given: list[str]) -> Plain:
    desk = session.desk
    rows, outcome = desk.rows(claim), desk.outcomes.get(claim)
    proposed = desk.claims.species[claim]
    if desk.sightings.kind == "rankings":
        choices = list(zip(rows["species"].tolist(), rows["probability"].tolist(), strict=True))[:5]
    else:
        choices = [(name, None) for name in given[:_CHOICES]]
    frames = rows["frame"].tolist() if desk.sightings.kind == "boxes" else None
    return {
        "number": claim,
        "file": desk.claims.files[claim],
        "species": proposed,
        "probability": _finite(desk.probabilities[claim]),
        "unknown": _finite(desk.unknowns[claim]),
        "span": desk.span(claim),
        "frames": frames and [frames[0], frames[-1], len(frames)],
        "outcome": outcome and outcome._asdict(),
        "choices": choices,
    }


def _common_names(desk: Desk) -> dict[str, str]:
    """BirdNET's tables give both names."""
    table = desk.sightings.table
    for column in table.columns:
        if column_key(column) == "commonname":
            pairs = table.drop_duplicates("species")
            return dict(
                zip(pairs["species"].tolist(), pairs[column].fillna("").tolist(), strict=True)
            )
    return {}


def _finite(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None

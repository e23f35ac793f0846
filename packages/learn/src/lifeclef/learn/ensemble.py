"""A method made of others: it adds up those that help, each bagged over its folds' models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lifeclef.common.arrays import Floats, Ints
from lifeclef.learn.member_choice import choose_members
from lifeclef.learn.method import (
    Credit,
    Examples,
    Extractor,
    Features,
    FeatureStore,
    Method,
    Scored,
    Scorer,
)
from lifeclef.learn.weights import load_weights, save_weights

_BAG, _SAY = "bag.safetensors", "say.safetensors"


class Ensemble(Method):
    """Subclass it with the members' settings as fields."""

    @property
    def is_slow(self) -> bool:
        return any(member.is_slow for member in self.members().values())

    @property
    def uses_all_cores(self) -> bool:
        return True  # each fit is a cross-validation of every member

    def members(self) -> Mapping[str, Method]:
        return {name: field for name, field in vars(self).items() if isinstance(field, Method)}

    def extractor(self, model: Path | None = None) -> "AllFeatures":
        members = self.members().items()
        return AllFeatures({name: m.extractor(model and model / name) for name, m in members})

    def fit(self, examples: Examples, seed: int) -> "Fused":
        # Workers start faster without this.
        from lifeclef.learn.cross_validation import fit_and_validate

        fits = {
            name: fit_and_validate(
                member, _own_part(examples, name), seed, keep_folds=True, label=name
            )
            for name, member in self.members().items()
        }
        rows = sorted(set.intersection(*(set(held.sample.tolist()) for _, held in fits.values())))
        scores = {name: held.scores_of(rows) for name, (_, held) in fits.items()}
        shares = choose_members(scores, examples.labels[rows], examples.groups[rows])
        voters = []
        for name, share in shares.items():
            whole, held = fits[name]
            voters += _bag(name, share, whole, held.models, examples.labels.max() + 1)
        return Fused(list(self.members()), voters)

    def load(self, folder: Path) -> "Fused":
        voters = []
        for name, member in self.members().items():
            for number in range(load_weights(Bag, folder / name / _BAG).size):
                own = folder / name / f"{number:02}"
                voters.append(Voter(name, member.load(own), load_weights(Say, own / _SAY)))
        return Fused(list(self.members()), voters)


@dataclass(frozen=True)
class AllFeatures(Extractor):
    """Each member's features, under `member/feature`."""

    extractors: Mapping[str, Extractor]

    def __call__(self, path: Path) -> Features:
        found = ((name, extractor(path)) for name, extractor in self.extractors.items())
        return {
            f"{name}/{key}": array for name, features in found for key, array in features.items()
        }

    def save(self, folder: Path) -> None:
        for name, extractor in self.extractors.items():
            (folder / name).mkdir(exist_ok=True)
            extractor.save(folder / name)

    def credits(self) -> list[Credit]:
        return [credit for extractor in self.extractors.values() for credit in extractor.credits()]


def _own_features(features: Features, member: str) -> Features:
    prefix = f"{member}/"
    return {key.removeprefix(prefix): features[key] for key in features if key.startswith(prefix)}


@dataclass(frozen=True)
class _OwnStore:
    store: FeatureStore
    member: str

    def __getitem__(self, row: int) -> Features:
        return _own_features(self.store[row], self.member)


def _own_part(examples: Examples, member: str) -> Examples:
    unknowns = _own_part(examples.unknowns, member) if examples.unknowns else None
    return replace(examples, store=_OwnStore(examples.store, member), unknowns=unknowns)


@dataclass(frozen=True)
class Bag:
    size: int  # how many models a member has; none if it did not help


@dataclass(frozen=True)
class Say:
    """The species that a model knows, and the weight of its score for each."""

    species: Ints
    weights: Floats


@dataclass(frozen=True)
class Voter:
    member: str
    scorer: Scorer
    say: Say


@dataclass(frozen=True)
class Fused(Scorer):
    members: Sequence[str]  # chosen or not
    voters: Sequence[Voter]

    def score(self, records: Sequence[Features]) -> Scored:
        total = np.zeros((len(records), max(voter.say.species.max() for voter in self.voters) + 1))
        embeddings: dict[str, Floats] = {}
        for voter in self.voters:
            scored = voter.scorer.score([_own_features(record, voter.member) for record in records])
            total[:, voter.say.species] += voter.say.weights * scored.scores
            # By its weight, so that a weak member does not drown the best.
            weight = float(np.sqrt(voter.say.weights.max()))
            embeddings.setdefault(voter.member, weight * scored.embeddings)
        return Scored(total, np.hstack([embeddings[member] for member in sorted(embeddings)]))

    def credits(self) -> list[Credit]:
        return [credit for voter in self.voters for credit in voter.scorer.credits()]

    def save(self, folder: Path) -> None:
        for name in self.members:
            bag = [voter for voter in self.voters if voter.member == name]
            (folder / name).mkdir(exist_ok=True)
            save_weights(Bag(len(bag)), folder / name / _BAG)
            for number, voter in enumerate(bag):
                own = folder / name / f"{number:02}"
                own.mkdir()
                voter.scorer.save(own)
                save_weights(voter.say, own / _SAY)


def _bag(
    member: str, share: float, whole: Scorer, folds: Sequence[tuple[Scorer, Ints]], count: int
) -> list[Voter]:
    """The model that saw everything has half of the share, and the folds' models the rest."""
    models: list[tuple[Scorer, Ints, int]] = [(whole, np.arange(count), len(folds) or 1)]
    models += [(scorer, species, 1) for scorer, species in folds]
    all_votes = np.zeros(count)  # of each species, since a fold may lack some
    for _, species, votes in models:
        all_votes[species] += votes
    return [
        Voter(member, scorer, Say(species, share * votes / all_votes[species]))
        for scorer, species, votes in models
    ]

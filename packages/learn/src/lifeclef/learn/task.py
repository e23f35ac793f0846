"""A task is a kind of file and a table of methods; `train` and `load` come with it.

Every worker imports its task, so the heavy modules are imported only when called.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from lifeclef.common.errors import LifeclefError
from lifeclef.learn.method import Method

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    import pandas as pd

    from lifeclef.common.tables import Data, PathLike
    from lifeclef.learn.in_memory import Media
    from lifeclef.learn.method import Features
    from lifeclef.learn.model import Model
    from lifeclef.learn.model_folder import Card
    from lifeclef.learn.stand_ins import StandIns
    from lifeclef.learn.workers import Workers

OwnModel = TypeVar("OwnModel", bound="Model", covariant=True)


@dataclass(frozen=True)
class Request:
    """The arguments of `train` that shape the model."""

    data: Data
    method: str | Method | None
    backbone: PathLike | None
    noisy: Data | None
    unknowns: Data | None
    steps: int | None
    seed: int
    workers: Workers


class _Makes(Protocol[OwnModel]):
    """Lets `train` and `load` be written once, and yet give each task's own kind of model."""

    @property
    def name(self) -> str: ...

    def stand_ins(self, workers: Workers) -> AbstractContextManager[StandIns]: ...

    def fit(self, request: Request) -> OwnModel: ...

    def read_model(self, folder: Path, card: Card) -> OwnModel: ...

    def try_out(self, model: Any) -> None: ...


@dataclass(frozen=True)
class Task:
    """A subclass that has more to its models overrides `fit`, `read_model` and `try_out`."""

    name: str
    suffixes: frozenset[str]
    methods: Mapping[str, Method]  # the first is the default

    def train(
        self: _Makes[OwnModel],
        data: Media,
        out: PathLike | None = None,
        *,
        method: str | Method | None = None,
        backbone: PathLike | None = None,
        noisy: Media | None = None,
        unknowns: Media | None = None,
        steps: int | None = None,
        seed: int = 0,
        overwrite: bool = False,
        workers: Workers = None,
        device: str = "auto",
    ) -> OwnModel:
        """Cross-validate a method on labelled data, then fit it on all of it.

        `data` is a folder, a table, a data frame, a list of them, or a mapping from each species to
        its arrays. `method` is a name, or one of the task's methods with other settings.
        `backbone` replaces its pretrained network.
        `noisy` is more data, whose labels may be wrong, and `unknowns` holds none of the species.
        `steps` is how long a network is trained: the fish detector, or else the method's own.
        Networks use `device`: auto, cpu, cuda or cuda:N. The model is saved if `out` is given.
        """
        from lifeclef.learn.cache_space import trim_at_exit
        from lifeclef.learn.starting import training_run

        if steps is not None and steps < 2:
            raise LifeclefError("steps must be at least 2.")
        with self.stand_ins(workers) as standing:
            files = standing.files(data, labelled=True)
            others = standing.optional(noisy, labelled=True), standing.optional(unknowns)
            with training_run(out, overwrite, seed, device):
                model = self.fit(Request(files, method, backbone, *others, steps, seed, workers))
        if out is not None:
            model.save(out, overwrite=overwrite)
        trim_at_exit()
        return model

    def load(self: _Makes[OwnModel], folder: PathLike, *, device: str = "auto") -> OwnModel:
        """Open a model folder, with its networks on `device`. That runs none of it as code."""
        from lifeclef.learn.opening import open_model

        model: OwnModel = open_model(Path(folder), self.name, device, self.read_model, self.try_out)
        return model

    def stand_ins(self, workers: Workers) -> AbstractContextManager[StandIns]:
        """Give the means to take arrays as files, until the block ends."""
        from lifeclef.learn.picture_arrays import write_picture
        from lifeclef.learn.stand_ins import stand_ins

        return stand_ins(write_picture, workers=workers)

    def fit(self, request: Request) -> Model:
        from lifeclef.learn.training import train_model
        from lifeclef.learn.training_set import Sources

        backbone = None if request.backbone is None else str(request.backbone)
        method = self.configure(request.method, backbone=backbone)
        if steps := request.steps:
            method = self._changed(method, "schedule", lambda schedule: schedule.lasting(steps))
        sources = Sources(request.data, request.noisy, request.unknowns)
        return train_model(self, method, sources, request.seed, request.workers)

    def read_model(self, folder: Path, card: Card) -> Model:
        from lifeclef.learn.loading import load_model

        return load_model(self, folder, card)

    def try_out(self, model: Any) -> None:
        """Answer a made-up record, which fails unless the model's parts fit each other."""
        from lifeclef.learn.loading import answer_once

        answer_once(model, self.made_up_features(model))

    def made_up_features(self, model: Model) -> Features:
        from lifeclef.learn.loading import features_of_a_picture

        return features_of_a_picture(model.extractor)

    def configure(self, method: str | Method | None = None, **settings: object) -> Method:
        """Give a method, or the default, with those settings changed that are not None."""
        if method is None or isinstance(method, str):
            method = self.find_method(method or next(iter(self.methods)))
        for name, value in settings.items():
            if value is not None:
                method = self._changed(method, name, lambda _, value=value: value)
        return method

    def read_labelled(self, data: Data) -> pd.DataFrame:
        """Read records to train on. A task whose files hold many records cuts them out here.

        It names the file that each came from in `cut_from`, which keeps them in one fold, and
        marks those of no species in `is_unknown`.
        """
        from lifeclef.common.records import read_records

        return read_records(data, self.suffixes, labelled=True)

    def find_method(self, name: str) -> Method:
        if name not in self.methods:
            choices = ", ".join(self.methods)
            raise LifeclefError(f"There is no {self.name} method '{name}': choose from {choices}.")
        return self.methods[name]

    def name_of(self, method: Method) -> str:
        """Give the name of the method or, if its settings were changed, of its kind."""
        kin = [name for name, known in self.methods.items() if type(known) is type(method)]
        if not kin:
            raise LifeclefError(f"{type(method).__name__} is not a {self.name} method.")
        return next((name for name in kin if self.methods[name] == method), kin[0])

    def _changed(self, method: Method, setting: str, change: Callable[..., object]) -> Method:
        changed: Method | None = _with_setting(method, setting, change)
        if changed is None:
            option = "steps" if setting == "schedule" else setting
            raise LifeclefError(f"The method {self.name_of(method)} has no {option} to set.")
        return changed


def _with_setting(method: Any, setting: str, change: Callable[..., object]) -> Any:
    """Change a method's setting, or that of an ensemble's first member; None if there is none."""
    if setting in vars(method):
        return replace(method, **{setting: change(vars(method)[setting])})
    name, first = next(iter(vars(method).items()), ("", None))
    member = _with_setting(first, setting, change) if isinstance(first, Method) else None
    return member and replace(method, **{name: member})

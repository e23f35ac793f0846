"""A task is a kind of file and a table of methods; `train` and `load` come with it.

Every worker imports its task, so the heavy modules are imported only when called.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lifeclef.common.errors import LifeclefError
from lifeclef.learn.method import Method

if TYPE_CHECKING:
    import pandas as pd

    from lifeclef.common.tables import Data, PathLike
    from lifeclef.learn.model import Model


@dataclass(frozen=True)
class Task:
    name: str
    suffixes: frozenset[str]
    methods: Mapping[str, Method]  # the first is the default

    def train(
        self,
        data: Data,
        out: PathLike | None = None,
        *,
        method: str | Method | None = None,
        backbone: PathLike | None = None,
        noisy: Data | None = None,
        unknowns: Data | None = None,
        seed: int = 0,
        overwrite: bool = False,
        workers: int | None = None,
    ) -> Model:
        """Cross-validate a method on labelled data, then fit it on all of it.

        `data` is a folder, a table, a data frame, or a list of them. `method` is a name, or one of
        the task's methods with other settings. `backbone` replaces its pretrained network.
        `noisy` is more data, whose labels may be wrong, and `unknowns` holds none of the species.
        The model is saved if `out` is given.
        """
        from lifeclef.learn.training import train_model
        from lifeclef.learn.training_set import Sources

        method = self.configure(method, backbone=None if backbone is None else str(backbone))
        sources = Sources(data, noisy, unknowns)
        return train_model(
            self, method, sources, out, seed=seed, overwrite=overwrite, workers=workers
        )

    def configure(self, method: str | Method | None = None, **settings: object) -> Method:
        """Give a method, or the default, with those settings changed that are not None."""
        if method is None or isinstance(method, str):
            method = self.find_method(method or next(iter(self.methods)))
        for name, value in settings.items():
            changed = method if value is None else _with_setting(method, name, value)
            if changed is None:
                raise LifeclefError(f"The method {self.name_of(method)} has no {name} to set.")
            method = changed
        return method

    def read_labelled(self, data: Data) -> pd.DataFrame:
        """Read records to train on. A task whose files hold many records cuts them out here.

        It names the file that each came from in `cut_from`, which keeps them in one fold, and
        marks those of no species in `is_unknown`.
        """
        from lifeclef.common.records import read_records

        return read_records(data, self.suffixes, labelled=True)

    def load(self, folder: PathLike) -> Model:
        """Open a model folder. That runs none of its contents as code."""
        from lifeclef.learn.model import load_model

        return load_model(self, Path(folder))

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


def _with_setting(method: Any, setting: str, value: object) -> Any:
    """Change a method's setting, or that of an ensemble's first member; None if there is none."""
    if setting in vars(method):
        return replace(method, **{setting: value})
    name, first = next(iter(vars(method).items()), ("", None))
    member = _with_setting(first, setting, value) if isinstance(first, Method) else None
    return member and replace(method, **{name: member})

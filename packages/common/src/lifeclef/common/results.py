"""What scoring a run gives."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from lifeclef.common.figures import Estimate


@dataclass(frozen=True)
class Scores:
    """Figures over a set of queries. For detections, a query is a recording or a true mask."""

    queries: int
    observations: int
    missing: int  # queries that the run does not answer; they score 0
    main: str
    figures: dict[str, Estimate]

    @property
    def score(self) -> float:
        """The protocol's main figure."""
        return self.figures[self.main].value

    def __getitem__(self, figure: str) -> float:
        return self.figures[figure].value

    def to_dict(self) -> dict[str, Any]:
        """Give plain values for JSON, with None for what is undefined."""
        figures = {"score": self.figures[self.main], **self.figures}
        return {
            "queries": self.queries,
            "observations": self.observations,
            "missing": self.missing,
            "main": self.main,
            **{name: _defined(figure.value) for name, figure in figures.items()},
            "intervals": {name: [_defined(f.low), _defined(f.high)] for name, f in figures.items()},
        }


@dataclass(frozen=True)
class Evaluation(Scores):
    """A run's scores, and what lies behind them."""

    per_query: pd.DataFrame = field(repr=False)
    auc_per_species: dict[str, float] = field(repr=False)
    never_named: dict[str, list[str]] = field(repr=False)  # true species -> near spellings
    by: dict[str, Scores] = field(repr=False)
    kind: str = "rankings"  # or events, boxes or masks
    facts: Mapping[str, float] = field(default_factory=dict)  # counts and settings
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict, repr=False)  # and curves

    def to_dict(self) -> dict[str, Any]:
        details = {
            "auc_per_species": self.auc_per_species,
            "never_named": self.never_named,
            "by": {level: scores.to_dict() for level, scores in self.by.items()},
            **{name: plain_rows(table) for name, table in self.tables.items()},
        }
        details = {name: value for name, value in details.items() if value}
        return super().to_dict() | {"kind": self.kind, **self.facts, **details}


def plain_rows(table: pd.DataFrame) -> list[Any]:
    """Give a table's rows for JSON."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else value

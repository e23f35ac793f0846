"""The numbers behind the charts, which `charts.html` draws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lifeclef.common.arrays import Floats, Ints

_MOST_BARS = 130
_PERIODS = {
    "D": ("day", "%Y-%m-%d"),
    "W": ("week", "%Y-%m-%d"),
    "M": ("month", "%Y-%m"),
    "Y": ("year", "%Y"),
}
_SPARK_HEIGHT = 20


@dataclass(frozen=True)
class Bars:
    title: str
    labels: Sequence[str]
    values: Sequence[float]  # NaN where nothing was analysed
    every: int  # bars, from one label on the axis to the next

    @property
    def ticks(self) -> list[float]:
        largest = max((value for value in self.values if not math.isnan(value)), default=0) or 1
        step = round_step(largest / 4)
        if all(math.isnan(value) or value % 1 == 0 for value in self.values):
            step = max(1, step)
        return [round(step * count, 9) for count in range(math.ceil(largest / step - 1e-9) + 1)]


@dataclass(frozen=True)
class Timeline:
    """Bins of days or of hours."""

    unit: str
    labels: Sequence[str]
    every: int
    code: str = "h"
    first: int = 0

    @classmethod
    def of_hours(cls) -> "Timeline":
        return cls("hour", [f"{hour:02}:00" for hour in range(24)], 3)

    @classmethod
    def of_days(cls, times: pd.Series) -> "Timeline":
        """Take days, or longer periods where there would be too many."""
        for code in _PERIODS:
            periods = pd.period_range(times.min(), times.max(), freq=code)
            if len(periods) <= _MOST_BARS:
                break
        unit, layout = _PERIODS[code]
        labels = periods.start_time.strftime(layout).tolist()
        return cls(unit, labels, math.ceil(len(labels) / 5), code, periods[0].ordinal)

    def bins(self, times: pd.Series) -> Ints:
        if self.code == "h":
            return np.asarray(times.dt.hour, np.int64)
        ordinals = np.asarray(times.dt.to_period(self.code).astype("int64") - self.first)
        return ordinals.clip(0, len(self.labels) - 1)

    def totals(self, times: pd.Series, weights: pd.Series | None = None) -> Floats:
        return np.bincount(self.bins(times), weights, len(self.labels)).astype(float)

    def sparks(self, times: pd.Series, species: "pd.Series[str]") -> "pd.Series[str]":
        """Give each species' bars as an SVG path, 100 wide."""
        counts = pd.Series(self.bins(times)).groupby(species.to_numpy()).value_counts()
        heights = np.ceil(_SPARK_HEIGHT * counts / counts.groupby(level=0).transform("max"))
        width, paths = 100 / len(self.labels), dict.fromkeys(species.unique(), "")
        for (name, place), height in zip(heights.index, heights, strict=True):
            paths[name] += (
                f"M{place * width:.3g} 20h{0.85 * width:.2g}v-{height:.0f}h-{0.85 * width:.2g}z"
            )
        return pd.Series(paths, dtype="str")


def round_step(least: float) -> float:
    """Give the first of 1, 2, 5, 10, 20... or their fractions that is not below `least`.

    >>> round_step(0.03), round_step(7), round_step(200)
    (0.05, 10.0, 200.0)
    """
    power = 10.0 ** math.floor(math.log10(least))
    return next(round(n * power, 12) for n in (1, 2, 5, 10) if n * power >= least * (1 - 1e-9))

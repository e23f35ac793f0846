"""How long and how fast a network is trained. Settings must be readable without torch."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Schedule:
    epochs: float
    least_steps: int
    batch: int
    rate: float  # the peak; in fine-tuning, as a share of each tensor's own size
    checks: int = 10  # each measures the held-out score and writes a checkpoint
    patience: int = 3  # checks in a row that are clearly worse than the best, to stop

    def steps(self, records: int) -> int:
        return max(self.least_steps, round(self.epochs * records / self.batch))

    def lasting(self, steps: int) -> "Schedule":
        """Take so many steps, whatever the number of records."""
        return replace(self, epochs=0, least_steps=steps)

    def pace(self, step: int, total: int) -> float:
        """Give the share of the full rate: up for the first tenth of the steps, then down."""
        return min(10 * (step + 1) / total, (1 - step / total) / 0.9, 1)

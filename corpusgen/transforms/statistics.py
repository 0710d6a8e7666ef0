"""Realized noise rates per step."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True, slots=True)
class StepStatistics:
    """The counts of one step: it altered `altered` of `units` units, at the `requested` rate."""

    step: str
    unit: str
    requested: float | None
    altered: int
    units: int
    counts: Counter[str]


@dataclass(slots=True)
class Tally:
    """Accumulates the statistics of a pipeline's steps over any number of batches."""

    steps: dict[str, StepStatistics] = field(default_factory=dict)
    """Statistics by step position: "2" is the second step, and "2.1.3" is the third step of its first choice."""

    @classmethod
    def from_report(cls, report: list[dict[str, Any]]) -> Self:
        """Reconstruct a tally.

        Args:
            report: The return value of `Tally.report`.

        Returns:
            A tally that gives the same report.
        """
        names = ("step", "unit", "requested", "altered", "units")
        return cls(
            {
                entry["position"]: StepStatistics(
                    **{name: entry[name] for name in names}, counts=Counter(entry["counts"])
                )
                for entry in report
            }
        )

    def merge(self, other: Tally) -> Self:
        """Add another tally's counts to this one, in place.

        Args:
            other: A tally of the same pipeline.

        Returns:
            This tally.
        """
        for position, new in other.steps.items():
            if old := self.steps.get(position):
                sums = old.altered + new.altered, old.units + new.units, old.counts + new.counts
                new = StepStatistics(new.step, new.unit, new.requested, *sums)
            self.steps[position] = new
        return self

    def report(self) -> list[dict[str, Any]]:
        """Return the statistics in JSON-serializable form.

        Returns:
            One dictionary per step. Its `realised` rate covers the rows that the step applied to, and is None if those
            rows have no units.
        """
        return [
            {
                "step": statistics.step,
                "position": position,
                "unit": statistics.unit,
                "requested": statistics.requested,
                "realised": statistics.altered / statistics.units if statistics.units else None,
                "altered": statistics.altered,
                "units": statistics.units,
                "counts": dict(sorted((+statistics.counts).items())),
            }
            for position, statistics in self.steps.items()
        ]

"""Benchmark cases: a feature timed against a peer and at ten times the input size."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.timing import Call, Subprocess

type Work = Call | Subprocess

HEADLINE_TOPICS = "start", "noise", "scoring", "build"
MB = "MB"
MAX_GROWTH = 13
"""The maximum growth at ten times the size. The margin covers timing noise and CPU cache effects."""
_MIN_MEMORY_BYTES = 10e6
"""Smaller differences in resident memory reflect the allocator rather than the workload."""

HEADER = (
    "| Feature | Per CPU-second | Peer | Times the peer | At least, aim | Peak MB | Time, memory at 10x |\n"
    "|---|--:|---|--:|--:|--:|--:|"
)


@dataclass(frozen=True)
class Peer:
    name: str
    work: Work


@dataclass(frozen=True)
class Case:
    feature: str
    work: Callable[[int], Work]
    """Creates the workload for a multiple of the base input size."""
    peer: Peer | None = None
    goals: tuple[float, ...] = ()
    """The minimum speed ratio to the peer, optionally followed by a higher target."""
    unit: str = MB
    rounds: int = 5
    measure_growth: bool = True
    use_wall_time: bool = False
    is_headline: bool = False
    """Whether `--headline` includes the case."""

    def measure_row(self) -> tuple[str, list[str]]:
        """Return the case's table row and its failed thresholds. The workloads alternate; each minimum time is used."""
        sides = [self.work(1), *([self.peer.work] if self.peer else [])]
        rounds = [[self._measure_speed(side) for side in sides] for _ in range(self.rounds)]
        speed, *peer_speeds = map(max, zip(*rounds, strict=True))
        memory, failures, ratio, goals, growth = sides[0].measure_memory(), [], "", "", ""
        if peer_speeds:
            ratio = _format_number(speed / peer_speeds[0])
        if self.goals:
            goals = ", ".join(f"{goal:.3g}" for goal in self.goals)
            failures += [f"{self.feature}: {ratio} times its peer"] * (speed / peer_speeds[0] < self.goals[0])
        if self.measure_growth:
            large = self.work(10)
            time_growth = 10 * speed / max(self._measure_speed(large) for _ in range(1 + self.rounds // 3))
            memory_growth = max(large.measure_memory(), _MIN_MEMORY_BYTES) / max(memory, _MIN_MEMORY_BYTES)
            growth = f"{time_growth:.1f}x, {memory_growth:.1f}x"
            failures += [f"{self.feature}: grows {growth}"] * (max(time_growth, memory_growth) > MAX_GROWTH)
        peer = self.peer.name if self.peer else ""
        cells = self.feature, f"{_format_number(speed)} {self.unit}", peer, ratio, goals, f"{memory / 1e6:.0f}", growth
        return f"| {' | '.join(cells)} |", failures

    def _measure_speed(self, work: Work) -> float:
        timing = work.measure_time()
        return work.amount / (timing.wall if self.use_wall_time else timing.cpu)


def _format_number(value: float) -> str:
    if value >= 20:
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 2 else f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"

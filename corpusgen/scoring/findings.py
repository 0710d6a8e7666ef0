"""Conclusions across systems and configs: rankings, degradation under noise, and the Pareto front."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

from corpusgen.scoring.assessment import ECHO, Assessment, include_echo
from corpusgen.scoring.metrics.degradation import compare_degradation, compute_degradation
from corpusgen.scoring.metrics.intervals import (
    SIGNIFICANCE_LEVEL,
    Difference,
    Interval,
    WeightedRatio,
    adjust_p_values,
    estimate_weighted_sum,
)
from corpusgen.scoring.metrics.results import Result
from corpusgen.scoring.sweeps import SweepFamily, group_families

type AssessmentGrid = Mapping[str, Mapping[str, Assessment]]
"""Assessments by system and then by config."""


@dataclass(frozen=True, slots=True)
class RankedScore:
    """One system's score on one metric, and its paired test against the best system."""

    metric: str
    config: str | None
    """The config, or None for the mean over all configs."""
    system: str
    value: float
    interval: Interval | None
    best_system: str
    difference: float
    """`value` minus the best system's value."""
    difference_interval: Interval | None
    p_value: float | None
    adjusted_p_value: float | None
    """The p-value after Holm's correction over the systems of this metric and config."""
    is_tied_for_best: bool
    """Whether it has the best value, or a test was possible and did not find it significantly worse."""


@dataclass(frozen=True, slots=True)
class Degradation:
    """One system's loss on the track's first primary metric, from a family's baseline to one of its levels."""

    family: str
    baseline: str
    config: str
    realized_noise: float
    system: str
    loss: float | None
    interval: Interval | None


@dataclass(frozen=True, slots=True)
class DegradationTest:
    """The paired test of two systems' losses at one level of a family."""

    family: str
    baseline: str
    config: str
    first: str
    second: str
    difference: float | None
    """The loss of `second` minus the loss of `first`."""
    interval: Interval | None
    p_value: float | None
    adjusted_p_value: float | None
    """The p-value after Holm's correction over the pairs of systems at this level."""
    degrades_less: str | None
    """The system with the significantly smaller loss, if there is one."""


@dataclass(frozen=True, slots=True)
class ParetoPoint:
    """One system's primary metrics and latency, and the systems that dominate it."""

    config: str | None
    """The config, or None for the means over all configs."""
    system: str
    scores: dict[str, float]
    p50_ms: float | None
    """The median latency. None for every system if one of them was not timed."""
    dominated_by: list[str]
    """The systems that are at least as good on every axis and better on one. Empty on the Pareto front."""


@dataclass(frozen=True, eq=False)
class Findings:
    """The comparison of several systems on several configs."""

    track: type[Result]
    configs: list[str]
    assessments: AssessmentGrid
    families: list[SweepFamily]
    rankings: list[RankedScore]
    degradation: list[Degradation]
    degradation_tests: list[DegradationTest]
    pareto: list[ParetoPoint]

    @property
    def overall_config(self) -> str | None:
        """The `config` of the overall rankings and Pareto points: None, or the config's name if there is only one."""
        return self.configs[0] if len(self.configs) == 1 else None

    @property
    def submitted_systems(self) -> list[str]:
        """The system names, without echo unless its predictions were passed like those of any other system."""
        return _list_submitted_systems(self.assessments)

    def as_dict(self) -> dict[str, Any]:
        """Return the rankings, degradation, degradation tests and Pareto points as JSON values."""
        names = "rankings", "degradation", "degradation_tests", "pareto"
        return {name: [asdict(record) for record in getattr(self, name)] for name in names}


def compute_findings(assessments: Sequence[Assessment]) -> Findings:
    """Rank the systems, measure their degradation in each sweep family, and find the Pareto front.

    Args:
        assessments: At least one assessment. All must be on the same track and rows of one dataset.

    Returns:
        The findings, which include the echo baseline. Means cover only the systems that were scored on every config.
    """
    systems = include_echo(assessments)
    grid: dict[str, dict[str, Assessment]] = {}
    for system in systems:
        grid.setdefault(system.system, {})[system.gold.config or ""] = system
    track, configs = type(systems[0].result), list(dict.fromkeys(system.gold.config or "" for system in systems))
    scopes: dict[str | None, list[str]] = {None: configs} if len(configs) > 1 else {}
    scopes |= {config: [config] for config in configs}

    rankings: list[RankedScore] = []
    pareto: list[ParetoPoint] = []
    for scope, names in scopes.items():
        members = {system: [row[name] for name in names] for system, row in grid.items() if row.keys() >= set(names)}
        if scope is not None or members.keys() - {ECHO} or len(grid) == 1:
            scores = [score for metric in track.HEADLINE for score in _rank_systems(members, metric, scope)]
            rankings += scores
            pareto += _compute_pareto_points(members, scores, track, scope)

    families = group_families(system.gold for system in systems)
    degradation: list[Degradation] = []
    degradation_tests: list[DegradationTest] = []
    for family in families:
        for config, noise in list(family.noise_by_config.items())[1:]:
            pairs = {
                system: (grid[system][family.baseline].result, grid[system][config].result)
                for system in _list_submitted_systems(grid)
                if grid[system].keys() >= {family.baseline, config} and grid[system][config].result.by_document
            }
            degradation += (
                Degradation(family.name, family.baseline, config, noise, system, *compute_degradation(*pair)[:2])
                for system, pair in pairs.items()
            )
            degradation_tests += _compare_losses(pairs, family, config)
    return Findings(track, configs, grid, families, rankings, degradation, degradation_tests, pareto)


def _list_submitted_systems(grid: AssessmentGrid) -> list[str]:
    return [system for system, row in grid.items() if any(assessment.echo for assessment in row.values())]


def _rank_systems(members: Mapping[str, Sequence[Assessment]], metric: str, scope: str | None) -> Iterator[RankedScore]:
    """Yield each system's mean of `metric` over its assessments, tested against the best system's."""
    # A denominator depends only on the gold data, so an undefined config is skipped for every system alike.
    defined = {
        system: retained
        for system, assessments in members.items()
        if (retained := [assessment for assessment in assessments if getattr(assessment.result, metric) is not None])
    }
    if not defined:
        return
    values = {system: fmean(getattr(a.result, metric) for a in assessments) for system, assessments in defined.items()}
    result = next(iter(defined.values()))[0].result
    sign = 1 if result.get_metrics()[metric].higher_is_better else -1
    best = max(values, key=lambda system: (sign * values[system], system != ECHO))

    def get_terms(system: str, weight: float) -> list[WeightedRatio]:
        return [(weight / len(defined[system]), a.result.get_document_ratio(metric)) for a in defined[system]]

    tests = {
        system: estimate_weighted_sum([*get_terms(best, -1), *get_terms(system, 1)])
        for system in values
        if system != best and result.by_document
    }
    adjusted = dict(zip(tests, adjust_p_values([test.p_value for test in tests.values()]), strict=True))
    for system, value in values.items():
        interval = defined[system][0].intervals[metric]
        if len(defined[system]) > 1 and (interval := estimate_weighted_sum(get_terms(system, 1)).interval):
            interval = Interval(max(0.0, interval.low), min(1.0, interval.high) if sign > 0 else interval.high)
        test, p_value = tests.get(system, Difference(None, None, None)), adjusted.get(system)
        is_tied = value == values[best] or (p_value is not None and p_value >= SIGNIFICANCE_LEVEL)
        difference = value - values[best]
        yield RankedScore(
            metric, scope, system, value, interval, best, difference, test.interval, test.p_value, p_value, is_tied
        )


def _compare_losses(
    pairs: Mapping[str, tuple[Result, Result]], family: SweepFamily, config: str
) -> Iterator[DegradationTest]:
    tests = {
        (first, second): compare_degradation(pairs[first], pairs[second]) for first, second in combinations(pairs, 2)
    }
    adjusted = adjust_p_values([test.p_value for test in tests.values()])
    for ((first, second), test), p_value in zip(tests.items(), adjusted, strict=True):
        degrades_less = None
        if test.value and p_value is not None and p_value < SIGNIFICANCE_LEVEL:
            degrades_less = first if test.value > 0 else second
        yield DegradationTest(family.name, family.baseline, config, first, second, *test, p_value, degrades_less)


def _compute_pareto_points(
    members: Mapping[str, Sequence[Assessment]], scores: Sequence[RankedScore], track: type[Result], scope: str | None
) -> Iterator[ParetoPoint]:
    values: dict[str, dict[str, float]] = {}
    for score in scores:
        if score.metric in track.PRIMARY:
            values.setdefault(score.system, {})[score.metric] = score.value
    latencies = {
        system: fmean(timings)
        for system in values
        if (timings := [assessment.latency.p50_ms for assessment in members[system] if assessment.latency])
    }
    if values.keys() - latencies.keys() - {ECHO}:
        latencies = {}
    signs = {name: -1 if metric.higher_is_better else 1 for name, metric in track.get_metrics().items()}
    # An untimed echo does no work, so its latency counts as zero.
    costs = {
        system: [*(signs[name] * value for name, value in metrics.items()), latencies.get(system, 0.0)]
        for system, metrics in values.items()
    }
    for system, cost in costs.items():
        dominators = [
            other
            for other, other_cost in costs.items()
            if other_cost != cost and all(left <= right for left, right in zip(other_cost, cost, strict=True))
        ]
        yield ParetoPoint(scope, system, values[system], latencies.get(system), dominators)

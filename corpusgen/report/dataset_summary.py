"""A manifest's statistics as tables of strings, for both the terminal and the card."""

from dataclasses import dataclass
from typing import Any

from corpusgen.dataset.manifest import Manifest
from corpusgen.report.tables import Percentage, format_cell
from corpusgen.scoring import Score
from corpusgen.scoring.metrics.intervals import Interval

_BASELINE_METRICS = ("candidate_accuracy", "restoration_accuracy", "unwanted_edit_rate", "span_violation_rate")


@dataclass(frozen=True)
class SummaryTable:
    """A table of formatted strings."""

    headers: list[str]
    rows: list[list[str]]
    numeric_columns: range
    """The indices of the right-aligned columns."""


def build_noise_table(manifest: Manifest) -> SummaryTable:
    """Return a table with the requested and realized rate of each step of each config."""
    rows = []
    for name, config in manifest.configs.items():
        simulated_positions = {step["position"] for step in config.prepared if step.get("simulated")}
        step_cells = [
            [
                f"{step['position']} {step['step']}" + " (simulated)" * (step["position"] in simulated_positions),
                _format_rate(step["requested"]),
                _format_rate(step["realised"]),
                step["unit"],
            ]
            for step in config.noise
        ]
        for index, cells in enumerate(step_cells or [["none", "", "", ""]]):
            rows.append([*(("", "") if index else (name, f"{sum(config.row_counts.values()):,}")), *cells])
    return SummaryTable(["Config", "Rows", "Step", "Requested", "Realised", "Of"], rows, range(3, 5))


def build_baseline_table(manifest: Manifest) -> SummaryTable:
    """Return a table with the scores of each baseline on each config, and their 95% confidence intervals."""
    rows = [
        ["" if index else name, baseline, *(_format_score(scores, metric) for metric in _BASELINE_METRICS)]
        for name, config in manifest.configs.items()
        for index, (baseline, scores) in enumerate(config.baselines.items())
    ]
    labels = [Score.get_metrics()[metric].label for metric in _BASELINE_METRICS]
    return SummaryTable(["Config", "Baseline", *labels], rows, range(2, 2 + len(labels)))


def format_drop_counts(manifest: Manifest) -> str:
    """Return the count of dropped rows by reason, as in "12 duplicate, 3 missing_marks"."""
    return ", ".join(f"{row_count:,} {reason}" for reason, row_count in manifest.corpus["drops"].items()) or "none"


def _format_score(scores: dict[str, Any], metric: str) -> str:
    if scores[metric] is None:
        return "–"
    interval = scores.get("intervals", {}).get(metric)
    return " ".join(format_cell(Percentage(scores[metric], interval and Interval(*interval)))).strip()


def _format_rate(rate: float | None) -> str:
    return "–" if rate is None else f"{rate:.2%}"

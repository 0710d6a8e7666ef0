"""The tables of each system's scores, latency and breakdowns, and of a comparison of two systems."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from corpusgen.report.tables import Cell, Percentage, ReportTable, TableRow, escape_unprintable
from corpusgen.scoring.assessment import Assessment, include_echo
from corpusgen.scoring.metrics.intervals import SIGNIFICANCE_LEVEL, Difference

_BREAKDOWN_HEADINGS = {
    "source": ("By source", "Source"),
    "traps": ("Rows with and without traps", "Traps"),
    "span_kind": ("By kind of protected span", "Kind"),
    "step": ("By the noise step that edited the word", "Step"),
    "vocabulary": ("By the word's occurrence in the train split", "Word"),
}
_LATENCY_HEADINGS = {
    "p50_ms": "p50, ms",
    "p95_ms": "p95, ms",
    "timed_rows": "Rows timed",
    "rows_per_second": "Rows a second",
    "batch_rows": "Largest batch",
    "load_seconds": "Load, s",
    "peak_memory_mb": "Peak memory, MB",
    "setting": "Setting",
}
_USAGE_HEADINGS = {"prompt_tokens": "Prompt tokens", "reply_tokens": "Reply tokens"}
_SPAN_METRIC = "span_violation_rate"
_GUARD_HEADINGS = {"unguarded": "Span violations, no guard", "guarded": "Span violations, guarded"}
_SECONDARY_METRICS = {
    "word_accuracy",
    "candidate_word_accuracy",
    "char_accuracy",
    "diacritic_error_rate",
    "input_cer",
    "input_wer",
}


def build_score_tables(assessments: Sequence[Assessment], details: bool) -> list[ReportTable]:
    """Build the tables of scores.

    Args:
        assessments: The systems to list. The echo baseline is added to each config.
        details: Whether to add the breakdowns, which requires `ScoringOptions.details`.

    Returns:
        The tables that have at least one row.
    """
    systems = include_echo(assessments)
    tables = [*_build_metric_tables(systems), *_build_optional_tables(systems)]
    if details:
        tables += _build_detail_tables(systems)
    return [table for table in tables if table.rows]


def build_comparison_table(first: Assessment, second: Assessment, differences: Mapping[str, Difference]) -> ReportTable:
    """Build a table with one row per metric: the scores of echo and both systems, their difference and its p-value."""
    columns = {"echo": "echo", "first": first.system, "second": second.system}
    rows = []
    for name, metric in first.result.get_metrics().items():
        scores = {
            key: Percentage(getattr(assessment.result, name))
            for key, assessment in zip(columns, (first.echo, first, second), strict=True)
            if assessment
        }
        value, interval, p_value = differences[name]
        if _is_metric_relevant(name, (first, second)) and not name.startswith("input_"):
            cells: dict[str, Cell] = {**scores, "difference": Percentage(value, interval), "p_value": p_value}
            rows.append(TableRow("", first.gold.config or "", first.signature, metric.label, cells))
    columns |= {"difference": "Difference", "p_value": "p"}
    return ReportTable("comparison", f"{second.system} against {first.system}", columns, rows, "Metric")


def describe_difference(first: Assessment, second: Assessment, metric_name: str, difference: Difference) -> str:
    """Return one sentence that states the result of a paired test."""
    metric = first.result.get_metrics()[metric_name]
    if difference.value is None or difference.p_value is None:
        return f"{metric.label}: too few documents to test."
    conclusion = "no significant difference"
    if difference.p_value < SIGNIFICANCE_LEVEL:
        better = second if (difference.value > 0) == metric.higher_is_better else first
        conclusion = f"{escape_unprintable(better.system)} is better"
    return f"{metric.label}: {conclusion} (p = {difference.p_value:.2g}, {first.document_count:,} documents)."


def _is_metric_relevant(metric_name: str, systems: Sequence[Assessment]) -> bool:
    """Return False for the aligned-row rate when no row failed, since it then equals `unwanted_edit_rate`."""
    return metric_name != "aligned_unwanted_edit_rate" or any(system.result.failed_rows for system in systems)


def _build_rows(
    systems: Sequence[Assessment], get_groups: Callable[[Assessment], Mapping[str, Mapping[str, Cell]]]
) -> list[TableRow]:
    """Return one row per system and group, sorted by config and then by group, each in order of first appearance."""
    rows = [
        TableRow(system.system, system.gold.config or "", system.signature, group, cells)
        for system in systems
        for group, cells in get_groups(system).items()
    ]
    config_ranks, group_ranks = _rank_keys(row.config for row in rows), _rank_keys(row.group for row in rows)
    return sorted(rows, key=lambda row: (config_ranks[row.config], group_ranks[row.group]))


def _rank_keys(keys: Iterable[str]) -> dict[str, int]:
    return {key: rank for rank, key in enumerate(dict.fromkeys(keys))}


def _convert_groups(groups: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Cell]]:
    """Convert each group's ratios to `Percentage` cells. Integer counts are unchanged."""
    return {
        group: {key: value if isinstance(value, int) else Percentage(value) for key, value in values.items()}
        for group, values in groups.items()
    }


def _get_metric_cells(system: Assessment) -> dict[str, dict[str, Cell]]:
    result = system.result
    scores = {name: Percentage(getattr(result, name), system.intervals[name]) for name in result.get_metrics()}
    if _SPAN_METRIC in scores:
        # The implicit echo baseline has no guard variants, and the guard cannot change its output.
        variants = {key: system.extras[key] for key in _GUARD_HEADINGS if key in system.extras}
        scores |= dict.fromkeys(_GUARD_HEADINGS, scores[_SPAN_METRIC])
        scores |= {key: Percentage(v[_SPAN_METRIC], v["intervals"][_SPAN_METRIC]) for key, v in variants.items()}
    return {"": {**scores, "failed_rows": result.failed_rows, "rows": result.rows, "documents": system.document_count}}


def _build_metric_tables(systems: Sequence[Assessment]) -> Iterator[ReportTable]:
    metrics = systems[0].result.get_metrics()
    labels = {name: metric.label for name, metric in metrics.items() if _is_metric_relevant(name, systems)}
    primary = {name: label for name, label in labels.items() if name not in _SECONDARY_METRICS}
    secondary = {name: label for name, label in labels.items() if name in _SECONDARY_METRICS}
    if _SPAN_METRIC in primary and any("guarded" in system.extras for system in systems):
        primary = {name: label for name, label in primary.items() if name != _SPAN_METRIC} | _GUARD_HEADINGS
    rows = _build_rows(systems, _get_metric_cells)
    documents = f" from {count:,} documents" if (count := systems[0].document_count or 0) > 1 else ""
    title = f"Scores on {systems[0].result.rows:,} rows{documents}"
    yield ReportTable("scores", title, primary | {"failed_rows": "Failed rows", "rows": "", "documents": ""}, rows)
    yield ReportTable("more_scores", "More scores", secondary, rows)


def _build_optional_tables(systems: Sequence[Assessment]) -> Iterator[ReportTable]:
    if innocomp := systems[0].extras.get("innocomp"):
        rows = _build_rows(systems, lambda system: _convert_groups({"": system.extras["innocomp"]}))
        yield ReportTable("innocomp", "InnoComp scores", {name: name.replace("_", " ") for name in innocomp}, rows)
    # A projected output comes from the same model run as the raw one, so its latency and usage are not repeated.
    models = [
        replace(system, system=system.extras.get("model", system.system))
        for system in systems
        if system.extras.get("output") != "projected"
    ]
    latency_rows = _build_rows(models, lambda model: {"": model.latency.model_dump()} if model.latency else {})
    if all("model" in model.extras for model in models if model.latency):
        # An evaluation times a model once, on rows of all its configs.
        latency_rows = [replace(row, config="") for row in latency_rows if row.config == latency_rows[0].config]
    columns = {key: label for key, label in _LATENCY_HEADINGS.items() if any(row.cells[key] for row in latency_rows)}
    yield ReportTable("latency", "Latency", columns, latency_rows)
    usage_rows = _build_rows(models, lambda model: {"": model.extras["usage"]} if "usage" in model.extras else {})
    has_cost = any(row.cells["cost"] is not None for row in usage_rows)
    yield ReportTable("usage", "Tokens", _USAGE_HEADINGS | ({"cost": "Cost"} if has_cost else {}), usage_rows)


def _build_detail_tables(systems: Sequence[Assessment]) -> Iterator[ReportTable]:
    rows = _build_rows(systems, lambda system: _convert_groups(system.result.as_dict().get("letters", {})))
    columns = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
    yield ReportTable("letters", "By letter", columns, rows, "Letter")
    for name in _BREAKDOWN_HEADINGS:
        yield _build_breakdown_table(name, systems)

    submitted = [system for system in systems if system.echo]
    rows = [row for system in submitted for row in _build_rows([system], _get_confusion_cells)]
    yield ReportTable("confusions", "Most frequent confusions", {"count": "Times"}, rows, "Target → prediction")
    rows = _build_rows(submitted, _get_failure_cells)
    yield ReportTable("failures", "Why rows failed", {"rows": "Rows"}, rows, "Prediction")

    rows = [
        TableRow("", config or "", system.signature, f"{step['position']}. {step['step']}", _get_noise_cells(step))
        for config, system in {system.gold.config: system for system in systems}.items()
        for step in system.gold.noise
    ]
    columns = {"requested": "Requested", "realised": "Realized", "unit": "Fraction of"}
    yield ReportTable("noise", "Noise, as the build recorded it", columns, rows, "Step")


def _build_breakdown_table(name: str, systems: Sequence[Assessment]) -> ReportTable:
    title, group_heading = _BREAKDOWN_HEADINGS[name]
    rows = _build_rows(systems, lambda system: _convert_groups(system.extras["breakdowns"].get(name, {})))
    # A single group repeats the overall scores. A single span kind is retained, because it names that kind.
    if len({row.group for row in rows}) < (1 if name == "span_kind" else 2):
        return ReportTable(name, title, {}, [])
    metrics, keys = systems[0].result.get_metrics(), list(rows[0].cells)
    if "rows" in keys:
        keys = [key for key in keys if key not in _SECONDARY_METRICS and _is_metric_relevant(key, systems)]
    columns = {key: metrics[key].label if key in metrics else key.title() for key in keys}
    return ReportTable(name, title, columns, rows, group_heading)


def _get_confusion_cells(system: Assessment) -> dict[str, dict[str, Cell]]:
    confusions = system.extras.get("confusions", ())
    return {f"{pair['target'][:60]} → {pair['prediction'][:60]}": {"count": pair["count"]} for pair in confusions}


def _get_failure_cells(system: Assessment) -> dict[str, dict[str, Cell]]:
    return {cause: {"rows": row_count} for cause, row_count in system.extras.get("failures", {}).items()}


def _get_noise_cells(step: Mapping[str, Any]) -> dict[str, Cell]:
    return {"requested": Percentage(step["requested"]), "realised": Percentage(step["realised"]), "unit": step["unit"]}

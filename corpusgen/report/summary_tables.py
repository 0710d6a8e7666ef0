"""The tables and sentences that summarize a comparison of systems."""

from collections.abc import Iterator, Sequence

from corpusgen.report.tables import (
    MEAN_CONFIG,
    Cell,
    Percentage,
    PointDifference,
    PValue,
    ReportTable,
    TableRow,
    format_cell,
)
from corpusgen.scoring.assessment import ECHO, Assessment
from corpusgen.scoring.findings import Findings, compute_findings

_TIE_NOTE = "Marked: the best score on a config, and those not significantly worse (paired test, Holm, 5% level)."


def build_summary_tables(assessments: Sequence[Assessment]) -> list[ReportTable]:
    """Build the tables that rank the systems by score, by degradation under noise and by latency.

    Args:
        assessments: At least one assessment. All must be on the same track and rows of one dataset.

    Returns:
        The matrix of the first primary metric, the overall tests against the best system, the degradation tables and
        the Pareto table. A table without rows is omitted.
    """
    findings = compute_findings(assessments)
    tables = [
        build_matrix_table(findings, findings.track.PRIMARY[0]),
        build_ranking_table(findings, [findings.overall_config]),
        build_degradation_table(findings),
        build_degradation_test_table(findings, is_abridged=True),
        build_pareto_table(findings),
    ]
    return [table for table in tables if table.rows]


def build_matrix_table(findings: Findings, metric: str) -> ReportTable:
    """Build the table of systems by configs for `metric`, with the scores that are tied for best marked."""
    rows = [
        _build_row(
            findings,
            score.system,
            score.config,
            {metric: Percentage(score.value, score.interval, is_marked=score.is_tied_for_best)},
        )
        for score in findings.rankings
        if score.metric == metric
    ]
    label = findings.track.get_metrics()[metric].label
    name = "matrix" if metric == findings.track.PRIMARY[0] else f"matrix_{metric}"
    return ReportTable(name, f"{label} by config", {metric: label}, rows, is_pivoted=True, note=_TIE_NOTE)


def build_ranking_table(findings: Findings, configs: Sequence[str | None]) -> ReportTable:
    """Build the table of paired tests against the best system on each of `configs`, where None is the mean."""
    metric = findings.track.PRIMARY[0]
    rows = [
        _build_row(
            findings,
            score.system,
            score.config,
            {
                "best": score.best_system,
                "difference": PointDifference(score.difference, score.difference_interval),
                "p_value": PValue(score.p_value),
                "adjusted_p_value": PValue(score.adjusted_p_value),
            },
        )
        for score in findings.rankings
        if score.metric == metric and score.config in configs and score.system != score.best_system
    ]
    label = findings.track.get_metrics()[metric].label
    title = f"{'Mean ' + _lowercase_first_letter(label) if list(configs) == [None] else label} against the best system"
    columns = {"best": "Best", "difference": "Difference, points", "p_value": "p", "adjusted_p_value": "p, Holm"}
    return ReportTable("best_system_tests", title, columns, rows)


def build_degradation_table(findings: Findings) -> ReportTable:
    """Build the table of systems by sweep levels, with each system's loss from the family's baseline."""
    rows = [
        _build_row(findings, entry.system, entry.config, {"loss": PointDifference(entry.loss, entry.interval)})
        for entry in findings.degradation
    ]
    label = _lowercase_first_letter(findings.track.get_metrics()[findings.track.PRIMARY[0]].label)
    baselines = "; ".join(f"{family.name} from {family.baseline}" for family in findings.families)
    note = f"A positive value is worse than the baseline config: {baselines}."
    title = f"Degradation of {label}, in points"
    return ReportTable("degradation", title, {"loss": "Loss"}, rows, is_pivoted=True, note=note)


def build_degradation_test_table(findings: Findings, is_abridged: bool = False) -> ReportTable:
    """Build the table of paired degradation tests, with one row per pair of systems and sweep level.

    With `is_abridged`, only each family's highest level is listed, and pairs with echo only if there are no others.
    """
    tests = findings.degradation_tests
    highest_levels = {[*family.noise_by_config][-1] for family in findings.families}
    if is_abridged:
        tests = [test for test in tests if test.config in highest_levels]
        tests = [test for test in tests if ECHO not in (test.first, test.second)] or tests
    rows = [
        _build_row(
            findings,
            test.first,
            test.config,
            {
                "second": test.second,
                "difference": PointDifference(test.difference, test.interval),
                "adjusted_p_value": PValue(test.adjusted_p_value),
                "degrades_less": test.degrades_less or ("neither" if test.p_value is not None else None),
            },
        )
        for test in tests
    ]
    columns = {
        "second": "Other system",
        "difference": "Its extra loss, points",
        "adjusted_p_value": "p, Holm",
        "degrades_less": "Degrades less",
    }
    title = "Paired tests of degradation"
    if is_abridged:
        title += f" at {rows[0].config}" if len({row.config for row in rows}) == 1 else " at the highest levels"
    return ReportTable("degradation_tests", title, columns, rows)


def build_pareto_table(findings: Findings) -> ReportTable:
    """Build the table of each system's overall scores and latency, and of the systems that dominate it."""
    overall = findings.overall_config
    metrics = findings.track.get_metrics()
    scores = {(score.system, score.metric): score for score in findings.rankings if score.config == overall}
    rows = []
    for point in (point for point in findings.pareto if point.config == overall):
        cells: dict[str, Cell] = {
            metric: Percentage(score.value, score.interval)
            for metric in findings.track.HEADLINE
            if (score := scores.get((point.system, metric)))
        }
        cells |= {"p50_ms": point.p50_ms, "dominated_by": ", ".join(point.dominated_by) or "none"}
        rows.append(_build_row(findings, point.system, overall, cells))
    columns = {metric: metrics[metric].label for metric in findings.track.HEADLINE}
    if any(row.cells["p50_ms"] for row in rows):
        columns["p50_ms"] = "p50, ms"
    title = "Pareto front" + (f", means over {len(findings.configs)} configs" if overall is None else "")
    note = f"A system is beaten if another is at least as good on {_list_pareto_axes(findings)}, and better on one."
    return ReportTable("pareto", title, columns | {"dominated_by": "Beaten by"}, rows, note=note)


def describe_findings(findings: Findings) -> list[str]:
    """Return sentences that name the best system, the most robust one in each family, and the Pareto front."""
    return [*_describe_best_system(findings), *_describe_degradation(findings), *_describe_pareto_front(findings)]


def _describe_best_system(findings: Findings) -> Iterator[str]:
    metric, overall = findings.track.PRIMARY[0], findings.overall_config
    scores = [score for score in findings.rankings if score.metric == metric and score.config == overall]
    if len(scores) < 2:
        return
    best = next(score for score in scores if score.system == score.best_system)
    others = [score for score in scores if score is not best]
    label = _lowercase_first_letter(findings.track.get_metrics()[metric].label)
    value = format_cell(Percentage(best.value))[0]
    scope = f" on average over {len(findings.configs)} configs" if overall is None else ""
    if all(score.adjusted_p_value is None for score in others):
        conclusion = "There are too few documents to test the differences."
    elif tied := [score.system for score in others if score.is_tied_for_best]:
        conclusion = f"It is not significantly better than {_join_names(tied, 'or')}."
    else:
        conclusion = "Every other system is significantly worse."
    yield f"{best.system} has the best {label}, {value}{scope}. {conclusion}"


def _describe_degradation(findings: Findings) -> Iterator[str]:
    for family in findings.families:
        config, noise = [*family.noise_by_config.items()][-1]
        losses = {
            entry.system: entry.loss
            for entry in findings.degradation
            if entry.config == config and entry.system != ECHO and entry.loss is not None
        }
        if not losses:
            continue
        least = min(losses, key=losses.__getitem__)
        points = format_cell(PointDifference(abs(losses[least])))[0].removeprefix("+")
        verb = "loses" if losses[least] >= 0 else "gains"
        final_score = getattr(findings.assessments[least][config].result, findings.track.PRIMARY[0])
        sentence = (
            f"From {family.baseline} to {config} ({format_cell(Percentage(noise))[0]} realized noise), {least} "
            f"{verb} {points} points (to {format_cell(Percentage(final_score))[0]})"
        )
        rivals = {
            (test.second if test.first == least else test.first): test
            for test in findings.degradation_tests
            if test.config == config and least in (test.first, test.second) and ECHO not in (test.first, test.second)
        }
        if tied := [name for name, test in rivals.items() if test.degrades_less != least]:
            sentence += f", and does not degrade significantly less than {_join_names(tied, 'or')}"
        elif rivals:
            sentence += f", and degrades significantly less than {_join_names([*rivals], 'and')}"
        yield f"{sentence}."


def _describe_pareto_front(findings: Findings) -> Iterator[str]:
    points = [point for point in findings.pareto if point.config == findings.overall_config and point.system != ECHO]
    if len(points) > 1 and (front := [point.system for point in points if not point.dominated_by]):
        yield f"No other system beats {_join_names(front, 'or')} on {_list_pareto_axes(findings)} together."


def _list_pareto_axes(findings: Findings) -> str:
    axes = [_lowercase_first_letter(findings.track.get_metrics()[metric].label) for metric in findings.track.PRIMARY]
    is_timed = any(point.p50_ms for point in findings.pareto if point.config == findings.overall_config)
    return _join_names(axes + ["latency"] * is_timed, "and")


def _build_row(findings: Findings, system: str, config: str | None, cells: dict[str, Cell]) -> TableRow:
    if config is None:
        return TableRow(system, MEAN_CONFIG, "", "", cells)
    return TableRow(system, config, findings.assessments[system][config].signature, "", cells)


def _join_names(names: Sequence[str], conjunction: str) -> str:
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if len(names) > 1 else names[0]


def _lowercase_first_letter(label: str) -> str:
    return label if label.isupper() else label[0].lower() + label[1:]

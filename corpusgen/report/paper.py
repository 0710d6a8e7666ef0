"""Export of the summary tables and figures as files for a paper."""

from collections.abc import Sequence
from pathlib import Path

from corpusgen.report.formats import FORMATTERS, format_csv, format_wide_csv
from corpusgen.report.plots import FIGURE_NAMES, export_figures
from corpusgen.report.summary_tables import (
    build_degradation_table,
    build_degradation_test_table,
    build_matrix_table,
    build_pareto_table,
    build_ranking_table,
)
from corpusgen.scoring.assessment import TRACKS, Assessment
from corpusgen.scoring.findings import compute_findings
from corpusgen.system.files import write_file_atomically

_TABLE_SUFFIXES = {"tex": "latex", "md": "markdown", "csv": "csv"}


def write_paper_files(assessments: Sequence[Assessment], directory: str | Path) -> list[Path]:
    """Write each summary table as LaTeX, Markdown and CSV, and each figure as PDF and SVG.

    Args:
        assessments: At least one assessment. All must be on the same track and rows of one dataset.
        directory: The output directory, which is created if necessary. Files of an earlier call are replaced, or
            deleted if these assessments have no such table or figure.

    Returns:
        The paths written.
    """
    findings = compute_findings(assessments)
    matrices = [build_matrix_table(findings, metric) for metric in findings.track.HEADLINE]
    tables = [
        *matrices,
        build_ranking_table(findings, [None, *findings.configs][len(findings.configs) == 1 :]),
        build_degradation_table(findings),
        build_degradation_test_table(findings),
        build_pareto_table(findings),
    ]
    contents: dict[str, str | bytes] = {"all_tables.csv": format_csv(tables)}
    for table in (table for table in tables if table.rows):
        contents |= {f"{table.name}.{suffix}": FORMATTERS[name]([table]) for suffix, name in _TABLE_SUFFIXES.items()}
        if table in matrices:
            contents[f"{table.name}.csv"] = format_wide_csv(table)
    contents |= export_figures(findings)

    directory = Path(directory)
    directory.mkdir(parents=True, exist_ok=True)
    if (directory / "all_tables.csv").exists():
        # A table or figure from an earlier call would appear to be current.
        metrics = [metric for track in TRACKS.values() for metric in track.HEADLINE]
        table_names = [*(table.name for table in tables), *(f"matrix_{metric}" for metric in metrics)]
        figure_names = [f"{name}_{metric}" for name in FIGURE_NAMES for metric in metrics]
        for names, suffixes in ((table_names, [*_TABLE_SUFFIXES]), (figure_names, ["pdf", "svg"])):
            for filename in {f"{name}.{suffix}" for name in names for suffix in suffixes} - contents.keys():
                (directory / filename).unlink(missing_ok=True)
    for filename, content in contents.items():
        write_file_atomically(directory / filename, content)
    return [directory / filename for filename in contents]

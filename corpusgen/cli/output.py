"""Printing of score tables and notes, shared by `score`, `compare` and `evaluate`."""

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from corpusgen.cli.terminal import create_console, escape_control_characters

if TYPE_CHECKING:
    from corpusgen.report.tables import ReportTable
    from corpusgen.scoring.assessment import Assessment


def print_results(output_format: str, tables: Sequence[ReportTable], records: Sequence[dict[str, Any]]) -> None:
    """Print `records` if `output_format` is json, and otherwise `tables`, to standard output."""
    from corpusgen.report.formats import FORMATTERS, format_json
    from corpusgen.report.tables import collect_signatures

    if output_format == "json":
        print(*map(format_json, records), sep="\n")
    elif output_format in FORMATTERS:
        print(FORMATTERS[output_format](tables), end="")
    else:
        from corpusgen.report.terminal_tables import render_terminal

        terminal = create_console()
        for renderable in render_terminal(tables, terminal.width):
            terminal.print(renderable)
        print(*collect_signatures(tables), sep="\n")


def print_notes(assessments: Sequence[Assessment], include_hints: bool = True) -> None:
    """Print notes on failed rows and missing intervals to standard error. The hints apply to prediction files."""
    for note in dict.fromkeys(note for assessment in assessments for note in _iter_notes(assessment, include_hints)):
        print(f"note: {escape_control_characters(note)}", file=sys.stderr)


def _iter_notes(assessment: Assessment, include_hints: bool) -> Iterator[str]:
    result, config = assessment.result, assessment.gold.config
    if result.failed_rows:
        causes = ", ".join(f"{row_count:,} {cause}" for cause, row_count in result.failures.items() if row_count)
        note = f"{result.failed_rows:,} of {result.rows:,} rows failed ({causes}) and count as wholly wrong"
        if include_hints and result.failed_rows - result.failures["missing"] > result.rows / 2:
            note += "; check the config, the order of the rows and stray spaces, or use --track normalize"
        yield f"{assessment.system}{f' on {config}' if config else ''}: {note}"
    if (assessment.document_count or 0) < 2:
        yield "there are no intervals, which need rows from at least two documents (a doc_id column)"

"""Rendering of tables as Markdown, CSV and JSON. Every format escapes user-supplied text."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from corpusgen.report.latex import format_latex
from corpusgen.report.tables import (
    Cell,
    FormattedCell,
    Percentage,
    PointDifference,
    PValue,
    ReportTable,
    collect_signatures,
    escape_unprintable,
)

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$#!@:]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.")
_FORMULA_PREFIXES = tuple("=+-@＝＋－＠")


def format_markdown(tables: Sequence[ReportTable]) -> str:
    """Format `tables` as GitHub-flavored Markdown, followed by their signatures."""
    blocks = []
    for table in tables:
        grid = table.format_grid()
        rows = [
            [*map(_escape_markdown, grid.label_headings + grid.headings)],
            [":--"] * len(grid.label_headings) + [":--" if is_text else "--:" for is_text in grid.is_text],
            *([*map(_escape_markdown, labels), *map(_format_markdown_cell, cells)] for labels, cells in grid.rows),
        ]
        blocks += [f"### {_escape_markdown(table.title)}", "\n".join(f"| {' | '.join(row)} |" for row in rows)]
        blocks += [_escape_markdown(table.note)] if table.note else []
    return "\n\n".join([*blocks, *(f"Signature: `{signature}`" for signature in collect_signatures(tables))]) + "\n"


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", escape_unprintable(text))


def _format_markdown_cell(cell: FormattedCell) -> str:
    emphasis = "**" * cell.is_marked
    return f"{emphasis}{_escape_markdown(cell.value)}{emphasis} {cell.interval}".strip()


def format_csv(tables: Sequence[ReportTable]) -> str:
    """Format `tables` as CSV with one record per cell. Numbers are unrounded, and ratios are fractions."""
    header = "table", "system", "config", "group", "measure", "value", "low", "high", "signature"
    records = (
        (table.name, row.system, row.config, row.group, key, *_unpack_cell(row.cells.get(key)), row.signature)
        for table in tables
        for row in table.rows
        for key in table.columns
    )
    return _write_csv([header, *records])


def format_wide_csv(table: ReportTable) -> str:
    """Format a pivoted table as CSV with one record per system and one field per config, without intervals."""
    configs, cells_by_system = table.pivot_cells()
    records = ([system, *(_unpack_cell(cell)[0] for cell in cells)] for system, cells in cells_by_system.items())
    return _write_csv([["system", *(config or next(iter(table.columns)) for config in configs)], *records])


def _unpack_cell(cell: Cell) -> tuple[float | str | None, float | None, float | None]:
    """Return a cell's value and the bounds of its interval."""
    if isinstance(cell, Percentage | PointDifference | PValue):
        return (cell.value, *cell.interval) if cell.interval else (cell.value, None, None)
    return cell, None, None


def _write_csv(records: Iterable[Sequence[object]]) -> str:
    def escape_formula(field: object) -> object:
        if not isinstance(field, str):
            return field
        return "'" * field.lstrip().startswith(_FORMULA_PREFIXES) + escape_unprintable(field)

    output = io.StringIO()
    # Text is always quoted, so that a spreadsheet that splits at semicolons cannot find a formula inside it.
    writer = csv.writer(output, lineterminator="\n", quoting=csv.QUOTE_STRINGS)
    writer.writerows(map(escape_formula, record) for record in records)
    return output.getvalue()


def format_json(record: dict[str, Any]) -> str:
    """Format `record` as one line of JSON in which only unprintable characters are escaped."""
    text = json.dumps(record, ensure_ascii=False, allow_nan=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


FORMATTERS: dict[str, Callable[[Sequence[ReportTable]], str]] = {
    "markdown": format_markdown,
    "csv": format_csv,
    "latex": format_latex,
}

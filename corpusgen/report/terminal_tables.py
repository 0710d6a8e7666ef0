"""Rendering of tables for a terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Literal, NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from corpusgen.report.tables import FormattedCell, ReportTable, escape_unprintable

_COLUMN_GAP = 2


class _TerminalColumn(NamedTuple):
    heading: str
    cells: list[Text]
    width: int
    justify: Literal["left", "right"]


def render_terminal(tables: Sequence[ReportTable], width: int) -> Iterator[RenderableType]:
    """Yield Rich renderables. A table wider than `width` is split by config and then by column, never truncated."""
    for full_table in tables:
        configs = dict.fromkeys(row.config for row in full_table.rows)
        is_split = not full_table.is_pivoted and len(configs) > 1 and len(_split_columns(full_table, width)) > 1
        for table in [_select_config(full_table, config) for config in configs] if is_split else [full_table]:
            yield Text(escape_unprintable(table.title), "bold")
            for columns in _split_columns(table, width):
                rich_table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
                for column in columns:
                    heading = Text(column.heading)
                    rich_table.add_column(heading, justify=column.justify, overflow="fold", max_width=column.width)
                for cells in zip(*(column.cells for column in columns), strict=True):
                    rich_table.add_row(*cells)
                yield from (rich_table, Text())
        if full_table.note:
            yield from (Text(escape_unprintable(full_table.note), "dim"), Text())


def _select_config(table: ReportTable, config: str) -> ReportTable:
    return replace(table, title=f"{table.title}: {config}", rows=[row for row in table.rows if row.config == config])


def _split_columns(table: ReportTable, width: int) -> list[list[_TerminalColumn]]:
    """Partition the columns into groups that fit in `width`. Each group repeats the label columns."""
    grid = table.format_grid()
    label_columns = [
        _build_column(heading, [FormattedCell(labels[index]) for labels, _ in grid.rows], max(width // 3, 24), True)
        for index, heading in enumerate(grid.label_headings)
    ]
    max_width = max(width - sum(column.width + _COLUMN_GAP for column in label_columns), 24)
    groups: list[list[_TerminalColumn]] = []
    for index, heading in enumerate(grid.headings):
        column = _build_column(heading, [cells[index] for _, cells in grid.rows], max_width, grid.is_text[index])
        if not groups or sum(other.width + _COLUMN_GAP for other in groups[-1]) + column.width > width:
            groups.append([*label_columns])
        groups[-1].append(column)
    return groups


def _build_column(heading: str, cells: Sequence[FormattedCell], max_width: int, is_text: bool) -> _TerminalColumn:
    """Build a column with each interval below its value, and with the heading wrapped to the width of the cells."""
    # An asterisk marks a cell where bold is lost, as in piped output.
    texts = [
        Text.assemble(
            (f"*{cell.value}", "bold") if cell.is_marked else cell.value,
            (f"\n{cell.interval}", "dim") if cell.interval else "",
        )
        for cell in cells
    ]
    lines = chain(heading.split(), *(text.plain.split("\n") for text in texts))
    width = min(max(map(cell_len, lines), default=0), max_width)
    return _TerminalColumn(heading, texts, width, "left" if is_text else "right")

"""Terminal rendering of rows, with edits and protected spans in color."""

from typing import Any

from rich.table import Table
from rich.text import Text

from corpusgen.cli.terminal import escape_control_characters

_MARK_STYLE, _EDIT_STYLE, _DELETION_STYLE = "bold yellow", "bold red", "bold red reverse"
_FROZEN_STYLE, _MARKS_ONLY_STYLE = "underline cyan", "underline green"

LEGEND = Text("  ").join(
    [
        Text("wrong mark", _MARK_STYLE),
        Text("other edit", _EDIT_STYLE),
        Text("beside a deletion", _DELETION_STYLE),
        Text("frozen", _FROZEN_STYLE),
        Text("marks only", _MARKS_ONLY_STYLE),
    ]
)


def build_diff_table(rows_by_config: dict[str, dict[str, Any]]) -> Table:
    """Build a table of one text under several configs.

    Args:
        rows_by_config: The row that each config produces. The key "" holds the row without noise.

    Returns:
        The clean text and its spans, then each config's input, and its target if that differs from the clean text.
    """
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for config, row in rows_by_config.items():
        table.add_row(Text(config or "text"), _highlight_column(row, "input"))
        if not config and row["protected"]:
            spans = (f"{span['kind']}: {row['input'][span['start'] : span['end']]}" for span in row["protected"])
            table.add_row("  spans", Text(escape_control_characters("; ".join(spans)), "dim"))
        if row["target"] != row["clean"]:
            table.add_row("  target", _highlight_column(row, "target"))
    return table


def _highlight_column(row: dict[str, Any], column: str) -> Text:
    text = row[column]
    styles = [""] * len(text)

    def add_style(start: int, end: int, style: str) -> None:
        styles[start:end] = [f"{existing} {style}" for existing in styles[start:end]]

    for span in row["protected"]:
        add_style(span["start"], span["end"], _FROZEN_STYLE if span["frozen"] else _MARKS_ONLY_STYLE)
    for edit in row["edits"]:
        if edit["start"] < edit["end"]:
            add_style(edit["start"], edit["end"], _EDIT_STYLE)
        else:
            adjacent = max(edit["start"] - 1, 0)
            add_style(adjacent, adjacent + 1, _DELETION_STYLE)
    for position, (actual, expected) in enumerate(zip(row["input"], row["target"], strict=True)):
        if actual != expected:
            add_style(position, position + 1, _MARK_STYLE)
    return Text.assemble(*zip(map(escape_control_characters, text), styles, strict=True))

import io
import re

import pytest
from rich.console import Console

from corpusgen.report.tables import Percentage, ReportTable, TableRow
from corpusgen.report.terminal_tables import render_terminal
from corpusgen.scoring.metrics.intervals import Interval

CONFIGS, KEYS = ("stripped", "typos_heavy"), "abcdef"
CELLS = dict.fromkeys(KEYS, Percentage(0.5, Interval(0.25, 0.75)))
ROWS = [TableRow("a model (3-shot), raw", config, "", "", CELLS) for config in CONFIGS]


@pytest.mark.parametrize(
    ("width", "titles"),
    [(60, [f"Scores: {c}" for c in CONFIGS]), (120, [f"Scores: {c}" for c in CONFIGS]), (200, ["Scores"])],
)
def test_render_terminal_splits_wide_table_by_config(width, titles):
    terminal = Console(file=io.StringIO(), width=width)
    for renderable in render_terminal([ReportTable("scores", "Scores", {key: key for key in KEYS}, ROWS)], width):
        terminal.print(renderable)
    text = terminal.file.getvalue()
    assert re.findall("Scores.*", text) == titles
    assert text.count("[25.00, 75.00]") == text.count("50.00%") == len(KEYS) * len(CONFIGS)
